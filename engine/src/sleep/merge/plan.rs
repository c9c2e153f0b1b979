//! Choosing a night's merges.
//!
//! This is leader clustering. The memories that are new since the last night take turns, the most
//! important first. Each absorbs the lesser ones that are the same as it, unless it meets a more
//! important one, which then leads in its place. A memory that has led is not absorbed that night.
//! So each absorbed memory is the same as its *survivor*, and a slow pan of the camera does not
//! collapse into one frame through a chain of neighbours.
//!
//! Keyed and pinned memories are the most important, and are never absorbed. Then come the highest
//! scores, and among equals the oldest.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::sync::Arc;

use super::{Rule, SEARCH_LIMITS};
use crate::catalog::{Catalog, Row, Space};
use crate::contents::Contents;
use crate::error::if_sound;
use crate::index;
use crate::indexing::Indexes;
use crate::model::{NumberedSchema, Score};
use crate::{MemoryId, Result};

/// A crowd that keeps yielding merges is searched again with so many times the limit.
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

/// The merges of one commit's memories. It is made without the writer's lock.
#[derive(Default)]
pub(crate) struct MergePlan {
    /// By rising survivor.
    pub merges: Vec<Merge>,
    /// The dreams that go with the absorbed memories, by rising id.
    pub dreams: Vec<MemoryId>,
    /// The commit that it was made from, or 0 if the store merges nothing.
    pub revision: u64,
    schema: Option<Arc<NumberedSchema>>,
}

/// The lowest is the most important.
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
        let rule = Rule(&catalog.schema);
        let modalities = rule.modalities();
        if modalities == 0 {
            return Ok(Self::default());
        }
        let new = catalog.memories().filter(|(id, row)| {
            row.labels.modalities & modalities != 0
                && !row.labels.dream
                && catalog.updated(*id, row) > catalog.schema.merged_at
        });
        let mut new: Vec<_> = new.collect();
        keep_those_with_company(catalog, &mut new);
        let mut turns: BinaryHeap<_> =
            new.into_iter().map(|(id, row)| Reverse(Priority::new(catalog, id, row))).collect();

        let mut merges = Vec::new();
        let indexes = if turns.is_empty() { indexes.clone() } else { indexes.loaded(contents)? };
        let mut planner = Planner { contents, rule, decay, indexes, taken: HashSet::new() };
        let count = turns.len();
        while let Some(Reverse(Priority { id, .. })) = turns.pop() {
            if turns.len() % TURNS_PER_REPORT == 0 {
                progress(1.0 - turns.len() as f32 / count as f32)?;
            }
            merges.extend(planner.take_turn(id)?);
        }
        merges.sort_by_cached_key(|merge| merge.survivor.0);
        Ok(Self {
            dreams: dreams_of_absorbed(contents, &merges)?,
            merges,
            revision: catalog.counters.revision,
            schema: Some(catalog.schema.clone()),
        })
    }

    /// Leaves out the memories that have changed since the plan was made, and any that `is_awaited`
    /// by a queued write. If the settings have changed, nothing is left.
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
    contents: &'a Contents,
    rule: Rule<'a>,
    decay: Score,
    /// They lack the memories that are taken.
    indexes: Indexes,
    /// The memories that have led or been absorbed.
    taken: HashSet<MemoryId>,
}

/// A memory that is the same as the one whose turn it is.
struct Twin {
    priority: Priority,
    distance: f32,
}

