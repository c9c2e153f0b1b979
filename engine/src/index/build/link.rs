//! Finds the [`NeighbourLinks`] of a table, by searching it for each of its rows.

use crate::Result;
use crate::index::calibration::{Reach, Trials, USUAL_LIMIT, USUAL_MISS};
use crate::index::links::{DEGREE, NeighbourLinks};
use crate::index::part::Part;
use crate::index::search::{self, SearchedRows};
use crate::index::{Cost, Originals, Progress, Search};
use crate::parallel::{share, workers};

/// Each row is searched for this many neighbours. Some lie in its own cell, and need no link.
const NEIGHBOURS: usize = 16;

/// A neighbour that one row's search misses is often found from the other end.
const RECALL: f32 = 0.7;

/// Links are tried only in a table of at least this many rows.
pub const ROWS_MIN: usize = 10_000;
/// They are tried only if a usual search of the table scans at least this many.
const SCANNED_MIN: usize = 5000;

/// Each row's own search scans at most about this many rows, which keeps the work linear.
const SCANNED_MAX: usize = 6000;
/// The reach is shortened in steps of this size until that holds.
const REACH_STEP: f32 = 0.05;

/// Links are kept if a usual search then scans less than this share of what it did. They are not
/// even tried if searches scan more than this share of all rows, as they do in noise.
const SHARE_MAX: f32 = 0.75;

/// This many rows are one job for a thread.
const JOB_SLOTS: usize = 64;
/// This many jobs are done before their lists are stored.
const WAVE_JOBS: usize = 256;

/// Gives a calibrated table links and calibrates it for them, if they make its searches quicker.
pub fn link_if_useful(
    part: &mut Part,
    trials: &Trials,
    originals: &dyn Originals,
    threads: usize,
    progress: Progress<'_>,
) -> Result<()> {
    let (plain, rows) = (part.table.calibration, part.len);
    let scanned = trials.rows_scanned(plain.reach(USUAL_LIMIT, USUAL_MISS));
    if rows < ROWS_MIN || scanned < SCANNED_MIN || scanned as f32 > SHARE_MAX * rows as f32 {
        return Ok(());
    }
    let mut reach = plain.reach(NEIGHBOURS, 1.0 - RECALL);
    while trials.rows_scanned(reach) > SCANNED_MAX && reach.0 > -Reach::SURE.0 {
        reach.0 -= REACH_STEP;
    }
    part.table_mut().links = Some(link(part, reach, originals, threads, progress)?);
    let linked = trials.calibration(&part.table);
    if (trials.rows_scanned(linked.reach_with_links(USUAL_LIMIT, USUAL_MISS)) as f32)
        < SHARE_MAX * scanned as f32
    {
        part.table_mut().calibration = linked;
    } else {
        part.table_mut().links = None;
    }
    Ok(())
}

/// Links the rows of the first region. Those of nested regions are easy to find without.
fn link(
    part: &Part,
    reach: Reach,
    originals: &dyn Originals,
    threads: usize,
    progress: Progress<'_>,
) -> Result<NeighbourLinks> {
    let table = &*part.table;
    let slots = part.table.regions[0].slots.end;
    let mut nearest = NeighbourLinks::none(table.len());
    for first in (0..slots).step_by(JOB_SLOTS * WAVE_JOBS) {
        let wave = first..slots.min(first + (JOB_SLOTS * WAVE_JOBS) as u32);
        let mut lists: Vec<_> = wave.clone().map(|slot| [slot; DEGREE]).collect();
        share(
            &mut workers(threads),
            lists.chunks_mut(JOB_SLOTS),
            |vector: &mut Vec<f32>, lists| {
                progress(lists[0][0] as f32 / slots as f32)?;
                vector.resize(table.format.width, 0.0);
                for list in lists {
                    let slot = list[0];
                    originals.read(table.id(slot), vector)?;
                    let (limit, distance_max) = (NEIGHBOURS + 1, f32::INFINITY);
                    let search = Search {
                        vector,
                        limit,
                        recall: RECALL,
                        distance_max,
                        subset: None,
                        originals: None,
                    };
                    let rows =
                        SearchedRows { format: &table.format, parts: &[part], buffered: &[] };
                    let hits = search::nearest(&rows, &search, Some(reach), &mut Cost::default())?;
                    let cell = |slot: u32| table.slots[slot as usize].cell;
                    let others = hits.iter().filter_map(|hit| table.slot(hit.id));
                    let others = others.filter(|&other| other < slots && cell(other) != cell(slot));
                    for (place, other) in list.iter_mut().zip(others) {
                        *place = other;
                    }
                }
                Ok(())
            },
        )?;
        for (slot, list) in wave.zip(&lists) {
            nearest.set(slot, list);
        }
    }

    // Links go both ways. All rows get their nearest before any gets its second nearest.
    let mut links = NeighbourLinks::none(table.len());
    for rank in 0..DEGREE {
        progress(1.0)?;
        for slot in 0..slots {
            let other = nearest.get(slot)[rank];
            if other != slot {
                links.add(slot, other);
                links.add(other, slot);
            }
        }
    }
    Ok(links)
}
