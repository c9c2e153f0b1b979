//! Staging new memories and updates, and keeping keys unique meanwhile.

use std::collections::BTreeSet;

use super::edit::{Depth, StagedEdit};
use super::rewrite::StagedRecord;
use super::{OnMissing, Staged};
use crate::catalog::{Catalog, Keys};
use crate::contents::Contents;
use crate::error::{if_sound, require};
use crate::model::{Score, Standing};
use crate::set_aside::Record;
use crate::{Attribute, Change, Error, Memory, MemoryId, Result, Target, Time, limits};

/// Vectors with the names of their modalities.
type Vectors<'a, 'i> = &'i mut dyn Iterator<Item = (&'a str, &'a [f32])>;

impl<'a> Staged<'a> {
    /// Adds a memory, or updates the one that has its key. `borrowed` are more vectors of the
    /// memory, which lie in the matrices of a bulk load.
    pub(super) fn remember(
        &mut self,
        contents: &Contents,
        memory: &'a Memory,
        borrowed: Vectors<'a, '_>,
        now: Time,
    ) -> Result<()> {
        let key = memory.key.as_deref();
        let mut borrowed = borrowed.peekable();
        let Some(id) = key.map_or(Ok(None), |key| self.find(contents, key))? else {
            if let Some(key) = key
                && borrowed.peek().is_none()
                && memory.is_only_standing()
            {
                let problem = format!(
                    "no memory has the key {key:?}, and a new one needs more than a key, a score and a pin"
                );
                return Err(Error::Invalid(problem));
            }
            let id = MemoryId(self.counters.last_id + 1);
            return self.add(id, memory, &mut borrowed, now, contents);
        };
        // Writing a damaged memory again is how it is mended.
        let is_damaged = contents.catalog.row(id).is_ok_and(|row| {
            contents.set_aside.contains(Record::Memory { id, revision: row.revision })
        });
        let depth = if is_damaged || borrowed.peek().is_some() {
            Depth::Record
        } else {
            Depth::of_overlay(memory, true)
        };
        self.alter(contents, id, depth, memory, &mut borrowed, &|stored| {
            stored.overlay(memory);
            stored.check_limits()
        })?;
        if memory.score.is_none() {
            self.reinforce(&contents.catalog, id, 1)?;
        }
        self.committed.remembered.push(id);
        Ok(())
    }

    /// Adds a memory under the id that it had in another store.
    pub(super) fn remember_as(
        &mut self,
        contents: &Contents,
        id: MemoryId,
        memory: &'a Memory,
        now: Time,
    ) -> Result<()> {
        let last = self.counters.last_id;
        require!(id.0 > last, "memory {id} cannot be restored: ids up to {last} have been used");
        self.require_free_key(contents, id, memory)?;
        self.add(id, memory, &mut std::iter::empty(), now, contents)
    }

    /// Replaces all parts of a memory with those of a later version.
    pub(super) fn replace(
        &mut self,
        contents: &Contents,
        id: MemoryId,
        memory: &'a Memory,
        now: Time,
    ) -> Result<()> {
        self.standing(&contents.catalog, id)?;
        self.require_free_key(contents, id, memory)?;
        self.give_up_key(contents, id)?;
        self.edits.remove(&id);
        self.standings.remove(&id);
        self.add(id, memory, &mut std::iter::empty(), now, contents)
    }

    pub(super) fn update(
        &mut self,
        contents: &Contents,
        target: &Target,
        change: &'a Change,
    ) -> Result<()> {
        let mut ids = match target {
            Target::Ids(ids) => ids.clone(),
            Target::Key(key) => {
                vec![self.find(contents, key)?.ok_or_else(|| Error::UnknownKey(key.clone()))?]
            }
            Target::Filter(filter) => self.select(contents, filter)?,
        };
        // An id that is given twice must not be moved twice.
        ids.sort_unstable();
        ids.dedup();
        if self.on_missing == OnMissing::Skip {
            ids.retain(|id| self.standing(&contents.catalog, *id).is_ok());
        }
        // Each memory gets its own copy of what is set, so this is checked before any is made.
        let bytes = change.bytes().saturating_mul(ids.len());
        let limit = limits::UPDATE_BYTES_MAX;
        limits::check("an update's size in bytes, over all its memories", bytes, limit)?;
        if change.transform.is_some() {
            self.require_one_frame(&contents.catalog, &ids)?;
        }
        let depth = Depth::of(change);
        let changes_key = change.set.key.is_some() || change.unset.contains(&Attribute::Key);
        for id in ids {
            if changes_key {
                self.require_free_key(contents, id, &change.set)?;
                self.give_up_key(contents, id)?;
                if let Some(key) = &change.set.key {
                    self.new_keys.insert(key, id);
                }
            }
            let apply = |stored: &mut Memory| change.apply(stored);
            self.alter(contents, id, depth, &change.set, &mut std::iter::empty(), &apply)?;
            self.committed.updated += 1;
        }
        Ok(())
    }

    /// Makes a stored memory count as updated.
    pub(super) fn touch(&mut self, catalog: &Catalog, id: MemoryId) {
        if !self.rewrites.contains_key(&id) && self.standing(catalog, id).is_ok() {
            self.edits.entry(id).or_insert_with(|| StagedEdit::new(catalog, id).into());
        }
    }

