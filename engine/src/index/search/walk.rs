//! Following [`Links`] from the best rows so far, to rows in cells that were not scanned.

use super::candidates::Candidates;
use super::scene::Scene;
use super::searcher::Searcher;
use crate::index::links::Links;
use crate::index::metric::sort_key;

/// The links are followed of a few more rows than the effort asks for, which helps small limits.
const SPARE_ROWS: usize = 2;

#[derive(Default)]
pub struct Walk {
    /// The best rows so far: each a score's sort key, above a slot, above a bit that is set once
    /// its links have been followed.
    best: Vec<u64>,
    found: Vec<u32>,
}

impl Walk {
    /// Goes on until the links of all the best rows have been followed.
    pub fn run(
        &mut self,
        links: &Links,
        scene: &Scene<'_>,
        searcher: &mut Searcher<'_>,
        candidates: &mut Candidates,
    ) {
        let beam =
            (searcher.effort.linked_rows * searcher.search.limit as f32) as usize + SPARE_ROWS;
        self.best.clear();
        loop {
            let measured = candidates.measured.drain(..);
            self.best.extend(
                measured
                    .map(|(score, slot)| u64::from(sort_key(score)) << 32 | u64::from(slot) << 1),
            );
            if self.best.len() > beam {
                self.best.select_nth_unstable(beam);
                self.best.truncate(beam);
            }
            let slot_of = |key: u64| key as u32 >> 1;
            self.best
                .iter()
                .filter(|key| *key & 1 == 0)
                .for_each(|&key| links.prefetch(slot_of(key)));
            self.found.clear();
            for key in self.best.iter_mut().filter(|key| **key & 1 == 0) {
                *key |= 1;
                let mut len = self.found.len();
                let list = links.get(slot_of(*key));
                self.found.extend(list);
                for other in list {
                    self.found[len] = other;
                    len += usize::from(
                        !candidates.seen.contains(other) & scene.part.live.contains(other),
                    );
                    candidates.seen.insert(other);
                }
                self.found.truncate(len);
            }
            if self.found.is_empty() {
                return;
            }
            candidates.measure_rows(scene, searcher, &self.found);
        }
    }
}
