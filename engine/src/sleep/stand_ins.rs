//! The writer's cache of each memory's stand-ins, from one eviction to the next.
//!
//! Each entry says at which commit it was measured, and is checked against the catalog before it is
//! used. So commits need not update the cache, whichever process makes them.
//!
//! After opening, the cache is empty, and no commit may wait for all of a large store to be
//! measured. An eviction therefore measures only a *stretch*: a run of memories that were written
//! together, whose length is in proportion to what must go. The others count as fully novel until
//! they are measured. A sample picks the stretch with the least novelty.
//!
//! The memories of a stretch share a segment or two, so freeing their space copies little. Evicting
//! evenly would leave a little garbage in every segment, and one commit would have to evict a sixth
//! of the store before any segment was worth compacting.

use super::novelty::{Cover, Subject};
use super::remaining::Remaining;
use super::span::Spans;
use crate::catalog::{Catalog, Row};
use crate::index::sort_key;
use crate::{MemoryId, Result};

/// A store with fewer than twice this many memories is measured whole.
const STRETCH_LENGTH_MIN: usize = 8192;
const SAMPLE_PER_STRETCH: usize = 16;

/// How many entries to look through, on each side of a memory, for remaining memories that were
/// written just before and after it.
const BESIDE_REACH: usize = 64;
/// How many of those are tried as stand-ins, on each side.
const BESIDE_COUNT: usize = 2;

/// The cache lives in RAM alone, and takes 80 bytes a memory.
#[derive(Default)]
pub(crate) struct StandIns {
    pub(super) spans: Spans,
    /// The facts of the last ranking, by rising id.
    pub(super) entries: Vec<Measurement>,
}

#[derive(Clone, Copy)]
pub(super) struct Measurement {
    pub id: MemoryId,
    /// The last commit when it was measured, or 0 if it never was.
    pub measured_at: u64,
    pub cover: Cover,
}

impl Measurement {
    fn unmeasured(id: MemoryId) -> Self {
        Self { id, measured_at: 0, cover: Cover::UNKNOWN }
    }

    /// Brings it up to date, as far as that needs no search.
    pub fn refresh(&mut self, row: &Row, remaining: &Remaining<'_>) {
        if self.measured_at > 0 {
            self.cover.drop_lost(row, self.measured_at, remaining);
            self.measured_at = remaining.contents.catalog.counters.revision;
        }
    }
}

impl StandIns {
    /// Brings the entries in step with a catalog. On the way it calls `visit` for each memory, with
    /// the position of its entry if it is a fact.
    pub(super) fn follow<'a>(
        &mut self,
        catalog: &'a Catalog,
        mut visit: impl FnMut(MemoryId, &'a Row, usize),
    ) {
        // The entries are moved down in place. A memory that has come between two others, as in an
        // import, may overwrite an entry, which is then measured again.
        self.entries.reserve_exact(catalog.facts().saturating_sub(self.entries.len()));
        let entries = &mut self.entries;
        let mut next_old = 0;
        let mut position = 0;
        catalog.memories().for_each(|(id, row)| {
            visit(id, row, position);
            if row.labels.dream {
                return;
            }
            while entries.get(next_old).is_some_and(|old| old.id < id) {
                next_old += 1;
            }
            let kept =
                entries.get(next_old).filter(|old| old.id == id && old.measured_at >= row.revision);
            let entry = kept.copied().unwrap_or(Measurement::unmeasured(id));
            match entries.get_mut(position) {
                Some(place) => *place = entry,
                None => entries.push(entry),
            }
            position += 1;
        });
        entries.truncate(position);
    }

    pub(super) fn entry(&mut self, id: MemoryId) -> &mut Measurement {
        let position = self.entries.binary_search_by_key(&id, |entry| entry.id);
        &mut self.entries[position.expect("every fact has an entry")]
    }

    /// The next stretch to measure: unmeasured memories from `may_go`, by rising id. It has at
    /// least `size` of them, if there are that many.
    pub(super) fn next_stretch(
        &mut self,
        remaining: &Remaining<'_>,
        may_go: &[(usize, &Row)],
        size: usize,
    ) -> Result<Vec<MemoryId>> {
        loop {
            let entries = may_go.iter().map(|(position, _)| &self.entries[*position]);
            let unmeasured = entries.filter(|entry| entry.measured_at == 0);
            let ids = unmeasured.map(|entry| entry.id).filter(|id| !remaining.is_taken(*id));
            let ids: Vec<_> = ids.collect();
            let count = ids.len() / size.max(STRETCH_LENGTH_MIN);
            if count <= 1 {
                return Ok(ids);
            }
            let stretches = ids.chunks(ids.len().div_ceil(count));
            let sample = |stretch| even_sample(stretch, SAMPLE_PER_STRETCH);
            let samples: Vec<_> = stretches.clone().flat_map(sample).collect();
            if self.measure_all(remaining, &samples)? {
                let least_novel = stretches.min_by_key(|stretch| {
                    let novelties = sample(stretch).map(|id| self.entry(id).cover.novelties()[0]);
                    sort_key(novelties.sum())
                });
                return Ok(least_novel.unwrap_or_default().to_vec());
            }
        }
    }

    /// Measures some memories and returns true. But if they widen a span, all cached novelties are
    /// too high. Then it only clears the cache, and returns false.
    pub(super) fn measure_all(
        &mut self,
        remaining: &Remaining<'_>,
        ids: &[MemoryId],
    ) -> Result<bool> {
        if self.spans.take_in(remaining.contents, ids)? {
            self.entries.iter_mut().for_each(|entry| *entry = Measurement::unmeasured(entry.id));
            return Ok(false);
        }
        ids.iter().try_for_each(|&id| self.measure(remaining, id).map(drop))?;
        Ok(true)
    }

    /// Searches for a memory's stand-ins, and offers it as a stand-in to its neighbours.
    pub(super) fn measure(&mut self, remaining: &Remaining<'_>, id: MemoryId) -> Result<Cover> {
        let contents = remaining.contents;
        let (before, after) =
            self.entries.split_at(self.entries.partition_point(|entry| entry.id < id));
        let left = |entry: &Measurement| {
            Some(entry.id).filter(|other| *other != id && !remaining.is_taken(*other))
        };
        let earlier = before.iter().rev().take(BESIDE_REACH).filter_map(left).take(BESIDE_COUNT);
        let later = after.iter().take(BESIDE_REACH).filter_map(left).take(BESIDE_COUNT);
        let (cover, offers) = match Subject::read(contents, id)? {
            Some(subject) => subject.search(remaining, earlier.chain(later), &self.spans)?,
            None => (Cover::NONE, Vec::new()),
        };
        let measured_at = contents.catalog.counters.revision;
        *self.entry(id) = Measurement { id, measured_at, cover };
        for (neighbour, offer) in offers {
            let entry = self.entry(neighbour);
            if entry.measured_at > 0 && entry.cover.would_take(offer) {
                entry.refresh(contents.catalog.row(neighbour)?, remaining);
                entry.cover.consider(offer);
            }
        }
        Ok(cover)
    }
}

/// At most `size` of the ids, spread evenly over them.
pub(super) fn even_sample(ids: &[MemoryId], size: usize) -> impl Iterator<Item = MemoryId> {
    ids.iter().copied().step_by(ids.len().div_ceil(size).max(1))
}
