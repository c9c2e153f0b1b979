//! Working out what a series of operations comes to, each seeing those before it. Nothing is
//! written until all of them have passed.

mod edit;
mod memories;
mod merging;
mod preview;
mod records;
mod rewrite;
mod steps;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use edit::{Depth, Edit};
use merging::NewVectors;
use preview::Preview;
use rewrite::Rewrite;

use super::erasing::DreamSources;
use super::{Command, PendingLayout};
use crate::catalog::Catalog;
use crate::catalog::checkpoint::{EDIT_BYTES, STEP_BYTES_MAX};
use crate::contents::Contents;
use crate::error::require;
use crate::format::record::{self, StateHead};
use crate::format::{Counters, Labels, step};
use crate::model::{NumberedSchema, Score, Standing};
use crate::space::CHECKPOINT_COPIES;
use crate::view::View;
use crate::{
    Committed, End, Error, MemoryId, Modality, Operation, Result, Rows, Step, limits, sleep,
};

/// What to do about an operation on a memory that is not there.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Missing {
    #[default]
    Refuse,
    /// For operations that were queued, and so could not know.
    Skip,
}

/// A state's newest versions, newest first, and whether any stored ones still count.
#[derive(Default)]
struct StateChange<'a> {
    versions: Vec<Cow<'a, [u8]>>,
    removed: bool,
}

const STATE_VERSIONS: usize = 2;
/// If a commit edits more memories than this, a budget may evict them like any others.
const SPARED_EDITS_MAX: usize = 16;
/// At most what a state, and what a new score or a forgetting, adds to a delta.
const STATE_ENTRY_BYTES: usize = 512;
const SMALL_ENTRY_BYTES: usize = 32;

#[derive(Default)]
pub(super) struct Staged<'a> {
    pub committed: Committed,
    pub schema: Arc<NumberedSchema>,
    missing: Missing,
    counters: Counters,
    rewrites: BTreeMap<MemoryId, Box<Rewrite<'a>>>,
    edits: BTreeMap<MemoryId, Box<Edit>>,
    standings: BTreeMap<MemoryId, Standing>,
    forgotten: BTreeSet<MemoryId>,
    /// Those of the forgotten that a caller asked to forget, and those of them that have dreams.
    to_erase: BTreeSet<MemoryId>,
    with_dreams: BTreeSet<MemoryId>,
    /// The sources of a new dream that have been removed since it was drawn.
    lost_sources: BTreeSet<MemoryId>,
    new_keys: HashMap<&'a str, MemoryId>,
    /// The stored memories that give up their keys, and the hashes of those keys.
    rekeyed: BTreeSet<MemoryId>,
    old_keys: Vec<(u64, MemoryId)>,
    new_field_names: HashSet<&'a str>,
    states: BTreeMap<Cow<'a, str>, StateChange<'a>>,
    steps: Vec<(&'a Step, Option<End>)>,
    /// The stored steps that become the ends of their episodes.
    ended_steps: Vec<u64>,
    step_layout: PendingLayout,
    changes_modalities: bool,
    /// Whether it brings no record, and drops vectors that take more room than it needs.
    pub frees_vectors: bool,
    preview: Option<Preview>,
    new_vectors: NewVectors,
    /// Whether the states may keep whatever share of the budget they have.
    pub restores_budget: bool,
    /// Whether its settings may remove things at once.
    pub forces_settings: bool,
    rows: Option<&'a Rows<'a>>,
    /// At most what the records take, and what they add to the catalog.
    pub record_bytes: u64,
    pub catalog_bytes: u64,
    /// At most what the edits add to the commit's frame. `catalog_bytes` counts only what they add
    /// to a checkpoint, since they mostly replace what is there.
    pub edit_bytes: u64,
}

impl<'a> Staged<'a> {
    /// The view needs its indexes only for memories that are remembered unless known.
    pub fn new(
        view: &View,
        commands: &mut dyn Iterator<Item = &'a Command<'a>>,
        missing: Missing,
        dream_sources: &mut DreamSources,
    ) -> Result<Self> {
        let contents = &view.contents;
        let (schema, counters) = (contents.catalog.schema.clone(), contents.catalog.counters);
        let mut staged = Self { schema, counters, missing, ..Self::default() };
        for command in commands {
            command.check(&mut staged.schema)?;
            match staged.stage(view, command) {
                Err(Error::UnknownId(_) | Error::UnknownKey(_)) if missing == Missing::Skip => {}
                result => result?,
            }
        }
        staged.forget_dreams(contents, dream_sources)?;
        staged.drop_modalities(&contents.catalog)?;
        staged.weigh(&contents.catalog)?;
        Ok(staged)
    }

