//! Following [`NeighbourLinks`] from the best rows so far, to rows in cells that were not scanned.

use super::cells::Cells;
use super::measure::{CentreFinder, measure_rows};
use super::scorer::RegionScorer;
use super::searcher::Searcher;
use crate::index::bits::Bits;
use crate::index::links::NeighbourLinks;
use crate::index::metric::sort_key;

/// A walk follows the links of this many more rows than the parameters ask for, which helps small
/// limits.
const SPARE_ROWS: usize = 2;

#[derive(Default)]
pub struct Walk {
    /// The slots that were scanned or measured.
    pub seen: Bits,
    /// The scores and slots of the rows that were measured since the last step.
    pub measured: Vec<(f32, u32)>,
    /// The best rows so far, each packed into one number. From the top: its score's sort key, its
    /// slot, and a bit that is set once its links have been followed.
    best: Vec<u64>,
    found: Vec<u32>,
}

impl Walk {
    pub fn reset(&mut self, scorer: &RegionScorer<'_>) {
        self.seen.reset(scorer.part.table.len());
        self.measured.clear();
    }

    /// Goes on until the links of all the best rows have been followed.
    pub fn run(
        &mut self,
        links: &NeighbourLinks,
        scorer: &RegionScorer<'_>,
        searcher: &mut Searcher<'_>,
        cells: &mut Cells,
        finder: &mut CentreFinder,
    ) {
        let beam =
            (searcher.params.linked_rows * searcher.search.limit as f32) as usize + SPARE_ROWS;
        self.best.clear();
        loop {
            let measured = self.measured.drain(..);
            self.best.extend(
                measured
                    .map(|(score, slot)| u64::from(sort_key(score)) << 32 | u64::from(slot) << 1),
            );
            if self.best.len() > beam {
                self.best.select_nth_unstable(beam);
                self.best.truncate(beam);
            }
            let slot_of = |key: u64| key as u32 >> 1;
            for &key in self.best.iter().filter(|key| *key & 1 == 0) {
                links.prefetch(slot_of(key));
            }
            self.found.clear();
            for key in self.best.iter_mut().filter(|key| **key & 1 == 0) {
                *key |= 1;
                let mut len = self.found.len();
                let list = links.get(slot_of(*key));
                self.found.extend(list);
                for other in list {
                    self.found[len] = other;
                    len +=
                        usize::from(!self.seen.contains(other) & scorer.part.live.contains(other));
                    self.seen.insert(other);
                }
                self.found.truncate(len);
            }
            if self.found.is_empty() {
                return;
            }
            searcher.cost.measured += finder.complete(scorer, &self.found, cells);
            measure_rows(scorer, searcher, &cells.centres, &self.found, Some(&mut self.measured));
        }
    }
}
