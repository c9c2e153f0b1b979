//! Working out what a series of operations comes to, each seeing those before it. Nothing is
//! written until all of them have passed.

mod records;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::Operation;
use super::erasing::DreamSources;
use super::rewrite::Rewrite;
use crate::catalog::Catalog;
use crate::contents::Contents;
use crate::error::require;
use crate::format::record::{self, StateHead};
use crate::format::{Counters, StepEntry};
use crate::model::{Schema, Score, Standing};
use crate::sleep::budget::Rank;
use crate::{End, Error, Memory, MemoryId, Result, Rows, Step, Time, limits, sleep};

/// What to do about an operation on a memory that is not there.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Missing {
    Refuse,
    /// For operations that were queued, and so could not know.
    Skip,
}

/// A state's newest versions, newest first, and whether any stored ones still count.
#[derive(Default)]
struct StateChange<'a> {
    versions: Vec<&'a [u8]>,
    removed: bool,
}

const STATE_VERSIONS: usize = 2;

pub(super) struct Staged<'a> {
    /// One for each memory that was remembered, in order.
    pub ids: Vec<MemoryId>,
    pub schema: Arc<Schema>,
    counters: Counters,
    rewrites: BTreeMap<MemoryId, Box<Rewrite<'a>>>,
    standings: BTreeMap<MemoryId, Standing>,
    forgotten: BTreeSet<MemoryId>,
    /// Those of the forgotten that a caller asked to forget, and those of them that have dreams.
    to_erase: BTreeSet<MemoryId>,
    with_dreams: BTreeSet<MemoryId>,
    /// The sources of a new dream that have been removed since it was drawn.
    lost_sources: BTreeSet<MemoryId>,
    /// How many new memories the budget has no room for.
    turned_away: u64,
    new_keys: HashMap<&'a str, MemoryId>,
    states: BTreeMap<&'a str, StateChange<'a>>,
    steps: Vec<(&'a Step, Option<End>)>,
    ends_stored_episode: bool,
    /// Whether the states may keep whatever share of the budget they have.
    pub restores_budget: bool,
    /// Whether its settings may remove things at once.
    pub forces_settings: bool,
    rows: Option<&'a Rows<'a>>,
    /// At most what the records take, and what they add to the catalog.
    pub record_bytes: u64,
    pub catalog_bytes: u64,
}

impl<'a> Staged<'a> {
    pub fn new(
        contents: &Contents,
        operations: impl Iterator<Item = &'a Operation<'a>>,
        missing: Missing,
        dream_sources: &mut DreamSources,
    ) -> Result<Self> {
        let mut staged = Self {
            ids: Vec::new(),
            schema: contents.catalog.schema.clone(),
            counters: contents.catalog.counters,
            rewrites: BTreeMap::new(),
            standings: BTreeMap::new(),
            forgotten: BTreeSet::new(),
            to_erase: BTreeSet::new(),
            with_dreams: BTreeSet::new(),
            lost_sources: BTreeSet::new(),
            turned_away: 0,
            new_keys: HashMap::new(),
            states: BTreeMap::new(),
            steps: Vec::new(),
            ends_stored_episode: false,
            restores_budget: false,
            forces_settings: false,
            rows: None,
            record_bytes: 0,
            catalog_bytes: 0,
        };
        for operation in operations {
            operation.check(&mut staged.schema)?;
            match staged.stage(contents, operation) {
                Err(Error::UnknownId(_)) if missing == Missing::Skip => {}
                result => result?,
            }
        }
        staged.forget_dreams(contents, dream_sources)?;
        staged.weigh()?;
        Ok(staged)
    }

    /// Whether the memory is part of this commit, and so must not be evicted to make room for it.
    pub fn touches(&self, id: MemoryId) -> bool {
        self.rewrites.contains_key(&id)
            || self.standings.contains_key(&id)
            || self.forgotten.contains(&id)
    }

    /// The new memories that are not pinned, with their ranks and bytes.
    pub fn newcomers(&self, catalog: &Catalog) -> impl Iterator<Item = (MemoryId, (Rank, u64))> {
        let new = self.rewrites.range(MemoryId(catalog.counters.last_id + 1)..);
        new.filter(|(_, rewrite)| !rewrite.standing.pinned).map(|(id, rewrite)| {
            let rank = Rank {
                is_fact: !rewrite.is_dream(),
                score: rewrite.standing.score(self.counters.decay),
            };
            (*id, (rank, (rewrite.record_bytes() + 2 * rewrite.catalog_bytes()) as u64))
        })
    }

    /// The highest rank that it brings, if its memories are all newcomers.
    pub fn ceiling(&self, catalog: &Catalog) -> Option<Rank> {
        let ranks = self.newcomers(catalog).map(|(_, (rank, _))| rank);
        ranks.max().filter(|_| self.newcomers(catalog).count() == self.rewrites.len())
    }

