//! NREM's decay: every unpinned score falls, and the memories whose scores reach zero are removed.

use crate::catalog::Catalog;
use crate::format::Delta;
use crate::model::{Score, Standing};
use crate::{MemoryId, Merge};

/// What an NREM does, or would do.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Forecast {
    /// How many memories, new or updated since the last NREM, move to long-term memory.
    pub consolidated: usize,
    /// The memories whose scores reach zero, by rising id.
    pub forgotten: Vec<MemoryId>,
    /// The memories that become one, by rising survivor.
    pub merges: Vec<Merge>,
    /// The dreams whose scores reach zero, that are over the cap, or that were made from a memory
    /// that is merged away, by rising id.
    pub forgotten_dreams: Vec<MemoryId>,
    /// How many memories a budget has removed so far, apart from any night.
    pub evicted: u64,
}

/// In how many nights an unpinned memory with this score is removed. `None` if it never is.
pub(crate) fn nights_left(score: Score, decay: Score) -> Option<u32> {
    if score <= decay { Some(1) } else { (decay.0 > 0).then(|| score.0.div_ceil(decay.0)) }
}

impl Forecast {
    /// How many memories are merged into others, and so go.
    pub fn merged(&self) -> usize {
        absorbed(&self.merges).count()
    }

    /// Works out a night with these merges. `orphans` are the dreams that were made from an
    /// absorbed memory, by rising id.
    pub(crate) fn new(
        catalog: &Catalog,
        decay: Score,
        merges: Vec<Merge>,
        orphans: &[MemoryId],
    ) -> Self {
        let mut consolidated = 0;
        let mut forgotten = Vec::new();
        let mut dreams = Vec::new();
        for (id, row) in catalog.memories() {
            let (score, pinned) = (catalog.score(row), row.standing.pinned);
            if row.labels.dream {
                // An orphan counts as faded.
                let score = if orphans.binary_search(&id).is_ok() { Score(0) } else { score };
                if !pinned {
                    dreams.push((score, id));
                }
            } else if !catalog.lasts_the_night(row, decay) {
                forgotten.push(id);
            } else {
                consolidated += usize::from(!catalog.has_slept(id, row));
            }
        }
        let is_new = |id: MemoryId| catalog.row(id).is_ok_and(|row| !catalog.has_slept(id, row));
        consolidated -= absorbed(&merges).filter(|id| is_new(*id)).count();
        let facts_left = catalog.facts() - forgotten.len() - absorbed(&merges).count();
        // The sort is stable, so equal scores stay in the order of their ids.
        dreams.sort_by_cached_key(|(score, _)| u64::from(score.0));
        let cap = catalog.schema.settings().dream_cap(facts_left);
        let faded = dreams.partition_point(|(score, _)| *score <= decay);
        dreams.truncate(faded.max(catalog.dreams.saturating_sub(cap)));
        let mut forgotten_dreams: Vec<_> = dreams.into_iter().map(|(_, id)| id).collect();
        forgotten_dreams.sort_unstable();
        let evicted = catalog.counters.evicted;
        Self { consolidated, forgotten, merges, forgotten_dreams, evicted }
    }

    /// Adds the decay and the removals to the delta of the night's merges. The `spared` memories
    /// keep their scores.
    pub(crate) fn add_to(
        &self,
        delta: &mut Delta,
        catalog: &Catalog,
        decay: Score,
        spared: &[MemoryId],
    ) {
        delta.counters.sleeps += 1;
        delta.counters.slept_at = delta.counters.revision;
        delta.counters.decay.0 = delta.counters.decay.0.wrapping_add(decay.0);
        delta.forgotten.extend(self.forgotten.iter().chain(&self.forgotten_dreams));
        for &id in spared {
            if let Ok(row) = catalog.row(id) {
                let (score, dreamt) = (catalog.score(row), row.standing.dreamt);
                let standing = Standing::new(score, false, dreamt, delta.counters.decay);
                delta.standings.push((id, standing));
            }
        }
    }
}

fn absorbed(merges: &[Merge]) -> impl Iterator<Item = MemoryId> {
    merges.iter().flat_map(Merge::absorbed_ids)
}
