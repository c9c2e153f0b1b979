//! Building a table, one region at a time.
//!
//! 1. The region's origin is the mean of a sample.
//! 2. If the rows are too many to hold as floats, [`kmeans`] sorts them into groups.
//! 3. Each group is read, and [`split`] cuts it into cells: it halves what is too large, and takes
//!    out tight knots of near-copies.
//! 4. [`encode`] writes each cell's codes. A cell that is too tight for this region becomes a
//!    nested region, which is built later in the same way.
//!
//! The table is then [calibrated](super::calibration), and gets [`link`]s if they help. Narrow rows
//! are first tried as a k-d tree, which [`kd_tree`] builds.
//!
//! Encoding reads each row about twice for each region that holds it, and wide originals are never
//! all in RAM. The result is the same on any number of threads.

mod encode;
mod kd_tree;
mod kmeans;
mod link;
mod points;
mod split;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use self::encode::{CellEncoder, EncodedCells};
use self::kmeans::Group;
pub use self::link::ROWS_MIN as LINKED_ROWS_MIN;
use self::points::{Points, RowSource};
use self::split::without_stragglers;
use super::calibration::{Calibration, Trials};
use super::centres::Centres;
use super::codes::CodeFormat;
use super::codes::fine::Levels;
use super::codes::signs::block_len;
use super::fingerprints::Fingerprints;
use super::ids::Ids;
use super::kernel::{Aligned, LinePair, Simd};
use super::part::Part;
use super::table::{self, Cell, DEPTH_MAX, Region, Slot, Table};
use super::{Originals, Progress};
use crate::parallel::{share, workers};
use crate::{MemoryId, Result};

/// This many groups are encoded before their codes are added to the table.
const WAVE_GROUPS: usize = 128;

/// The shares of a build's time that clustering and encoding take, roughly. Calibration and
/// linking take the rest.
const CLUSTERING: f32 = 0.5;
const ENCODING: f32 = 0.2;

impl Table {
    /// Builds a table of the memories in `ids`, which rise. The table uses the offered `origin` if
    /// that lies near enough to its rows. `progress` is told the share done, and stops the build by
    /// returning an error.
    pub fn build(
        format: Arc<CodeFormat>,
        ids: Vec<MemoryId>,
        originals: &dyn Originals,
        origin: Option<&Arc<[f32]>>,
        threads: usize,
        progress: Progress<'_>,
    ) -> Result<Self> {
        progress(0.0)?;
        let source = RowSource { format: &format, ids: &ids, originals };
        if let Some(table) = kd_tree::build_if_useful(source, &|| progress(0.0))? {
            return progress(1.0).map(|()| table);
        }
        let table = TableBuilder::new(source, threads, progress).encode(origin)?;
        drop(ids);
        let mut part = Part::new(table.into(), |_| true);
        let trials = Trials::run(&part, originals, threads, &|| progress(CLUSTERING + ENCODING))?;
        part.table_mut().calibration = trials.calibration(&part.table);
        let linking =
            |share: f32| progress(CLUSTERING + ENCODING + (1.0 - CLUSTERING - ENCODING) * share);
        link::link_if_useful(&mut part, &trials, originals, threads, &linking)?;
        progress(1.0)?;
        Ok(part.into_table())
    }
}

/// How many rows a cell should have. Larger cells mean more rows to scan, and smaller ones more
/// centres, so the best size grows with the root of the number of rows.
pub fn cell_rows(rows: usize) -> usize {
    (2 * rows.isqrt() / 5).max(40)
}

/// The most rows that are held as floats and split without k-means.
fn group_rows_max(rows: usize) -> usize {
    (16 * cell_rows(rows)).max(1024)
}

struct TableBuilder<'a> {
    source: RowSource<'a>,
    threads: usize,
    progress: Progress<'a>,
    /// The rows and the depth of each region that is yet to be built.
    waiting: VecDeque<(Vec<u32>, usize)>,
    regions: Vec<Region>,
    slots: Vec<Slot>,
    fingerprints: Vec<u64>,
    blocks: Vec<LinePair>,
    levels: Aligned<Levels>,
    extra: Aligned<u8>,
}

impl<'a> TableBuilder<'a> {
    fn new(source: RowSource<'a>, threads: usize, progress: Progress<'a>) -> Self {
        let (rows, format) = (source.ids.len(), source.format);
        Self {
            source,
            threads: threads.max(1),
            progress,
            waiting: VecDeque::new(),
            regions: Vec::new(),
            slots: Vec::with_capacity(rows),
            fingerprints: Vec::with_capacity(rows),
            blocks: Vec::new(),
            levels: Aligned::zeroed(rows * format.chunks()),
            extra: Aligned::zeroed(rows * CodeFormat::extra_bytes(format.dimensions)),
        }
    }

    /// Builds all regions, and returns a table that is not calibrated yet.
    fn encode(mut self, origin: Option<&Arc<[f32]>>) -> Result<Table> {
        let source = self.source;
        self.waiting.push_back(((0..source.ids.len() as u32).collect(), 0));
        while let Some((rows, depth)) = self.waiting.pop_front() {
            let origin = source.origin(&rows, origin.filter(|_| depth == 0))?;
            self.add_region(origin, rows, depth)?;
        }
        let mut blocks = Aligned::zeroed(self.blocks.len());
        blocks.copy_from_slice(&self.blocks);
        Ok(Table {
            format: source.format.clone(),
            ids: Ids::new(source.ids.iter().map(|id| id.0).collect()),
            regions: self.regions,
            slot_of_row: table::invert(&self.slots).expect("each row in one slot"),
            slots: self.slots,
            blocks,
            levels: self.levels,
            extra: self.extra,
            fingerprints: Fingerprints::new(self.fingerprints),
            links: None,
            calibration: Calibration::default(),
            tree: None,
        })
    }