    /// They keep their ids, as if they had been written and forgotten at once.
    pub fn turn_away(&mut self, ids: &[MemoryId]) -> Result<()> {
        for id in ids {
            let is_fact = self.rewrites.remove(id).is_some_and(|rewrite| !rewrite.is_dream());
            self.turned_away += u64::from(is_fact);
        }
        self.weigh()
    }

    /// The bytes of the new versions of states.
    pub fn state_bytes(&self) -> u64 {
        self.states.values().flat_map(|state| &state.versions).map(|new| new.len() as u64).sum()
    }

    /// Whether the states are sure to take less space after it than before.
    pub fn shrinks_states(&self, catalog: &Catalog) -> bool {
        let (mut added, mut dropped) = (0, 0);
        for (name, change) in &self.states {
            for bytes in &change.versions {
                added += StateHead::BYTES_MAX + name.len() + bytes.len();
            }
            let kept = if change.removed { 0 } else { STATE_VERSIONS - change.versions.len() };
            for version in catalog.states.versions(name).iter().skip(kept) {
                dropped += version.bytes as usize;
            }
        }
        added < dropped
    }

    pub fn changes_nothing(&self, catalog: &Catalog) -> bool {
        self.catalog_bytes == 0
            && !self.ends_stored_episode
            && (&self.schema, self.counters) == (&catalog.schema, catalog.counters)
    }

    pub fn vector(&self, id: MemoryId, modality: usize) -> &[f32] {
        self.rewrites[&id].vector(modality)
    }

    fn stage(&mut self, contents: &Contents, operation: &'a Operation<'a>) -> Result<()> {
        let (catalog, settings) = (&contents.catalog, &self.schema.settings);
        let ceiling = Score::new(settings.score_max);
        match operation {
            Operation::Remember { memory, now, id } => {
                self.remember(contents, memory, std::iter::empty(), *now, *id)?
            }
            Operation::RememberRows(rows, now) => {
                self.rows = Some(rows);
                for (details, vectors) in rows.iter() {
                    rows.check_stop()?;
                    self.remember(contents, details, vectors, *now, None)?;
                }
            }
            Operation::Forget(id) if self.forgotten.contains(id) => {}
            Operation::Forget(id) => {
                self.standing(catalog, *id)?;
                self.remove(*id);
                self.to_erase.insert(*id);
            }
            Operation::Displace(id) => self.remove(*id),
            Operation::Reinforce(id) => {
                let (score, standing) = self.standing(catalog, *id)?;
                let score = score.raised(Score::new(settings.reinforcement), ceiling);
                self.set_standing(*id, score, standing.pinned, standing.dreamt);
            }
            Operation::Boost(id) if !catalog.contains(*id) => {
                self.lost_sources.insert(*id);
            }
            Operation::Boost(id) => {
                let (score, standing) = self.standing(catalog, *id)?;
                let score = score.raised(sleep::boost(settings, standing.dreamt), ceiling);
                self.set_standing(*id, score, standing.pinned, standing.dreamt.saturating_add(1));
            }
            Operation::Pin(id, pinned) => {
                let (score, standing) = self.standing(catalog, *id)?;
                self.set_standing(*id, score, *pinned, standing.dreamt);
            }
            Operation::State(name, Some(bytes)) => {
                let versions = &mut self.states.entry(name).or_default().versions;
                versions.insert(0, bytes);
                versions.truncate(STATE_VERSIONS);
            }
            Operation::State(name, None) => {
                self.states.insert(name, StateChange { versions: Vec::new(), removed: true });
            }
            Operation::Step(step) => self.steps.push((step, step.end)),
            Operation::RestoreFirstStep(number) => {
                let is_first = self.counters.next_step == 0 && self.steps.is_empty();
                require!(is_first, "steps cannot be renumbered once there have been any");
                (self.counters.first_step, self.counters.next_step) = (*number, *number);
            }
            Operation::EndEpisode => match self.steps.last_mut() {
                Some((_, end)) => *end = end.or(Some(End::Truncated)),
                None => self.ends_stored_episode = open_step(catalog).is_some(),
            },
            Operation::RestoreHistory { last_id, sleeps, evicted } => {
                self.counters.last_id = self.counters.last_id.max(last_id.0);
                self.counters.sleeps = self.counters.sleeps.max(*sleeps);
                self.counters.evicted = self.counters.evicted.max(*evicted);
            }
            Operation::RestoreStanding { id, score, dreamt } => {
                let (present, standing) = self.standing(catalog, *id)?;
                self.set_standing(*id, score.unwrap_or(present), standing.pinned, *dreamt);
            }
            Operation::Touch(id) if self.rewrites.contains_key(id) => {}
            Operation::Touch(id) => {
                if let Ok((_, standing)) = self.standing(catalog, *id) {
                    let mut rewrite = Rewrite::stored(contents, *id)?;
                    rewrite.standing = self.standings.remove(id).unwrap_or(standing);
                    self.rewrites.insert(*id, rewrite);
                }
            }
            Operation::RestoreSlept => self.counters.slept_at = self.counters.revision + 1,
            Operation::RestoreBudget => self.restores_budget = true,
            Operation::Configure { force, .. } => self.forces_settings = *force,
            Operation::Define(_) => {}
        }
        Ok(())
    }