impl Planner<'_> {
    fn take_turn(&mut self, id: MemoryId) -> Result<Option<Merge>> {
        if !self.is_free(id) {
            return Ok(None);
        }
        let own = self.priority(id)?;
        let (mut leader, mut twins) = (own, self.twins(id, true)?);
        if let Some(&Twin { priority: greater, distance }) =
            twins.iter().min_by_key(|twin| twin.priority)
            && greater.can_absorb(own)
        {
            // Taking this memory keeps the leader's search from finding it a second time.
            self.take(id);
            (leader, twins) = (greater, self.twins(greater.id, false)?);
            twins.push(Twin { priority: own, distance });
        }
        self.take(leader.id);
        twins.retain(|twin| leader.can_absorb(twin.priority));
        twins.sort_by_cached_key(|twin| u64::from(index::sort_key(twin.distance)));
        let absorbed: Vec<_> = twins.iter().map(|twin| (twin.priority.id, twin.distance)).collect();
        absorbed.iter().for_each(|(id, _)| self.take(*id));
        Ok((!absorbed.is_empty()).then_some(Merge { survivor: leader.id, absorbed }))
    }

    /// The free memories that are the same as this one. If it `may_yield`, the search ends early
    /// once it has found one that could absorb it.
    fn twins(&self, id: MemoryId, may_yield: bool) -> Result<Vec<Twin>> {
        let (own, mut twins) = (self.priority(id)?, Vec::new());
        let Some(memory) = if_sound(self.contents.outline(id))? else { return Ok(twins) };
        let Some(cue) = self.rule.cue(&memory) else { return Ok(twins) };
        let Some(index) = self.indexes.get(Space::new(cue.modality, false)) else {
            return Ok(twins);
        };
        let (mut limit, mut seen) = (SEARCH_LIMITS[0], HashSet::from([id]));
        loop {
            let (hits, before) = (cue.search(index, limit)?, twins.len());
            for &hit in hits.iter().filter(|hit| seen.insert(**hit) && self.is_free(**hit)) {
                let Some(other) = if_sound(self.contents.outline(hit))? else { continue };
                if let Some(distance) = self.rule.distance_if_same(cue, &memory, &other) {
                    twins.push(Twin { priority: self.priority(hit)?, distance });
                }
            }
            let yields = may_yield && twins.iter().any(|twin| twin.priority.can_absorb(own));
            let is_fruitless = limit >= SEARCH_LIMITS[1] && twins.len() == before;
            if hits.len() < limit || yields || is_fruitless {
                return Ok(twins);
            }
            limit *= LIMIT_GROWTH;
        }
    }

    fn priority(&self, id: MemoryId) -> Result<Priority> {
        let catalog = &self.contents.catalog;
        catalog.row(id).map(|row| Priority::new(catalog, id, row))
    }

    fn is_free(&self, id: MemoryId) -> bool {
        let catalog = &self.contents.catalog;
        let lasts = |row: &Row| catalog.lasts_the_night(row, self.decay);
        catalog.row(id).is_ok_and(lasts) && !self.taken.contains(&id)
    }

    fn take(&mut self, id: MemoryId) {
        if self.taken.insert(id) {
            self.indexes.remove(&self.contents.catalog, id);
        }
    }
}

fn is_protected(row: &Row) -> bool {
    row.standing.pinned || row.labels.keyed
}

/// Drops the memories that share their frame, tags and fields with no other. A robot that stands
/// still and numbers its frames would otherwise search the whole crowd for each of them.
fn keep_those_with_company(catalog: &Catalog, new: &mut Vec<(MemoryId, &Row)>) {
    let digest = |id, row| Rule::digest(&catalog.fields(id, row), row);
    let mut counts: HashMap<_, usize> = new.iter().map(|(id, row)| (digest(*id, row), 0)).collect();
    for (id, row) in catalog.memories().take_while(|_| !new.is_empty()) {
        counts.entry(digest(id, row)).and_modify(|count| *count += 1);
    }
    new.retain(|(id, row)| counts[&digest(*id, row)] > 1);
}

/// The unpinned dreams that were made from an absorbed memory. They go with it, since forgetting the
/// survivor later would not find them.
fn dreams_of_absorbed(contents: &Contents, merges: &[Merge]) -> Result<Vec<MemoryId>> {
    let absorbed: HashSet<_> = merges.iter().flat_map(Merge::absorbed_ids).collect();
    let mut dreams = Vec::new();
    for (id, row) in contents.catalog.memories().take_while(|_| !absorbed.is_empty()) {
        if row.labels.dream
            && !row.standing.pinned
            && let Some(head) = if_sound(contents.head(id))?
            && head.memory.dream_sources().any(|source| absorbed.contains(&source))
        {
            dreams.push(id);
        }
    }
    Ok(dreams)
}
