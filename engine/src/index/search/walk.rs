//! Following [`Links`] from the best rows so far, to rows in cells that were not scanned.

use super::Searcher;
use super::candidates::Candidates;
use super::scene::Scene;
use crate::index::links::Links;
use crate::index::metric::sort_key;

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
        // The best row for each hit at a recall of 0.95, and the best two at 0.99.
        let rows_per_hit = (0.6 * searcher.effort - 0.8).clamp(1.0, 3.0);
        let beam = (rows_per_hit * searcher.search.limit as f32) as usize + 2;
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