    fn remove(&mut self, id: MemoryId) {
        self.rewrites.remove(&id);
        self.standings.remove(&id);
        self.forgotten.insert(id);
    }

    /// Removes the dreams, stored or new, that were made from what is forgotten on request.
    fn forget_dreams(&mut self, contents: &Contents, known: &mut DreamSources) -> Result<()> {
        if self.to_erase.is_empty() && self.lost_sources.is_empty() {
            return Ok(());
        }
        for (source, dream) in known.dreams_of(&self.to_erase, contents)? {
            self.with_dreams.insert(source);
            self.remove(dream);
        }
        let is_gone =
            |source| self.to_erase.contains(&source) || self.lost_sources.contains(&source);
        let new = self.rewrites.iter().filter(|(_, rewrite)| rewrite.dream_sources().any(is_gone));
        for dream in new.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.remove(dream);
        }
        Ok(())
    }

    fn standing(&self, catalog: &Catalog, id: MemoryId) -> Result<(Score, Standing)> {
        let standing = match (self.rewrites.get(&id), self.standings.get(&id)) {
            _ if self.forgotten.contains(&id) => return Err(Error::UnknownId(id)),
            (Some(rewrite), _) => rewrite.standing,
            (None, Some(standing)) => *standing,
            (None, None) => catalog.row(id)?.standing,
        };
        Ok((standing.score(self.counters.decay), standing))
    }

    fn set_standing(&mut self, id: MemoryId, score: Score, pinned: bool, dreamt: u8) {
        let standing = Standing::new(score, pinned, dreamt, self.counters.decay);
        match self.rewrites.get_mut(&id) {
            Some(rewrite) => rewrite.standing = standing,
            None => drop(self.standings.insert(id, standing)),
        }
    }

    fn find(&self, contents: &Contents, key: &str) -> Result<Option<MemoryId>> {
        let id = self.new_keys.get(key).map_or_else(|| contents.find(key), |id| Ok(Some(*id)))?;
        Ok(id.filter(|id| !self.forgotten.contains(id)))
    }

    fn remember(
        &mut self,
        contents: &Contents,
        memory: &'a Memory,
        borrowed: impl Iterator<Item = (&'a str, &'a [f32])>,
        now: Time,
        given: Option<MemoryId>,
    ) -> Result<()> {
        let key = memory.key.as_deref();
        let known = key.map_or(Ok(None), |key| self.find(contents, key))?;
        let (id, mut rewrite) = if let Some(id) = known {
            require!(
                given.is_none(),
                "key {:?} belongs to memory {id} already",
                key.unwrap_or_default()
            );
            let mut rewrite =
                self.rewrites.remove(&id).map_or_else(|| Rewrite::stored(contents, id), Ok)?;
            rewrite.standing = self.standings.remove(&id).unwrap_or(rewrite.standing);
            (id, rewrite)
        } else {
            let last = self.counters.last_id;
            let id = given.unwrap_or(MemoryId(last + 1));
            require!(
                id.0 > last,
                "memory {id} cannot be restored: ids up to {last} have been used"
            );
            self.counters.last_id = id.0;
            self.new_keys.extend(key.map(|key| (key, id)));
            let score = Score::new(self.schema.settings.score_initial);
            (id, Rewrite::blank(now, Standing::new(score, false, 0, self.counters.decay)))
        };
        rewrite.overlay(memory, borrowed, &self.schema, self.counters.decay)?;
        self.rewrites.insert(id, rewrite);
        self.ids.push(id);
        Ok(())
    }

    fn weigh(&mut self) -> Result<()> {
        let states = self
            .states
            .iter()
            .flat_map(|(name, state)| state.versions.iter().map(|bytes| name.len() + bytes.len()));
        let records = self.rewrites.values().map(|rewrite| rewrite.record_bytes()).sum::<usize>()
            + self.steps.iter().map(|(step, _)| record::step_bytes(step)).sum::<usize>()
            + states.map(|bytes| StateHead::BYTES_MAX + bytes).sum::<usize>();
        let entries = self.rewrites.values().map(|rewrite| rewrite.catalog_bytes()).sum::<usize>()
            + 32 * (self.steps.len() + self.standings.len() + self.forgotten.len())
            + 512 * self.states.len();
        (self.record_bytes, self.catalog_bytes) = (records as u64, entries as u64);
        limits::check(
            "a transaction's catalog size in bytes",
            entries,
            limits::TRANSACTION_CATALOG_BYTES_MAX,
        )
    }
}

/// The last stored step, if its episode has not ended.
fn open_step(catalog: &Catalog) -> Option<(u64, StepEntry)> {
    let number = catalog.counters.next_step.checked_sub(1)?;
    catalog.steps.get(number).filter(|step| step.end.is_none()).map(|step| (number, *step))
}
