//! Staging the removal of memories, and of the dreams that must go with them.

use super::Staged;
use crate::catalog::Catalog;
use crate::contents::Contents;
use crate::error::require;
use crate::write::DreamSources;
use crate::{MemoryId, Result};

impl Staged<'_> {
    /// Removes a memory on request, which also has it [erased](crate::write::erasing).
    pub(super) fn forget(&mut self, catalog: &Catalog, id: MemoryId) -> Result<()> {
        if !self.forgotten.contains(&id) {
            // This fails if there is no such memory.
            self.standing(catalog, id)?;
            self.remove(id);
            self.to_erase.insert(id);
        }
        Ok(())
    }

    /// The modalities that this commit drops.
    pub fn newly_dropped(&self, catalog: &Catalog) -> u64 {
        self.schema.dropped & !catalog.schema.dropped
    }

    /// Removes the dreams that dropping modalities leaves without a vector. Facts stay.
    pub(super) fn drop_modalities(&mut self, catalog: &Catalog) -> Result<()> {
        let writes_memories = !self.rewrites.is_empty() || !self.edits.is_empty();
        require!(
            !(self.changes_modalities && writes_memories),
            "a transaction that renames or drops a modality cannot also write or update memories"
        );
        let dropped = self.newly_dropped(catalog);
        if dropped == 0 {
            return Ok(());
        }
        for (id, row) in catalog.memories() {
            if row.labels.dream && row.labels.modalities & !dropped == 0 {
                self.remove(id);
            }
        }
        Ok(())
    }

    pub(super) fn remove(&mut self, id: MemoryId) {
        self.rewrites.remove(&id);
        self.edits.remove(&id);
        self.standings.remove(&id);
        self.forgotten.insert(id);
        self.note_change(id);
    }

    /// Removes the dreams, stored or new, that were made from what is forgotten on request.
    pub(super) fn forget_dreams(
        &mut self,
        contents: &Contents,
        known: &mut DreamSources,
    ) -> Result<()> {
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
}
