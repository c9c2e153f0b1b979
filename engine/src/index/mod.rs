//! Nearest-neighbour search over the vectors of one modality.
//!
//! The index is an inverted file: k-means groups the rows into cells, and a search scans only the
//! cells near the query. It narrows in steps, each of which costs more for a row and sees fewer:
//!
//! | Step | Rows, for 10 hits | Where |
//! | --- | --- | --- |
//! | The cells' centres choose some cells | all | [`search`], [`calibration`] |
//! | One bit a value rules out most of their rows | about a thousand | [`codes::signs`] |
//! | One byte a value measures the rest | some tens | [`codes::fine`] |
//! | A few more bits decide near ties | a few | [`codes::fine`] |
//! | The originals on disk decide what is left | mostly none | [`Originals`] |
//!
//! Where rows fill many dimensions, [`links`] between them lead to the hits in other cells. Where
//! they are narrow and fill few, a k-d [`tree`] of the vectors themselves takes the place of it
//! all. `docs/search.md` gives the reasons for this design.
//!
//! # Words
//!
//! | Word | Meaning |
//! | --- | --- |
//! | [`Table`] | The immutable codes of a fixed set of memories, in cells and regions. |
//! | [`Part`] | A table, with a bitmap of its rows that are still live. |
//! | [`Index`] | All parts of a partition: the stored tables, and those of its [`unindexed`] rows. |
//! | Gap | The form of a distance that changes by no more than a point moves. See [`metric`]. |
//! | Score | A gap as the inner loops see it, in one `f32`. It has nothing to do with a memory's score. See [`probe`]. |
//! | Reach | How far beyond the best hits a cell may lie and still be scanned. See [`calibration`]. |
//! | Sure, likely | A sure bound always holds. A likely one may fail, as often as the asked recall allows. |
//!
//! # Invariants
//!
//! - An id is live in at most one part. Removing it only clears a bit, so tables never change and
//!   snapshots can share them.
//! - A code never gives just a distance, but a [`Range`] around it. A measured row is dropped only
//!   when its range rules it out.
//! - At a recall of 1, all bounds are sure.

mod bits;
mod build;
mod calibration;
mod centres;
mod codes;
mod file;
mod fingerprints;
mod ids;
mod kernel;
mod links;
mod lowest;
mod margins;
mod members;
mod meter;
mod metric;
mod part;
mod probe;
mod range;
mod scale;
mod search;
mod table;
#[cfg(test)]
mod tests;
mod tree;
mod unindexed;

use std::sync::Arc;

use self::calibration::Reach;
pub(crate) use self::codes::CodeFormat;
use self::codes::signs::block_len;
use self::kernel::{LANES, LinePair};
use self::metric::Point;
pub(crate) use self::metric::{distance, distance_within, from_gap, sort_key, to_gap};
use self::part::{Original, Part};
pub(crate) use self::range::{Range, Ties, expected_misses};
use self::search::SearchedRows;
pub(crate) use self::search::{DistanceComputer, NEGLIGIBLE_MISS, READING_DOUBT};
pub(crate) use self::table::Table;
pub(crate) use self::unindexed::FLUSH_ROWS_MIN;
use self::unindexed::Unindexed;
use crate::{MemoryId, Metric, Result};
pub(crate) use kernel::{Aligned, ask_for_huge_pages, prefetch, prefetch_run};

/// A memory that a query found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The memory.
    pub id: MemoryId,
    /// How far it is from the query, in the modality's metric.
    pub distance: f32,
}

/// The work that searches did.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    /// Cells whose centres were estimated.
    pub cells: usize,
    /// Rows whose sign codes were scanned.
    pub scanned: usize,
    /// Rows and centres that were measured more finely, in RAM.
    pub measured: usize,
    /// Originals that were read.
    pub reads: usize,
}

/// The vectors as the user gave them, which stay on disk.
pub(crate) trait Originals: Sync {
    fn read(&self, id: MemoryId, vector: &mut [f32]) -> Result<()>;
}

/// The memories that a filtered search may return. Its answers for ids that are not in the index do
/// not matter.
pub(crate) trait Subset {
    fn contains(&self, id: MemoryId) -> bool;
    /// All members, rising, if it is quick to tell that they are few.
    fn members_if_few(&self) -> Option<&[MemoryId]>;
    /// All members, rising, if they can be listed. The first call may have to scan the catalog.
    fn members(&self) -> Option<&[MemoryId]>;
}

/// One question to an [`Index`].
#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub vector: &'a [f32],
    pub limit: usize,
    /// The expected share of the true nearest that is found; 1 is exact search.
    pub recall: f32,
    pub distance_max: f32,
    pub subset: Option<&'a dyn Subset>,
    /// `None` answers from RAM alone.
    pub originals: Option<&'a dyn Originals>,
}

impl Search<'_> {
    fn admits(&self, id: MemoryId) -> bool {
        self.subset.is_none_or(|subset| subset.contains(id))
    }
}

/// Is told the share of a build that is done, and stops it by returning an error.
type Progress<'a> = &'a (dyn Fn(f32) -> Result<()> + Sync);

/// The searchable vectors of one partition. Every commit clones this, so clones share nearly
/// everything.
#[derive(Clone)]
pub(crate) struct Index {
    format: Arc<CodeFormat>,
    stored: Vec<Part>,
    unindexed: Unindexed,
}

impl Index {
    pub fn new(metric: Metric, width: usize) -> Self {
        let format = Arc::new(CodeFormat::new(metric, width));
        Self { unindexed: Unindexed::new(format.clone()), stored: Vec::new(), format }
    }