    fn add_region(&mut self, origin: Arc<[f32]>, rows: Vec<u32>, depth: usize) -> Result<()> {
        let (source, region_rows) = (self.source, rows.len());
        let first_slot = self.slots.len() as u32;
        let mut cells = Vec::new();
        let mut centres = Centres::new(source.format.dimensions);
        let encoder = CellEncoder::new(source.format, &origin, region_rows, depth < DEPTH_MAX);
        let mut add =
            |builder: &mut Self, batch| builder.add(batch, &mut cells, &mut centres, depth);

        let unit = if region_rows <= group_rows_max(region_rows) {
            let mut points = Points::default();
            let unit = points.read(source, &origin, None, &rows)?;
            add(self, encoder.encode(&points));
            unit
        } else {
            let clustering = |share: f32| {
                if depth == 0 { (self.progress)(CLUSTERING * share) } else { self.report(0) }
            };
            let (unit, groups) = kmeans::cluster(source, &origin, rows, self.threads, &clustering)?;
            let mut workers: Vec<Points> = workers(self.threads);
            for wave in groups.chunks(WAVE_GROUPS) {
                let mut batches: Vec<_> = wave.iter().map(|_| Vec::new()).collect();
                let done = AtomicUsize::new(0);
                share(&mut workers, wave.iter().zip(&mut batches), |points, (group, batches)| {
                    self.report(done.load(Relaxed))?;
                    *batches = encode_group(source, &encoder, &origin, unit, group, points)?;
                    let encoded = batches.iter().map(|batch| batch.slots.len()).sum();
                    done.fetch_add(encoded, Relaxed);
                    Ok(())
                })?;
                for batch in batches.into_iter().flatten() {
                    add(self, batch);
                }
            }
            unit
        };
        steady_alignments(&mut cells);
        cells.shrink_to_fit();
        centres.shrink_to_fit();
        let slots = first_slot..self.slots.len() as u32;
        self.regions.push(Region::new(origin, unit, slots, cells, centres));
        Ok(())
    }

    /// Reports the progress, counting `rows` that are encoded but not yet added to the table.
    fn report(&self, rows: usize) -> Result<()> {
        let share = (self.slots.len() + rows) as f32 / self.source.ids.len() as f32;
        (self.progress)(CLUSTERING + ENCODING * share)
    }

    /// Adds a batch to the table, and its cells to the region that is being built.
    fn add(
        &mut self,
        batch: EncodedCells,
        cells: &mut Vec<Cell>,
        centres: &mut Centres,
        depth: usize,
    ) {
        let format = self.source.format;
        let first_slot = self.slots.len();
        let first_cell = cells.len() as u32;
        let first_block = (self.blocks.len() / block_len(format.dimensions)) as u32;
        let mut nested = batch.nested.into_iter();
        for mut cell in batch.cells {
            cell.first_slot += first_slot as u32;
            cell.first_block += first_block;
            if cell.len == 0 {
                self.waiting.push_back((nested.next().expect("rows for a nested cell"), depth + 1));
                cell.nested = (self.regions.len() + self.waiting.len()) as u32;
            }
            cells.push(cell);
        }
        let levels = batch.centre_levels.chunks(format.chunks());
        let mut spare = Vec::new();
        for (levels, terms) in levels.zip(batch.centre_terms) {
            centres.push(Simd::best(), levels, terms, &mut spare);
        }
        let slots = batch.slots.into_iter();
        self.slots.extend(slots.map(|slot| Slot { cell: slot.cell + first_cell, ..slot }));
        self.fingerprints.extend(batch.fingerprints);
        self.blocks.extend(batch.blocks);
        self.levels[first_slot * format.chunks()..][..batch.levels.len()]
            .copy_from_slice(&batch.levels);
        let extra_start = first_slot * CodeFormat::extra_bytes(format.dimensions);
        self.extra[extra_start..][..batch.extra.len()].copy_from_slice(&batch.extra);
    }
}

/// One cell's alignment is a noisy estimate, so this moves each halfway to the region's mean.
fn steady_alignments(cells: &mut [Cell]) {
    // A cell that is truly flatter than the others must keep most of its reach.
    const LOWERING_MAX: f32 = 0.85;
    let measured = |cell: &Cell| cell.nested == 0 && cell.holds_copies == 0;
    let (mut sum, mut rows) = (0.0, 0.0);
    for cell in cells.iter().filter(|cell| measured(cell)) {
        sum += cell.alignment * cell.len as f32;
        rows += cell.len as f32;
    }
    for cell in cells.iter_mut().filter(|cell| measured(cell)) {
        cell.alignment = (cell.alignment * sum / rows).sqrt().max(LOWERING_MAX * cell.alignment);
    }
}

/// The cells of one group that k-means found. `points` is scratch space.
fn encode_group(
    source: RowSource<'_>,
    encoder: &CellEncoder<'_>,
    origin: &[f32],
    unit: f64,
    group: &Group,
    points: &mut Points,
) -> Result<Vec<EncodedCells>> {
    let rows_max = group_rows_max(encoder.region_rows);
    let (mut batches, mut rows) = (Vec::new(), group.rows.clone());
    if rows.len() > rows_max && encoder.may_nest(rows.len()) {
        let all: Vec<u32> = (0..rows.len() as u32).collect();
        let (core, stragglers) =
            without_stragglers(&all, &group.squares, group.away).unwrap_or((all, Vec::new()));
        batches.push(encoder.nest(group, &core));
        rows = group.rows_of(&stragglers);
    }
    for rows in rows.chunks(rows_max) {
        points.read(source, origin, Some(unit), rows)?;
        batches.push(encoder.encode(points));
    }
    Ok(batches)
}
