//! Staging: working out in RAM what a series of commands comes to, before anything is written.
//!
//! Each command sees the effect of those before it, and only the net effect is kept. If a
//! transaction remembers a memory, tags it and pins it, that makes one record. If it also forgets
//! that memory, it makes none. A command that fails leaves the store untouched, because staging
//! only reads it.
//!
//! A memory that the commit touches is staged in the cheapest form that holds its change:
//!
//! | Form | For | What is written |
//! | --- | --- | --- |
//! | [`Standing`] | A new score or pin | An entry in the delta |
//! | [`StagedEdit`] | A new pose, tag, field, key or note | Entries in the delta, and for a key, note or source a head |
//! | [`StagedRecord`] | A new memory, or new vectors or a new payload | A whole record |
//! | Forgotten | A removal | Its id in the delta |
//!
//! A whole record includes the first two forms, so a memory that has one has neither of them. A
//! forgotten memory has none of the three.
//!
//! Making room can move records and evict other memories after staging. So [`Staged::write`] builds
//! the delta only at the end, from the catalog as it is then.

mod dispatch;
mod edit;
mod forgetting;
mod memories;
mod merging;
mod preview;
mod records;
mod rewrite;
mod scores;
mod size;
mod states;
mod steps;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use edit::StagedEdit;
use merging::NewVectors;
use preview::Preview;
use rewrite::StagedRecord;
use size::StagedSize;
use states::StagedStates;

use super::{Command, DreamSources, PendingLayout};
use crate::catalog::Catalog;
use crate::format::Counters;
use crate::model::{NumberedSchema, Standing};
use crate::view::View;
use crate::{Committed, End, Error, MemoryId, Result, Rows, Step};

/// What to do about an operation on a memory that is not there.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum OnMissing {
    #[default]
    Refuse,
    /// For operations that were queued, whose callers could not know that the memory would be gone.
    Skip,
}

/// If a commit edits more memories than this, a budget may evict them like any others.
const SPARED_EDITS_MAX: usize = 16;

/// The net effect of a commit's commands.
#[derive(Default)]
pub(super) struct Staged<'a> {
    pub committed: Committed,
    /// The modalities and settings after the commit.
    pub schema: Arc<NumberedSchema>,
    on_missing: OnMissing,
    counters: Counters,
    rewrites: BTreeMap<MemoryId, Box<StagedRecord<'a>>>,
    edits: BTreeMap<MemoryId, Box<StagedEdit>>,
    standings: BTreeMap<MemoryId, Standing>,
    forgotten: BTreeSet<MemoryId>,
    /// The forgotten memories that a caller asked to forget. Their bytes must leave the disk.
    to_erase: BTreeSet<MemoryId>,
    /// Those of `to_erase` that have dreams.
    with_dreams: BTreeSet<MemoryId>,
    /// The sources of a new dream that have been removed since it was drawn.
    lost_sources: BTreeSet<MemoryId>,
    /// The keys that the commit gives to memories.
    new_keys: HashMap<&'a str, MemoryId>,
    /// The stored memories that give up their keys.
    rekeyed: BTreeSet<MemoryId>,
    /// The hashes of the keys that are given up.
    old_keys: Vec<(u64, MemoryId)>,
    new_field_names: HashSet<&'a str>,
    pub states: StagedStates<'a>,
    steps: Vec<(&'a Step, Option<End>)>,
    /// The stored steps that become the ends of their episodes.
    ended_steps: Vec<u64>,
    step_layout: PendingLayout,
    changes_modalities: bool,
    preview: Option<Preview>,
    new_vectors: NewVectors,
    /// Whether the states may keep whatever share of the budget they have.
    pub restores_budget: bool,
    /// Whether the new settings may remove things at once.
    pub forces_settings: bool,
    /// The matrices of a bulk load, whose caller may ask to stop it.
    rows: Option<&'a Rows<'a>>,
    pub size: StagedSize,
}

impl<'a> Staged<'a> {
    /// Stages the commands on top of `view`. It needs indexes only if a command
    /// [searches](Command::searches).
    pub fn new(
        view: &View,
        commands: &mut dyn Iterator<Item = &'a Command<'a>>,
        on_missing: OnMissing,
        dream_sources: &mut DreamSources,
    ) -> Result<Self> {
        let contents = &view.contents;
        let schema = contents.catalog.schema.clone();
        let counters = contents.catalog.counters;
        let mut staged = Self { schema, counters, on_missing, ..Self::default() };
        for command in commands {
            command.check(&mut staged.schema)?;
            match staged.stage(view, command) {
                Err(Error::UnknownId(_) | Error::UnknownKey(_))
                    if on_missing == OnMissing::Skip => {}
                result => result?,
            }
        }
        staged.forget_dreams(contents, dream_sources)?;
        staged.drop_modalities(&contents.catalog)?;
        staged.estimate_size(&contents.catalog)?;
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

    /// Whether the commit needs room only for new dreams that are not pinned. No fact is evicted
    /// for those.
    pub fn brings_only_dreams(&self, catalog: &Catalog) -> bool {
        let is_new_dream = |rewrite: &StagedRecord<'_>| {
            rewrite.is_dream() && !rewrite.had_record && !rewrite.standing.pinned
        };
        let has_nothing_else = self.edits.is_empty()
            && self.states.is_empty()
            && self.steps.is_empty()
            && self.schema.settings().bytes_max == catalog.schema.settings().bytes_max;
        has_nothing_else
            && !self.rewrites.is_empty()
            && self.rewrites.values().all(|rewrite| is_new_dream(rewrite))
    }

    /// Leaves the new dreams out. Their ids stay used, as if they had been forgotten at once.
    pub fn drop_new_dreams(&mut self, catalog: &Catalog) -> Result<()> {
        self.rewrites.clear();
        self.estimate_size(catalog)
    }

    /// Gives up the edits of the memories that have been evicted since staging.
    pub fn drop_evicted_edits(&mut self, catalog: &Catalog) -> Result<()> {
        self.edits.retain(|id, _| catalog.contains(*id));
        self.estimate_size(catalog)
    }

    pub fn changes_nothing(&self, catalog: &Catalog) -> bool {
        self.size.catalog_bytes + self.size.edit_bytes == 0
            && self.ended_steps.is_empty()
            && (&self.schema, self.counters) == (&catalog.schema, catalog.counters)
    }

    /// A vector of a memory that gets a new record, so that the index need not read it back.
    pub fn vector(&self, id: MemoryId, modality: usize) -> &[f32] {
        self.rewrites[&id].vector(modality)
    }
}

/// What a commit of the commands would report, if it found room.
pub(crate) fn dry_run(view: &Arc<View>, commands: &[Command<'_>]) -> Result<Committed> {
    let view = if commands.iter().any(Command::searches) { view.indexed()? } else { view.clone() };
    let staged =
        Staged::new(&view, &mut commands.iter(), OnMissing::Refuse, &mut DreamSources::default())?;
    Ok(staged.committed)
}
