//! The order in which a budget takes memories: the least needed first.
//!
//! A memory's *need* is its score times the eighth power of its [novelty](super::novelty), which
//! runs from 0 for an exact copy of a memory that stays to 1 for one that is unlike all others. The
//! power keeps reinforcement from protecting copies: ten times the score makes up for only a quarter
//! less novelty. The need is also multiplied by the square of its novelty beside its second best
//! stand-in. So of two near memories the one in the more crowded spot goes, which spreads the rest
//! more evenly.
//!
//! Each removal raises the novelty of its neighbours, so the order is worked out one memory at a
//! time. Say that A and B are two frames of a parked camera, and C is a corridor that was seen once:
//!
//! | | Score | Stand-in | Novelty | Need | |
//! | --- | --- | --- | --- | --- | --- |
//! | A | 1 | B | 0.5 | 0.004 | It goes first. |
//! | B | 10 | A | 0.5 | 0.04 | Its stand-in is gone, so it is measured again, and needs 10. |
//! | C | 0.8 | none | 1 | 0.8 | It goes before B, but only once no copies are left. |
//!
//! This is the lazy greedy method. A need can only rise as others go, so a stale one is a lower
//! bound, and only the head of the queue has to be checked. The writer keeps the [`StandIns`] between
//! evictions, so that a stream of memories costs about two searches for each.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::novelty::{Cover, Measurer, Spans};
use crate::catalog::{Catalog, Row};
use crate::view::View;
use crate::{MemoryId, Result};

const BEST_POWER: i32 = 8;
const SECOND_POWER: i32 = 2;

/// A store that has just been opened has measured nothing. So that no commit waits for all of a
/// large one, a ranking measures an even sample of about so many, or of this share of the store if
/// that is more. The others count as unlike all until a later ranking has measured them.
const MEASURED_AT_ONCE: usize = 16_384;
const STORED_PER_MEASURED: usize = 16;

/// How far to look for the memories that were written just before and after one, and are left.
const BESIDE_REACH: usize = 64;

/// A memory that a budget would remove, and why.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Eviction {
    /// The memory or dream.
    pub id: MemoryId,
    /// Its score.
    pub score: f64,
    /// The memory that is most like it, among those that are left by its turn. `None` if none is
    /// like it, so that it goes for its score alone, or if it is a dream.
    pub stand_in: Option<MemoryId>,
    /// From 0 for an exact copy of its stand-in, to 1 if it has none.
    pub novelty: f32,
}

/// What is known of each memory's stand-in. It lives in RAM alone, and takes 48 bytes a memory.
#[derive(Default)]
pub(crate) struct StandIns {
    spans: Spans,
    /// The facts of the last ranking, by rising id.
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    id: MemoryId,
    /// The last commit when it was measured, or 0 if it never was.
    measured_at: u64,
    cover: Cover,
}

/// The greatest goes first: the least needed, then the lowest score, and then the oldest.
type Rank = Reverse<(u64, u32, MemoryId)>;

/// Gives the memories that may go, in the order in which they should.
pub(crate) struct Ranking<'a> {
    known: &'a mut StandIns,
    /// The store as it was opened or last committed. Only this has vectors to read.
    view: &'a View,
    fate: &'a dyn Fn(MemoryId, &Row) -> Fate,
    dreams: BinaryHeap<Rank>,
    facts: Option<(Measurer<'a>, BinaryHeap<Rank>)>,
}

/// The part that a memory plays in a ranking.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fate {
    MayGo,
    Stays,
    /// It is removed anyway, and so stands in for no other.
    Gone,
}

impl<'a> Ranking<'a> {
    pub fn new(
        known: &'a mut StandIns,
        view: &'a View,
        fate: &'a dyn Fn(MemoryId, &Row) -> Fate,
    ) -> Self {
        let catalog = &view.contents.catalog;
        let dreams = catalog.memories().filter(|(_, row)| row.labels.dream).take(catalog.dreams);
        let dreams = dreams.filter(|(id, row)| fate(*id, row) == Fate::MayGo);
        let dreams = dreams.map(|(id, row)| rank(catalog, id, row, Cover::NONE)).collect();
        Self { known, view, fate, dreams, facts: None }
    }

    pub fn next_dream(&mut self) -> Option<Eviction> {
        let Reverse((.., id)) = self.dreams.pop()?;
        let catalog = &self.view.contents.catalog;
        Some(eviction(catalog, id, catalog.row(id).ok()?, Cover::NONE))
    }

    /// All dreams come before any fact.
    pub fn next(&mut self) -> Result<Option<Eviction>> {
        if let Some(dream) = self.next_dream() {
            return Ok(Some(dream));
        }
        let (measurer, queue) = match self.facts.take() {
            Some(facts) => self.facts.insert(facts),
            None => {
                let facts = self.rank_facts()?;
                self.facts.insert(facts)
            }
        };
        let catalog = &self.view.contents.catalog;
        while let Some(Reverse((.., id))) = queue.pop() {
            let row = catalog.row(id)?;
            let entry = self.known.entry(id).expect("every fact has an entry");
            let holds = |stand_in| measurer.holds(row, stand_in, entry.measured_at);
            let (best_holds, second_holds) = (holds(entry.cover.best), holds(entry.cover.second));
            if !best_holds && second_holds {
                entry.cover = entry.cover.without_best();
            }
            let is_next =
                |cover| queue.peek().is_none_or(|next| *next < rank(catalog, id, row, cover));
            let mut cover = entry.cover;
            // It is searched for only if the lower bound still leaves it at the head.
            if is_next(cover) && !(best_holds && second_holds) {
                cover = self.known.measure(measurer, id)?;
            }
            if !is_next(cover) {
                queue.push(rank(catalog, id, row, cover));
                continue;
            }
            measurer.remove(id);
            return Ok(Some(eviction(catalog, id, row, cover)));
        }
        Ok(None)
    }