    fn add(
        &mut self,
        id: MemoryId,
        memory: &'a Memory,
        borrowed: Vectors<'a, '_>,
        now: Time,
        contents: &Contents,
    ) -> Result<()> {
        self.note_field_names(&contents.catalog, memory.fields.iter().map(|(name, _)| name))?;
        let score = Score::new(memory.score.unwrap_or(self.schema.settings().score_initial));
        let standing = Standing::new(score, memory.pinned.unwrap_or(false), 0, self.counters.decay);
        let mut rewrite = StagedRecord::new(memory, memory.time.unwrap_or(now), standing);
        rewrite.had_record = id.0 <= contents.catalog.counters.last_id;
        rewrite.set_vectors(memory.vectors_with(borrowed), &self.schema)?;
        self.counters.last_id = self.counters.last_id.max(id.0);
        if let Some(key) = &memory.key {
            self.new_keys.insert(key, id);
        }
        self.rewrites.insert(id, rewrite);
        self.note_change(id);
        self.committed.remembered.push(id);
        Ok(())
    }

    /// Changes one memory down to `depth`, as an edit if that is enough and otherwise as a new
    /// record. `apply` makes the change to all parts but the vectors, score and pin, which are
    /// taken from `set`.
    pub(super) fn alter(
        &mut self,
        contents: &Contents,
        id: MemoryId,
        depth: Depth,
        set: &'a Memory,
        borrowed: Vectors<'a, '_>,
        apply: &dyn Fn(&mut Memory) -> Result<()>,
    ) -> Result<()> {
        let catalog = &contents.catalog;
        let (score, standing) = self.standing(catalog, id)?;
        self.note_field_names(catalog, set.fields.iter().map(|(name, _)| name))?;
        self.note_change(id);
        if !self.rewrites.contains_key(&id) {
            let edit = self.edits.entry(id).or_insert_with(|| StagedEdit::new(catalog, id).into());
            edit.deepen(contents, id, depth)?;
            if depth < Depth::Record && !edit.has_lost_head {
                apply(&mut edit.memory)?;
            } else if let Some(edit) = self.edits.remove(&id) {
                self.standings.remove(&id);
                self.rewrites.insert(id, StagedRecord::stored(contents, id, *edit, standing)?);
            }
        }
        if let Some(rewrite) = self.rewrites.get_mut(&id) {
            apply(rewrite.memory_mut())?;
            rewrite.time = set.time.unwrap_or(rewrite.time);
            rewrite.set_vectors(set.vectors_with(borrowed), &self.schema)?;
        }
        if set.score.is_some() || set.pinned.is_some() {
            let score = set.score.map_or(score, Score::new);
            let pinned = set.pinned.unwrap_or(standing.pinned);
            self.set_standing(id, score, pinned, standing.dreamt);
        }
        Ok(())
    }

    /// The memory as it is staged, if staging holds its parts down to `depth`.
    pub(super) fn staged_parts(&self, id: MemoryId, depth: Depth) -> Option<&Memory> {
        let edit = self.edits.get(&id).filter(|edit| edit.depth >= depth).map(|edit| &edit.memory);
        edit.or_else(|| Some(self.rewrites.get(&id)?.memory()))
    }

    /// The memory that has a key, after the commands so far.
    fn find(&self, contents: &Contents, key: &str) -> Result<Option<MemoryId>> {
        if let Some(id) = self.new_keys.get(key) {
            return Ok(Some(*id).filter(|id| !self.forgotten.contains(id)));
        }
        let has_gone = |id: &MemoryId| self.forgotten.contains(id) || self.rekeyed.contains(id);
        Ok(contents.find(key)?.filter(|id| !has_gone(id)))
    }

    fn require_free_key(&self, contents: &Contents, id: MemoryId, memory: &Memory) -> Result<()> {
        let Some(key) = &memory.key else { return Ok(()) };
        let owner = self.find(contents, key)?.unwrap_or(id);
        require!(owner == id, "key {key:?} belongs to memory {owner} already");
        Ok(())
    }

    /// Frees the key that a memory has, stored or staged.
    fn give_up_key(&mut self, contents: &Contents, id: MemoryId) -> Result<()> {
        if let Some(key) = self.staged_parts(id, Depth::Head).and_then(|memory| memory.key.clone())
        {
            self.new_keys.remove(key.as_str());
        }
        let is_keyed = contents.catalog.row(id).is_ok_and(|row| row.labels.keyed);
        if is_keyed && self.rekeyed.insert(id) {
            let key = if_sound(contents.head(id))?.and_then(|head| head.memory.key);
            self.old_keys.extend(key.map(|key| (Keys::hash(&key), id)));
        }
        Ok(())
    }

    /// Counts the names of fields that are new to the store, and refuses too many.
    pub(super) fn note_field_names(
        &mut self,
        catalog: &Catalog,
        names: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        self.new_field_names.extend(names.filter(|name| !catalog.vocabulary.knows(name)));
        let count = catalog.vocabulary.names().len() + self.new_field_names.len();
        limits::check("the number of field names in a store", count, limits::FIELD_NAMES_MAX)
    }

    /// Refuses to transform poses that lie in different frames.
    fn require_one_frame(&self, catalog: &Catalog, ids: &[MemoryId]) -> Result<()> {
        let mut frames = BTreeSet::new();
        for &id in ids {
            let has_pose = self.staged_parts(id, Depth::Pose).map_or_else(
                || catalog.place(id).is_some() || catalog.orientation(id).is_some(),
                |memory| memory.place.is_some() || memory.orientation.is_some(),
            );
            let frame = match self.staged_parts(id, Depth::Row) {
                Some(memory) => &memory.frame,
                None => &catalog.row(id)?.labels.frame,
            };
            if has_pose {
                frames.insert(frame.as_deref().unwrap_or_default());
            }
        }
        if frames.len() > 1 {
            return Err(Error::AmbiguousFrame {
                frames: frames.into_iter().map(String::from).collect(),
            });
        }
        Ok(())
    }
}
