//! Building a table that is a [`KdTree`], if the rows fill few enough dimensions for one.

use super::points::RowSource;
use crate::Result;
use crate::index::fingerprints::fingerprint_of;
use crate::index::ids::Ids;
use crate::index::kernel::{Aligned, Floats, LANES};
use crate::index::metric::sort_key;
use crate::index::part::Part;
use crate::index::search::{self, SearchedRows};
use crate::index::table::{Slot, Table, invert};
use crate::index::tree::{BOXED_COLUMNS, KdTree};
use crate::index::{Cost, Search};

/// A tree is kept if its searches measure no more rows than this. Cells are quicker beyond it.
const MEASURED_MAX: usize = 1500;

/// No tree is built if a vector has more copies than this. A tree measures every copy of a hit,
/// whereas cells measure only as many as are wanted.
const COPIES_MAX: usize = 64;

/// This many stored rows are tried as queries. Each asks for many hits, as a row's own neighbours
/// in time are nearer than those of a later query.
const TRIALS: usize = 64;
const TRIAL_LIMIT: usize = 40;

/// The widest column of some rows is found from this many of them.
const CUT_SAMPLE_ROWS: usize = 64;

/// The build checks whether it should stop once in this many rows.
const STRETCH_ROWS: u32 = 4096;

/// A row's values in the boxed columns.
type Corner = [f32; BOXED_COLUMNS];

/// Builds a tree, or returns `None` if cells would serve these rows better. `go_on` stops the work
/// by returning an error.
pub fn build_if_useful(
    source: RowSource<'_>,
    go_on: &dyn Fn() -> Result<()>,
) -> Result<Option<Table>> {
    let (format, rows) = (source.format, source.ids.len());
    if rows == 0 || !KdTree::suits(format.metric, format.width) {
        return Ok(None);
    }
    let columns = widest_columns(source)?;
    let mut vector = Vec::new();
    let go_on = |row: u32| if row.is_multiple_of(STRETCH_ROWS) { go_on() } else { Ok(()) };
    let mut corners = vec![Corner::default(); rows];
    let mut fingerprints = Vec::with_capacity(rows);
    for (row, corner) in (0..).zip(&mut corners) {
        go_on(row)?;
        let values = KdTree::values_of(source.point(row, &mut vector)?);
        fingerprints.push(fingerprint_of(&vector));
        for (value, &column) in corner.iter_mut().zip(&columns) {
            *value = values[column as usize];
        }
    }
    if has_many_copies(fingerprints) {
        return Ok(None);
    }
    let mut order: Vec<u64> = (0..rows as u64).collect();
    arrange(&mut order, &corners);
    drop(corners);

    let slots: Vec<_> =
        order.into_iter().map(|key| Slot { row: key as u32, ..Slot::default() }).collect();
    let slot_of_row = invert(&slots).expect("each row in one slot");
    let mut leaves = Aligned::<Floats>::zeroed(rows.div_ceil(LANES) * format.width);
    for (row, &slot) in (0..).zip(&slot_of_row) {
        go_on(row)?;
        let leaf = &mut leaves[slot as usize / LANES * format.width..];
        let lane = slot as usize % LANES;
        for (column, &value) in leaf.iter_mut().zip(source.point(row, &mut vector)?.vector) {
            column[lane] = value;
        }
    }
    let Some(tree) = KdTree::new(format.metric, format.width, rows, leaves, columns) else {
        return Ok(None);
    };
    let ids = Ids::new(source.ids.iter().map(|id| id.0).collect());
    let table = Table::of_tree(format.clone(), ids, slots, slot_of_row, tree);
    let part = Part::new(table.into(), |_| true);
    Ok((rows <= MEASURED_MAX || is_quick(source, &part)?).then(|| part.into_table()))
}

fn has_many_copies(mut fingerprints: Vec<u64>) -> bool {
    fingerprints.sort_unstable();
    fingerprints.windows(COPIES_MAX + 1).any(|run| run[0] == run[COPIES_MAX])
}

/// The columns that vary most.
fn widest_columns(source: RowSource<'_>) -> Result<Vec<u32>> {
    let rows: Vec<u32> = (0..source.ids.len() as u32).collect();
    let (_, variances) = source.sample_moments(&rows)?;
    let mut columns: Vec<u32> = (0..variances.len() as u32).collect();
    // The bits of a float that is not negative order as it does.
    columns.sort_by_cached_key(|&column| !variances[column as usize].abs().to_bits());
    columns.truncate(BOXED_COLUMNS);
    Ok(columns)
}

/// Orders rows so that each leaf and each node gets ones that lie together. The low half of a key
/// is its row, and the high half is scratch space for sorting.
fn arrange(keys: &mut [u64], corners: &[Corner]) {
    if keys.len() <= LANES {
        return;
    }
    let mut lows = [f32::MAX; BOXED_COLUMNS];
    let mut highs = [f32::MIN; BOXED_COLUMNS];
    for &key in keys.iter().step_by(keys.len().div_ceil(CUT_SAMPLE_ROWS)) {
        for ((low, high), value) in
            lows.iter_mut().zip(&mut highs).zip(corners[key as u32 as usize])
        {
            *low = low.min(value);
            *high = high.max(value);
        }
    }
    let widest =
        (0..BOXED_COLUMNS).rev().max_by_key(|&column| sort_key(highs[column] - lows[column]));
    let widest = widest.expect("some columns");
    for key in keys.iter_mut() {
        let row = *key as u32;
        *key = u64::from(sort_key(corners[row as usize][widest])) << 32 | u64::from(row);
    }
    // A power of two, so that no node straddles the cut.
    let cut = keys.len().next_power_of_two() / 2;
    keys.select_nth_unstable(cut);
    let (first, second) = keys.split_at_mut(cut);
    arrange(first, corners);
    arrange(second, corners);
}

/// Whether some trial searches measure few enough rows. It goes by their root mean square, so that
/// a few slow ones weigh heavily.
fn is_quick(source: RowSource<'_>, part: &Part) -> Result<bool> {
    let (mut vector, mut squares) = (Vec::new(), 0);
    for trial in 0..TRIALS {
        let row = (2 * trial + 1) * part.len / (2 * TRIALS);
        let search = Search {
            vector: source.point(row as u32, &mut vector)?.vector,
            limit: TRIAL_LIMIT,
            recall: 0.99,
            distance_max: f32::INFINITY,
            subset: None,
            originals: None,
        };
        let rows = SearchedRows { format: source.format, parts: &[part], buffered: &[] };
        let mut cost = Cost::default();
        search::nearest(&rows, &search, None, &mut cost)?;
        squares += (cost.measured as u64).pow(2);
        if squares > (TRIALS * MEASURED_MAX.pow(2)) as u64 {
            return Ok(false);
        }
    }
    Ok(true)
}
