//! Estimating how much room a staged commit needs, before any of it is encoded.

use std::collections::HashMap;

use super::Staged;
use super::edit::Depth;
use crate::catalog::Catalog;
use crate::catalog::checkpoint::{EDIT_BYTES, STEP_BYTES_MAX};
use crate::format::{Labels, record, step};
use crate::space::{self, CHECKPOINT_COPIES, CommitSize};
use crate::{MemoryId, Result, limits};

/// The most that a state adds to a delta.
const STATE_ENTRY_BYTES: usize = 512;
/// The most that a new score, or the removal of a memory, adds to a delta.
const SMALL_ENTRY_BYTES: usize = 32;

/// Upper bounds on what a commit takes.
#[derive(Clone, Copy, Default)]
pub(in crate::write) struct StagedSize {
    pub record_bytes: u64,
    /// What it adds to a checkpoint. Edits mostly replace entries, so only their growth counts
    /// here.
    pub catalog_bytes: u64,
    /// What the edits add to the commit's frame.
    pub edit_bytes: u64,
    /// Whether it brings no record, and drops vectors that take more room than it needs.
    pub frees_vectors: bool,
}

impl StagedSize {
    pub fn adds_data(self) -> bool {
        self.record_bytes + self.edit_bytes > 0
    }

    /// Whether the commit is written as a new checkpoint rather than as a frame. A budget keeps
    /// room for a checkpoint, whereas a frame that updates most memories would have to evict some.
    pub fn needs_checkpoint(self, budget: Option<u64>) -> bool {
        self.record_bytes == 0 && space::needs_checkpoint(self.edit_bytes, budget)
    }

    /// The room that a budget must find for the commit.
    pub fn under_budget(self, budget: u64) -> CommitSize {
        let frame_bytes = if self.needs_checkpoint(Some(budget)) { 0 } else { self.edit_bytes };
        CommitSize {
            record_bytes: self.record_bytes + frame_bytes,
            catalog_bytes: self.catalog_bytes,
        }
    }
}

impl Staged<'_> {
    /// Sets `self.size`, and refuses a commit that is over the limit.
    pub(super) fn estimate_size(&mut self, catalog: &Catalog) -> Result<()> {
        let (mut records, mut entries, mut edits) = (0, 0, 0);
        for rewrite in self.rewrites.values() {
            records += rewrite.record_bytes(&self.schema);
            entries += rewrite.catalog_bytes();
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
        if dropped != 0 {
            for (id, row) in catalog.memories() {
                if row.labels.modalities & dropped != 0 {
                    freed += record::vectors_bytes(&self.schema, row.labels.modalities & dropped);
                    edits += (catalog.row_checkpoint_bytes(id, row) + EDIT_BYTES) as usize;
                    entries += EDIT_BYTES as usize;
                }
            }
        }
        records += self.states.record_bytes();
        records += self.steps.iter().map(|(step, _)| step::record_bytes(step)).sum::<usize>();
        entries += STEP_BYTES_MAX as usize * self.steps.len()
            + SMALL_ENTRY_BYTES * (self.standings.len() + self.forgotten.len())
            + STATE_ENTRY_BYTES * self.states.len();
        self.size = StagedSize {
            record_bytes: records as u64,
            catalog_bytes: entries as u64,
            edit_bytes: edits as u64,
            frees_vectors: records == 0 && freed as u64 > CHECKPOINT_COPIES * entries as u64,
        };
        let limit = limits::TRANSACTION_CATALOG_BYTES_MAX;
        limits::check("a transaction's catalog size in bytes", entries + edits, limit)
    }

    /// The room that a memory's edit needs, and so that evicting the memory saves.
    pub fn edit_room(&self, catalog: &Catalog, id: MemoryId) -> u64 {
        self.edits.get(&id).map_or(0, |edit| {
            edit.record_bytes(&self.schema) as u64
                + CHECKPOINT_COPIES * edit.growth(catalog, id) as u64
        })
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
