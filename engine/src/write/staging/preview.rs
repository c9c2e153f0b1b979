//! The catalog as it would be after all that is staged so far, which an update's filter must see.
//!
//! It is made for the first such update. Each later one adds only the memories that have changed
//! since, so that a long transaction takes linear time.

use std::collections::BTreeSet;

use super::Staged;
use super::edit::Depth;
use crate::catalog::{Catalog, Keys};
use crate::contents::Contents;
use crate::format::{self, Counters, Delta, Extent, LOG_FILE};
use crate::select::{Heads, Selection};
use crate::{Error, Filter, MemoryId, OnDisk, Result};

/// A preview's records need no real places, since their heads are read from what is staged.
const NOWHERE: Extent = Extent { file: LOG_FILE, bytes: u32::MAX, offset: 0 };

pub(super) struct Preview {
    catalog: Catalog,
    /// The memories that have been staged since `catalog` was brought up to date.
    changed: BTreeSet<MemoryId>,
}

impl Staged<'_> {
    /// Must be called for each memory whose staged form changes.
    pub(super) fn note_change(&mut self, id: MemoryId) {
        if let Some(preview) = &mut self.preview {
            preview.changed.insert(id);
        }
    }

    /// The memories that pass a filter once all that is staged so far has taken effect.
    pub(super) fn select(&mut self, contents: &Contents, filter: &Filter) -> Result<Vec<MemoryId>> {
        let Preview { mut catalog, changed } = self.preview.take().unwrap_or_else(|| {
            let ids = self.rewrites.keys().chain(self.edits.keys()).chain(self.standings.keys());
            let changed = ids.chain(&self.forgotten).copied().collect();
            Preview { catalog: contents.catalog.clone(), changed }
        });
        let delta = self.preview_delta(&catalog, changed)?;
        catalog.apply(&delta, u64::MAX).map_err(|fault| Error::Invalid(fault.into()))?;
        let ids = Selection::new(&catalog, &StagedHeads { staged: self, contents }, filter)?.ids();
        self.preview = Some(Preview { catalog, changed: BTreeSet::new() });
        ids
    }

    fn preview_delta(&self, catalog: &Catalog, changed: BTreeSet<MemoryId>) -> Result<Delta> {
        let last_id = self.counters.last_id;
        let mut delta = Delta::after(Counters { last_id, ..catalog.counters });
        delta.schema =
            (self.schema != catalog.schema).then(|| format::schema::encode(&self.schema));
        for id in changed {
            if self.forgotten.contains(&id) && catalog.contains(id) {
                delta.forgotten.push(id);
            }
            if let Some(rewrite) = self.rewrites.get(&id) {
                rewrite.add_to(&mut delta, id, NOWHERE);
            }
            if let Some(edit) = self.edits.get(&id) {
                edit.write(id, None, catalog, &mut delta, &mut |_| Ok(NOWHERE))?;
            }
            delta.standings.extend(self.standings.get(&id).map(|standing| (id, *standing)));
            // The hash of a key that was given up may stay, since a filter checks the key itself.
            let key = self.staged_parts(id, Depth::Head).and_then(|memory| memory.key.as_deref());
            let is_new = |hash: &u64| catalog.keys.candidates(*hash).all(|known| known != id);
            delta.keys.extend(key.map(Keys::hash).filter(is_new).map(|hash| (hash, id)));
        }
        Ok(delta)
    }
}

/// Gives a filter the keys, notes and sources as they are staged.
struct StagedHeads<'s, 'a> {
    staged: &'s Staged<'a>,
    contents: &'s Contents,
}

impl Heads for StagedHeads<'_, '_> {
    fn read(&self, id: MemoryId) -> Result<OnDisk> {
        let staged = self.staged.staged_parts(id, Depth::Head);
        staged.map_or_else(|| self.contents.read(id), |memory| Ok(memory.into()))
    }
}
