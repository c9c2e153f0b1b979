//! Choosing a night's merges.
//!
//! This is leader clustering. The memories that are new since the last night are taken in turn, the
//! most important first. Each one absorbs its less important duplicates. But if it has a more
//! important duplicate, that one becomes the leader in its place. A memory that has led is not
//! absorbed that night. So each absorbed memory is the same as its *survivor*, and a slow pan of
//! the camera does not collapse into one frame through a chain of neighbours.
//!
//! Keyed and pinned memories are the most important, and are never absorbed. Then come the highest
//! scores, and among equals the oldest.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::sync::Arc;

use super::{MergeRule, SEARCH_LIMITS};
use crate::catalog::{Catalog, Row};
use crate::contents::Contents;
use crate::error::if_sound;
use crate::index;
use crate::indexing::Indexes;
use crate::model::{NumberedSchema, Score};
use crate::sleep::remaining::Remaining;
use crate::{MemoryId, Result};

/// While a search keeps finding duplicates, it is repeated with this many times the limit.
const LIMIT_GROWTH: usize = 8;
const TURNS_PER_REPORT: usize = 1024;

/// Memories that become one.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Merge {
    /// The memory that stays.
    pub survivor: MemoryId,
    /// The memories that go, each with its distance from the survivor, the nearest first. That is
    /// their distance in the widest modality that [`merge_within`](crate::Settings::merge_within)
    /// names.
    pub absorbed: Vec<(MemoryId, f32)>,
}

impl Merge {
    pub(crate) fn absorbed_ids(&self) -> impl Iterator<Item = MemoryId> {
        self.absorbed.iter().map(|(id, _)| *id)
    }
}

/// A night's merges. They are planned on a snapshot, while other threads go on writing.
#[derive(Default)]
pub(crate) struct MergePlan {
    /// By rising survivor.
    pub merges: Vec<Merge>,
    /// The commit that the plan was made from, or 0 if the store merges nothing.
    pub revision: u64,
    schema: Option<Arc<NumberedSchema>>,
}

/// Orders memories by importance. The lowest is the most important.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    is_unprotected: bool,
    score: Reverse<Score>,
    id: MemoryId,
}

impl Priority {
    fn new(catalog: &Catalog, id: MemoryId, row: &Row) -> Self {
        Self { is_unprotected: !is_protected(row), score: Reverse(catalog.score(row)), id }
    }

    fn can_absorb(self, other: Self) -> bool {
        self < other && other.is_unprotected
    }
}

impl MergePlan {
    /// Memories that fade under `decay` tonight take no part.
    pub fn new(
        contents: &Contents,
        indexes: &Indexes,
        decay: Score,
        progress: &dyn Fn(f32) -> Result<()>,
    ) -> Result<Self> {
        let catalog = &contents.catalog;
        let rule = MergeRule(&catalog.schema);
        let modalities = rule.modalities();
        if modalities == 0 {
            return Ok(Self::default());
        }
        let mut turns = turns(catalog, modalities);
        let (count, mut merges) = (turns.len(), Vec::new());
        if count > 0 {
            let mut planner =
                Planner { rule, decay, remaining: Remaining::new(contents, indexes)? };
            while let Some(Reverse(Priority { id, .. })) = turns.pop() {
                if turns.len().is_multiple_of(TURNS_PER_REPORT) {
                    progress(1.0 - turns.len() as f32 / count as f32)?;
                }
                merges.extend(planner.take_turn(id)?);
            }
        }
        merges.sort_by_cached_key(|merge| merge.survivor.0);
        Ok(Self {
            merges,
            revision: catalog.counters.revision,
            schema: Some(catalog.schema.clone()),
        })
    }

    /// Drops the memories that have changed since the plan was made, and those that a queued write
    /// is about to use. If the settings have changed, it drops the whole plan.
    pub fn keep_valid(
        &mut self,
        catalog: &Catalog,
        decay: Score,
        is_awaited: impl Fn(MemoryId) -> bool,
    ) {
        if self.schema.as_ref() != Some(&catalog.schema) {
            *self = Self::default();
        }
        let unchanged = |id: MemoryId| {
            let row = catalog.row(id).ok().filter(|row| catalog.lasts_the_night(row, decay))?;
            (catalog.updated(id, row) <= self.revision).then_some(row)
        };
        self.merges.retain_mut(|merge| {
            let can_go = |id| unchanged(id).is_some_and(|row| !is_protected(row));
            merge.absorbed.retain(|(id, _)| can_go(*id) && !is_awaited(*id));
            unchanged(merge.survivor).is_some() && !merge.absorbed.is_empty()
        });
    }
}

struct Planner<'a> {
    rule: MergeRule<'a>,
    decay: Score,
    /// A memory is taken once it has led or been absorbed.
    remaining: Remaining<'a>,
}