    /// Adds a vector to the buffer. The id must not be in the index, but may be lower than others.
    /// Call [`Index::flush`] after the last of a batch.
    pub fn insert(&mut self, id: MemoryId, vector: &[f32]) {
        self.unindexed.insert(Original::new(id, Point::new(self.format.metric, vector)));
    }

    /// Encodes the buffered rows, which makes them quick to search. Answers are right without it
    /// too.
    pub fn flush(&mut self) {
        self.unindexed.flush();
    }

    /// How many rows are buffered. A search compares those one by one.
    pub fn buffered_rows(&self) -> usize {
        self.unindexed.buffered.len()
    }

    /// Does nothing if the id is absent.
    pub fn remove(&mut self, id: MemoryId) {
        if !self.stored.iter_mut().any(|part| part.remove(id)) {
            self.unindexed.remove(id);
        }
    }

    /// Replaces the stored tables, the main one first. A row of table `n` is live if
    /// `is_live(n, id)`, which holds for at most one table and is asked in rising order. The live
    /// rows cease to be unindexed.
    pub fn set_tables(
        &mut self,
        tables: &[Arc<Table>],
        is_live: &mut dyn FnMut(usize, MemoryId) -> bool,
    ) {
        let part = |(number, table): (usize, &Arc<Table>)| {
            Part::new(table.clone(), |id| is_live(number, id))
        };
        self.stored = tables.iter().enumerate().map(part).collect();
        self.unindexed.remove_all(|id| is_live_in(&self.stored, id));
        self.unindexed.origin = self.main_origin();
    }

    /// Whether a stored table has a live row with this id.
    pub fn is_stored(&self, id: MemoryId) -> bool {
        is_live_in(&self.stored, id)
    }

    /// The origin of the main table. If other tables use the same one, a query is rotated only
    /// once.
    pub fn main_origin(&self) -> Option<Arc<[f32]>> {
        self.stored.first()?.table.origin().cloned()
    }

    /// The number of live rows.
    pub fn len(&self) -> usize {
        self.stored.iter().map(|part| part.len).sum::<usize>() + self.unindexed.len()
    }

    /// An index of only the rows among the rising `members`, to be searched but not changed. It
    /// shares the tables, and has its own copy of the members' sign codes.
    pub fn filtered(&self, members: &[MemoryId]) -> Self {
        let mut unindexed = Unindexed::new(self.format.clone());
        for original in &self.unindexed.buffered {
            if members.binary_search(&original.id).is_ok() {
                unindexed.insert(original.clone());
            }
        }
        let stored = self.parts().into_iter().map(|part| part.filtered(members)).collect();
        Self { format: self.format.clone(), stored, unindexed }
    }

    /// The RAM that a [`filtered`](Self::filtered) index does not share.
    pub fn filtered_bytes(&self) -> usize {
        let members = |part: &Part| part.members.as_ref().map_or(0, |members| members.bytes());
        self.stored.iter().map(|part| part.table.len() / 8 + members(part)).sum()
    }

    /// The least RAM that the sign codes of so many rows take.
    pub fn sign_bytes(&self, rows: usize) -> usize {
        rows / LANES * block_len(self.format.dimensions) * size_of::<LinePair>()
    }

    /// The nearest matches, up to the limit, by rising distance and then by rising id.
    pub fn search(&self, search: &Search<'_>, cost: &mut Cost) -> Result<Vec<Hit>> {
        self.search_within(search, None, cost)
    }

    /// Up to `limit` near rows, from RAM alone. In a large index it looks only at the nearest
    /// cells, which is a tenth of the work. That finds near-copies, but otherwise often misses the
    /// very nearest rows.
    pub fn search_roughly(&self, vector: &[f32], limit: usize) -> Result<Vec<Hit>> {
        const THOROUGH_ROWS_MAX: usize = 16_384;
        let (recall, reach) =
            if self.len() <= THOROUGH_ROWS_MAX { (0.9, None) } else { (0.5, Some(Reach(0.0))) };
        let distance_max = f32::INFINITY;
        let subset = None;
        let originals = None;
        let search = Search { vector, limit, recall, distance_max, subset, originals };
        self.search_within(&search, reach, &mut Cost::default())
    }

    /// If a `reach` is given, it replaces each table's calibrated one.
    fn search_within(
        &self,
        search: &Search<'_>,
        reach: Option<Reach>,
        cost: &mut Cost,
    ) -> Result<Vec<Hit>> {
        let search = &Search { limit: search.limit.min(self.len()), ..*search };
        if search.limit == 0 || search.distance_max < self.format.metric.distance_min() {
            return Ok(Vec::new());
        }
        let rows = SearchedRows {
            format: &self.format,
            parts: &self.parts(),
            buffered: &self.unindexed.buffered,
        };
        search::nearest(&rows, search, reach, cost)
    }

    /// Prepares to measure distances from `vector`. Each lower bound may be too high with the
    /// chance `miss`.
    pub fn distance_computer<'a>(&'a self, vector: &'a [f32], miss: f32) -> DistanceComputer<'a> {
        DistanceComputer::new(&self.format, self.parts(), &self.unindexed.buffered, vector, miss)
    }

    /// The parts that have live rows, the oldest first.
    fn parts(&self) -> Vec<&Part> {
        let mut parts: Vec<_> = self.stored.iter().chain(self.unindexed.parts()).collect();
        parts.retain(|part| part.len > 0);
        parts
    }
}

fn is_live_in(parts: &[Part], id: MemoryId) -> bool {
    parts.iter().any(|part| part.live_slot(id).is_some())
}
