//! The memories that a plan of merges or evictions has not taken yet.

use std::collections::HashSet;

use crate::catalog::Partition;
use crate::contents::Contents;
use crate::index::Index;
use crate::indexing::Indexes;
use crate::{MemoryId, Result};

/// One commit's memories, with a private copy of the indexes from which the taken ones are removed.
pub(super) struct Remaining<'a> {
    pub contents: &'a Contents,
    indexes: Indexes,
    taken: HashSet<MemoryId>,
}

impl<'a> Remaining<'a> {
    /// Indexes that are not in RAM are loaded, for as long as this lives.
    pub fn new(contents: &'a Contents, indexes: &Indexes) -> Result<Self> {
        Ok(Self { contents, indexes: indexes.loaded(contents)?, taken: HashSet::new() })
    }

    pub fn is_taken(&self, id: MemoryId) -> bool {
        self.taken.contains(&id)
    }

    pub fn take(&mut self, id: MemoryId) {
        if self.taken.insert(id) {
            self.indexes.remove(&self.contents.catalog, id);
        }
    }

    /// The index of a modality's facts.
    pub fn index(&self, modality: usize) -> Option<&Index> {
        self.indexes.get(Partition::new(modality, false))
    }
}