/// A memory that is the same as the one whose turn it is.
struct Duplicate {
    priority: Priority,
    distance: f32,
}

impl Planner<'_> {
    fn take_turn(&mut self, id: MemoryId) -> Result<Option<Merge>> {
        if !self.is_free(id) {
            return Ok(None);
        }
        let own = self.priority(id)?;
        let mut leader = own;
        let mut duplicates = self.duplicates(id, true)?;
        if let Some(&Duplicate { priority: greater, distance }) =
            duplicates.iter().min_by_key(|duplicate| duplicate.priority)
            && greater.can_absorb(own)
        {
            // Taking this memory keeps the leader's search from finding it a second time.
            self.remaining.take(id);
            leader = greater;
            duplicates = self.duplicates(greater.id, false)?;
            duplicates.push(Duplicate { priority: own, distance });
        }
        self.remaining.take(leader.id);
        duplicates.retain(|duplicate| leader.can_absorb(duplicate.priority));
        duplicates.sort_by_cached_key(|duplicate| u64::from(index::sort_key(duplicate.distance)));
        let absorbed: Vec<_> = duplicates
            .iter()
            .map(|duplicate| (duplicate.priority.id, duplicate.distance))
            .collect();
        absorbed.iter().for_each(|(id, _)| self.remaining.take(*id));
        Ok((!absorbed.is_empty()).then_some(Merge { survivor: leader.id, absorbed }))
    }

    /// The duplicates of a memory that are still free. With `may_yield`, the search ends early once
    /// it has found one that could absorb the memory.
    fn duplicates(&self, id: MemoryId, may_yield: bool) -> Result<Vec<Duplicate>> {
        let (own, mut duplicates) = (self.priority(id)?, Vec::new());
        let Some(memory) = if_sound(self.remaining.contents.outline(id))? else {
            return Ok(duplicates);
        };
        let Some(search) = self.rule.search(&memory) else { return Ok(duplicates) };
        let Some(index) = self.remaining.index(search.modality) else {
            return Ok(duplicates);
        };
        let mut limit = SEARCH_LIMITS[0];
        let mut seen = HashSet::from([id]);
        loop {
            let hits = search.search(index, limit)?;
            let before = duplicates.len();
            for &hit in hits.iter().filter(|hit| seen.insert(**hit) && self.is_free(**hit)) {
                let Some(other) = if_sound(self.remaining.contents.outline(hit))? else { continue };
                if let Some(distance) = self.rule.distance_if_same(search, &memory, &other) {
                    duplicates.push(Duplicate { priority: self.priority(hit)?, distance });
                }
            }
            let yields =
                may_yield && duplicates.iter().any(|duplicate| duplicate.priority.can_absorb(own));
            let is_fruitless = limit >= SEARCH_LIMITS[1] && duplicates.len() == before;
            if hits.len() < limit || yields || is_fruitless {
                return Ok(duplicates);
            }
            limit *= LIMIT_GROWTH;
        }
    }

    fn priority(&self, id: MemoryId) -> Result<Priority> {
        let catalog = &self.remaining.contents.catalog;
        catalog.row(id).map(|row| Priority::new(catalog, id, row))
    }

    /// Whether a memory outlasts the night's decay, and has neither led nor been absorbed.
    fn is_free(&self, id: MemoryId) -> bool {
        let catalog = &self.remaining.contents.catalog;
        let lasts = |row: &Row| catalog.lasts_the_night(row, self.decay);
        catalog.row(id).is_ok_and(lasts) && !self.remaining.is_taken(id)
    }
}

fn is_protected(row: &Row) -> bool {
    row.standing.pinned || row.labels.keyed
}

/// The memories that get a turn: the facts of these modalities that are new since the last night.
/// One whose frame, tags and fields are unique cannot merge, and is left out. Otherwise a robot
/// that stands still and numbers its frames would search all of them for each one.
fn turns(catalog: &Catalog, modalities: u64) -> BinaryHeap<Reverse<Priority>> {
    let facts = catalog.memories();
    let facts =
        facts.filter(|(_, row)| row.labels.modalities & modalities != 0 && !row.labels.dream);
    let (mut digests, mut new) = (Vec::new(), Vec::new());
    for (id, row) in facts {
        let digest = MergeRule::digest(&catalog.fields(id, row), row);
        digests.push(digest);
        if catalog.updated(id, row) > catalog.schema.merged_at {
            new.push((digest, Priority::new(catalog, id, row)));
        }
    }
    digests.sort_unstable();
    // The digests are sorted, so one occurs twice if its first occurrence is followed by another.
    let has_company =
        |own: u64| digests.get(digests.partition_point(|digest| *digest < own) + 1) == Some(&own);
    new.into_iter().filter(|(own, _)| has_company(*own)).map(|(_, turn)| Reverse(turn)).collect()
}