    fn rank_facts(&mut self) -> Result<(Measurer<'a>, BinaryHeap<Rank>)> {
        let (contents, catalog) = (&self.view.contents, &self.view.contents.catalog);
        let mut measurer = Measurer::new(contents, self.view.indexes.loaded(contents)?);
        let (mut candidates, mut unmeasured) = (Vec::new(), Vec::new());
        let mut old = std::mem::take(&mut self.known.entries).into_iter().peekable();
        self.known.entries.reserve_exact(catalog.facts());
        for (id, row) in catalog.memories().filter(|(_, row)| !row.labels.dream) {
            while old.next_if(|entry| entry.id < id).is_some() {}
            let kept = old.next_if(|entry| entry.id == id && entry.measured_at >= row.revision);
            let entry = kept.unwrap_or(Entry { id, measured_at: 0, cover: Cover::NONE });
            match (self.fate)(id, row) {
                Fate::MayGo => candidates.push((self.known.entries.len(), row)),
                Fate::Stays => {}
                Fate::Gone => measurer.remove(id),
            }
            unmeasured.extend((entry.measured_at == 0 && measurer.has(id)).then_some(id));
            self.known.entries.push(entry);
        }

        let sample_size = MEASURED_AT_ONCE.max(catalog.facts() / STORED_PER_MEASURED);
        let mut sample = even_sample(unmeasured, sample_size);
        if self.known.spans.take_in(contents, &sample)? {
            // Novelties that were measured against the old spans are too high.
            for entry in &mut self.known.entries {
                (entry.measured_at, entry.cover) = (0, Cover::NONE);
            }
            let all = self.known.entries.iter().map(|entry| entry.id);
            sample = even_sample(all.filter(|id| measurer.has(*id)).collect(), sample_size);
        }
        for id in sample {
            self.known.measure(&mut measurer, id)?;
        }
        let queue = candidates.into_iter().map(|(position, row)| {
            let Entry { id, cover, .. } = self.known.entries[position];
            rank(catalog, id, row, cover)
        });
        Ok((measurer, queue.collect()))
    }
}

impl StandIns {
    fn entry(&mut self, id: MemoryId) -> Option<&mut Entry> {
        let position = self.entries.binary_search_by_key(&id, |entry| entry.id).ok()?;
        Some(&mut self.entries[position])
    }

    /// Finds a memory's stand-ins, and offers it as a stand-in to its neighbours.
    fn measure(&mut self, measurer: &mut Measurer<'_>, id: MemoryId) -> Result<Cover> {
        let (before, after) = self.entries.split_at(self.entries.partition_point(|it| it.id < id));
        let left = |entry: &Entry| (entry.id != id && measurer.has(entry.id)).then_some(entry.id);
        let earlier = before.iter().rev().take(BESIDE_REACH).filter_map(left).take(2);
        let later = after.iter().take(BESIDE_REACH).filter_map(left).take(2);
        let (cover, neighbours) = measurer.measure(id, earlier.chain(later), &self.spans)?;
        let measured_at = measurer.revision();
        if let Some(entry) = self.entry(id) {
            *entry = Entry { id, measured_at, cover };
        }
        for (neighbour, offer) in neighbours {
            if let Some(entry) = self.entry(neighbour)
                && entry.measured_at > 0
                && offer.novelty < entry.cover.second.novelty
            {
                let Cover { best, second } = entry.cover;
                if ![best, second].iter().any(|old| measurer.is_rewritten(*old, entry.measured_at))
                {
                    entry.measured_at = measured_at;
                }
                entry.cover.consider(offer);
            }
        }
        Ok(cover)
    }
}

fn rank(catalog: &Catalog, id: MemoryId, row: &Row, cover: Cover) -> Rank {
    let score = catalog.score(row).0;
    // One far outlier makes all other novelties tiny, and their powers would be 0 in an `f32`.
    let [best, second] = [cover.best, cover.second].map(|stand_in| f64::from(stand_in.novelty));
    let need = f64::from(score) * best.powi(BEST_POWER) * second.powi(SECOND_POWER);
    // The bits of a positive float sort as the float does.
    Reverse((need.to_bits(), score, id))
}

fn eviction(catalog: &Catalog, id: MemoryId, row: &Row, cover: Cover) -> Eviction {
    let score = catalog.score(row).value();
    Eviction { id, score, stand_in: cover.best.id(), novelty: cover.best.novelty }
}

/// At most `size` of the ids, spread evenly over them.
pub(super) fn even_sample(ids: Vec<MemoryId>, size: usize) -> Vec<MemoryId> {
    let step = ids.len().div_ceil(size).max(1);
    ids.into_iter().step_by(step).collect()
}