    /// Whether the memory is part of this commit, and so must not be evicted to make room for it.
    pub fn touches(&self, id: MemoryId) -> bool {
        self.rewrites.contains_key(&id)
            || self.standings.contains_key(&id)
            || self.forgotten.contains(&id)
            // An update of most of a full store could not find room otherwise.
            || self.edits.len() <= SPARED_EDITS_MAX && self.edits.contains_key(&id)
    }

    /// Whether it removes the memory.
    pub fn forgets(&self, id: MemoryId) -> bool {
        self.forgotten.contains(&id)
    }

    /// Whether all that needs room are new dreams that are not pinned. Those displace no fact.
    pub fn brings_only_dreams(&self, catalog: &Catalog) -> bool {
        let is_new_dream = |rewrite: &Rewrite<'_>| {
            rewrite.is_dream() && !rewrite.is_again && !rewrite.standing.pinned
        };
        let has_nothing_else = self.edits.is_empty()
            && self.states.is_empty()
            && self.steps.is_empty()
            && self.schema.settings().bytes_max == catalog.schema.settings().bytes_max;
        has_nothing_else
            && !self.rewrites.is_empty()
            && self.rewrites.values().all(|rewrite| is_new_dream(rewrite))
    }

    /// Leaves the new dreams out. They keep their ids, as if they had been forgotten at once.
    pub fn turn_dreams_away(&mut self, catalog: &Catalog) -> Result<()> {
        self.rewrites.clear();
        self.weigh(catalog)
    }

    /// The room that a memory's edit needs, and so that evicting the memory saves.
    pub fn edit_weight(&self, catalog: &Catalog, id: MemoryId) -> u64 {
        self.edits.get(&id).map_or(0, |edit| {
            edit.record_bytes(&self.schema) as u64
                + CHECKPOINT_COPIES * edit.growth(catalog, id) as u64
        })
    }

    /// Gives up the edits of the memories that have been evicted since staging.
    pub fn follow_eviction(&mut self, catalog: &Catalog) -> Result<()> {
        self.edits.retain(|id, _| catalog.contains(*id));
        self.weigh(catalog)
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
        self.catalog_bytes + self.edit_bytes == 0
            && self.ended_steps.is_empty()
            && (&self.schema, self.counters) == (&catalog.schema, catalog.counters)
    }

    pub fn vector(&self, id: MemoryId, modality: usize) -> &[f32] {
        self.rewrites[&id].vector(modality)
    }

    fn stage(&mut self, view: &View, command: &'a Command<'a>) -> Result<()> {
        let (contents, catalog) = (&view.contents, &view.contents.catalog);
        match command {
            Command::User(Operation::Remember(memory), now) => {
                self.remember(contents, memory, &mut std::iter::empty(), *now)?;
            }
            Command::User(Operation::RememberUnlessKnown(memory), now) => {
                self.remember_unless_known(view, memory, *now)?;
            }
            Command::Merge(merge) => self.merge(contents, merge)?,
            Command::User(operation, _) => self.stage_operation(contents, operation)?,
            Command::RememberRows(rows, now) => {
                self.rows = Some(rows);
                for (details, mut vectors) in rows.iter() {
                    rows.check_stop()?;
                    self.remember(contents, details, &mut vectors, *now)?;
                }
            }
            Command::RememberAs(id, memory, now) => {
                self.remember_as(contents, *id, memory, *now)?
            }
            Command::Replace(id, memory, now) => self.replace(contents, *id, memory, *now)?,
            Command::Displace(id) => self.remove(*id),
            Command::Boost(id) if !catalog.contains(*id) => drop(self.lost_sources.insert(*id)),
            Command::Boost(id) => {
                let ((score, standing), settings) =
                    (self.standing(catalog, *id)?, self.schema.settings());
                let boost = sleep::boost(settings, standing.dreamt);
                let score = score.raised(boost, Score::new(settings.score_max));
                self.set_standing(*id, score, standing.pinned, standing.dreamt.saturating_add(1));
            }
            Command::Touch(id) => self.touch(catalog, *id),
            Command::RestoreFirstStep(number) => {
                let is_first = self.counters.next_step == 0 && self.steps.is_empty();
                require!(is_first, "steps cannot be renumbered once there have been any");
                (self.counters.first_step, self.counters.next_step) = (*number, *number);
            }
            Command::RestoreHistory { last_id, sleeps, evicted } => {
                self.counters.last_id = self.counters.last_id.max(last_id.0);
                self.counters.sleeps = self.counters.sleeps.max(*sleeps);
                self.counters.evicted = self.counters.evicted.max(*evicted);
            }
            Command::RestoreStanding { id, score, dreamt } => {
                let (present, standing) = self.standing(catalog, *id)?;
                self.set_standing(*id, score.unwrap_or(present), standing.pinned, *dreamt);
            }
            Command::RestoreSlept => self.counters.slept_at = self.counters.revision + 1,
            Command::RestoreBudget => self.restores_budget = true,
        }
        Ok(())
    }

    fn stage_operation(&mut self, contents: &Contents, operation: &'a Operation) -> Result<()> {
        let catalog = &contents.catalog;
        match operation {
            Operation::Update { target, change } => self.update(contents, target, change)?,
            Operation::Forget(id) if self.forgotten.contains(id) => {}
            Operation::Forget(id) => {
                self.standing(catalog, *id)?;
                self.remove(*id);
                self.to_erase.insert(*id);
            }
            Operation::Reinforce(id) => self.reinforce(catalog, *id, 1)?,
            Operation::Pin(id) | Operation::Unpin(id) => {
                let (score, standing) = self.standing(catalog, *id)?;
                self.set_standing(
                    *id,
                    score,
                    matches!(operation, Operation::Pin(_)),
                    standing.dreamt,
                );
            }
            Operation::PutState { name, bytes } => {
                let versions = &mut self.states.entry(name.into()).or_default().versions;
                versions.insert(0, bytes.into());
                versions.truncate(STATE_VERSIONS);
            }
            Operation::RemoveState(name) => self.replace_state(name, Vec::new()),
            Operation::PushStep(_)
            | Operation::PushStepOfAnyWidth(_)
            | Operation::EndEpisode
            | Operation::EndEpisodeIn(_)
            | Operation::ClearSteps => self.stage_steps(catalog, operation)?,
            Operation::Configure { force, .. } => self.forces_settings = *force,
            Operation::RenameModality { old, new } => {
                self.changes_modalities = true;
                if let Some(recipe) = self.take_recipe(contents, old)? {
                    let versions = vec![Cow::Owned(recipe); STATE_VERSIONS];
                    self.replace_state(Modality::recipe_state(new), versions);
                }
            }
            Operation::DropModality(name) => {
                self.changes_modalities = true;
                self.remove_recipe(&contents.catalog, name);
            }
            // Checking has changed the schema, and `stage` knows the time for a memory.
            Operation::Define(_) | Operation::Remember(_) | Operation::RememberUnlessKnown(_) => {}
        }
        Ok(())
    }

    fn replace_state(&mut self, name: impl Into<Cow<'a, str>>, versions: Vec<Cow<'a, [u8]>>) {
        self.states.insert(name.into(), StateChange { versions, removed: true });
    }

    fn remove_recipe(&mut self, catalog: &Catalog, modality: &str) {
        let name = Modality::recipe_state(modality);
        if self.states.contains_key(&*name) || !catalog.states.versions(&name).is_empty() {
            self.replace_state(name, Vec::new());
        }
    }

    /// Removes a modality's recipe, and returns its newest sound version.
    fn take_recipe(&mut self, contents: &Contents, modality: &str) -> Result<Option<Vec<u8>>> {
        let name = Modality::recipe_state(modality);
        let recipe = match self.states.get(&*name) {
            Some(staged) => staged.versions.first().map(|bytes| bytes.to_vec()),
            None => contents.sound_state(&name)?,
        };
        self.remove_recipe(&contents.catalog, modality);
        Ok(recipe)
    }

    /// The modalities that this commit drops.
    pub fn newly_dropped(&self, catalog: &Catalog) -> u64 {
        self.schema.dropped & !catalog.schema.dropped
    }

    /// Removes the dreams that dropping modalities leaves without a vector. Facts stay.
    fn drop_modalities(&mut self, catalog: &Catalog) -> Result<()> {
        let writes_memories = !self.rewrites.is_empty() || !self.edits.is_empty();
        require!(
            !(self.changes_modalities && writes_memories),
            "a transaction that renames or drops a modality cannot also write or update memories"
        );
        let dropped = self.newly_dropped(catalog);
        for (id, row) in catalog.memories().take_while(|_| dropped != 0) {
            if row.labels.dream && row.labels.modalities & !dropped == 0 {
                self.remove(id);
            }
        }
        Ok(())
    }

    fn remove(&mut self, id: MemoryId) {
        self.rewrites.remove(&id);
        self.edits.remove(&id);
        self.standings.remove(&id);
        self.forgotten.insert(id);
        self.note_change(id);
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
        let new = self
            .rewrites
            .iter()
            .filter(|(_, rewrite)| rewrite.memory().dream_sources().any(is_gone));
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

    fn reinforce(&mut self, catalog: &Catalog, id: MemoryId, times: usize) -> Result<()> {
        let ((score, standing), settings) = (self.standing(catalog, id)?, self.schema.settings());
        let gain = Score::new(settings.reinforcement * times as f64);
        let score = score.raised(gain, Score::new(settings.score_max));
        self.set_standing(id, score, standing.pinned, standing.dreamt);
        Ok(())
    }

    fn set_standing(&mut self, id: MemoryId, score: Score, pinned: bool, dreamt: u8) {
        let standing = Standing::new(score, pinned, dreamt, self.counters.decay);
        self.note_change(id);
        match self.rewrites.get_mut(&id) {
            Some(rewrite) => rewrite.standing = standing,
            None => drop(self.standings.insert(id, standing)),
        }
    }

    fn weigh(&mut self, catalog: &Catalog) -> Result<()> {
        let (mut records, mut entries, mut edits) = (0, 0, 0);
        for rewrite in self.rewrites.values_mut() {
            rewrite.weigh(&self.schema);
            records += rewrite.record_bytes;
            entries += rewrite.catalog_bytes;
        }
        for (&id, edit) in &self.edits {
            records += edit.record_bytes(&self.schema);
            edits += edit.catalog_bytes();
            entries += edit.growth(catalog, id);
        }
        if self.schema.settings().bytes_max.is_some() {
            entries += self.label_growth(catalog);
        }
        let (dropped, mut freed) = (self.newly_dropped(catalog), 0);
        for (id, row) in catalog.memories().take_while(|_| dropped != 0) {
            if row.labels.modalities & dropped != 0 {
                freed += record::vectors_bytes(&self.schema, row.labels.modalities & dropped);
                edits += (catalog.row_checkpoint_bytes(id, row) + EDIT_BYTES) as usize;
                entries += EDIT_BYTES as usize;
            }
        }
        for (name, state) in &self.states {
            let versions =
                state.versions.iter().map(|bytes| StateHead::BYTES_MAX + name.len() + bytes.len());
            records += versions.sum::<usize>();
        }
        records += self.steps.iter().map(|(step, _)| step::record_bytes(step)).sum::<usize>();
        entries += STEP_BYTES_MAX as usize * self.steps.len()
            + SMALL_ENTRY_BYTES * (self.standings.len() + self.forgotten.len())
            + STATE_ENTRY_BYTES * self.states.len();
        (self.record_bytes, self.catalog_bytes, self.edit_bytes) =
            (records as u64, entries as u64, edits as u64);
        self.frees_vectors = records == 0 && freed as u64 > CHECKPOINT_COPIES * self.catalog_bytes;
        let limit = limits::TRANSACTION_CATALOG_BYTES_MAX;
        limits::check("a transaction's catalog size in bytes", entries + edits, limit)
    }

    /// About what the edits' tags, frames and names of fields add to a checkpoint.
    fn label_growth(&self, catalog: &Catalog) -> usize {
        let (mut old, mut new) = (HashMap::new(), HashMap::new());
        for (id, edit) in self.edits.iter().filter(|(_, edit)| edit.depth >= Depth::Row) {
            let Ok(row) = catalog.row(*id) else { continue };
            let labels = row.labels.with_columns_of(&edit.memory);
            if labels != *row.labels {
                *old.entry(&*row.labels).or_insert(0) += 1;
                *new.entry(labels).or_insert(0) += 1;
            }
        }
        // Each delta of a checkpoint lists the labels that its rows have, once each.
        let deltas = catalog.checkpoint_row_deltas();
        let bytes = |(labels, rows): (&Labels, &usize)| labels.delta_bytes() * deltas.min(*rows);
        let before: usize = old.iter().map(|(labels, rows)| bytes((labels, rows))).sum();
        new.iter().map(bytes).sum::<usize>().saturating_sub(before)
    }
}

/// What a commit of the commands would report, if it found room.
pub(crate) fn dry_run(view: &Arc<View>, commands: &[Command<'_>]) -> Result<Committed> {
    let view = if commands.iter().any(Command::searches) { view.indexed()? } else { view.clone() };
    let staged =
        Staged::new(&view, &mut commands.iter(), Missing::Refuse, &mut DreamSources::default())?;
    Ok(staged.committed)
}
