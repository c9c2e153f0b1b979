//! Finding the dreams that were made from a memory, so that they can be removed with it.
//!
//! Only a dream's record on disk names its sources. The first forget reads all those records into
//! this cache, and later ones read only the new dreams.

use std::collections::BTreeSet;

use crate::catalog::Catalog;
use crate::contents::Contents;
use crate::{Error, MemoryId, Result};

#[derive(Default)]
pub(crate) struct DreamSources {
    is_filled: bool,
    /// Pairs of a source and a dream. The dream may have been removed since.
    pairs: BTreeSet<(MemoryId, MemoryId)>,
    /// The dreams whose records are still to be read.
    unread: Vec<MemoryId>,
    /// How many dreams have been written since the cache was filled.
    written: usize,
}

impl DreamSources {
    /// Takes note of the memories that were written or forgotten on the way to `catalog`.
    pub fn follow(&mut self, touched: impl Iterator<Item = MemoryId>, catalog: &Catalog) {
        if !self.is_filled {
            return;
        }
        for id in touched.filter(|id| catalog.rows.get(id.0).is_some_and(|row| row.labels.dream)) {
            self.unread.push(id);
            self.written += 1;
        }
        // Most of the cached pairs are probably of removed dreams by now, so start again.
        if self.written > catalog.dreams {
            *self = Self::default();
        }
    }

    /// Pairs of a source and a stored dream that was made from it.
    pub fn dreams_of(
        &mut self,
        sources: &BTreeSet<MemoryId>,
        contents: &Contents,
    ) -> Result<Vec<(MemoryId, MemoryId)>> {
        let catalog = &contents.catalog;
        if sources.is_empty() || catalog.dreams == 0 {
            return Ok(Vec::new());
        }
        if !self.is_filled {
            self.is_filled = true;
            let dreams = catalog.memories().filter(|(_, row)| row.labels.dream);
            self.unread = dreams.map(|(id, _)| id).collect();
        }
        while let Some(&dream) = self.unread.last() {
            match contents.head(dream) {
                Ok(head) => {
                    self.pairs.extend(head.memory.dream_sources().map(|source| (source, dream)))
                }
                // A damaged dream must not keep anything from being forgotten.
                Err(Error::UnknownId(_) | Error::Damaged { .. }) => {}
                Err(error) => return Err(error),
            }
            self.unread.pop();
        }
        let pairs_of =
            |&source| self.pairs.range((source, MemoryId(0))..(source, MemoryId(u64::MAX)));
        let pairs = sources.iter().flat_map(pairs_of).copied();
        Ok(pairs.filter(|(_, dream)| catalog.contains(*dream)).collect())
    }
}
