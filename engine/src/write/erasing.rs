//! Taking what was forgotten on request off the disk.
//!
//! A forget only removes a memory from the catalog. Its record stays in a segment, its place and
//! tags in the log, and its codes in a table. Rewriting those at once would make every forget slow,
//! and rewriting everything each night would wear the card. So the commit notes in an [`Erasure`]
//! which files are concerned, and the next sleep does this:
//!
//! 1. It rewrites those segments, which copies only what is still wanted.
//! 2. It rebuilds or drops those tables (see [`crate::indexing`]).
//! 3. It replaces the log, and removes the old one.
//! 4. It commits that nothing is left to erase. After a power cut before that, the next sleep
//!    starts again.
//!
//! A dream holds copies of its sources' vectors, so it is forgotten in the same commit as they are.

use std::collections::BTreeSet;

use super::Writer;
use crate::catalog::{Catalog, Row};
use crate::contents::Contents;
use crate::format::{self, Counters, Delta, Erasure};
use crate::indexing::TableFiles;
use crate::model::NumberedSchema;
use crate::space::Maintenance;
use crate::{Error, MemoryId, Result};

/// Where the bytes of a memory that commit `revision` forgets may lie. `has_copies` says that it has
/// dreams or has been updated.
pub(super) fn erasure_of(row: &Row, has_copies: bool, revision: u64) -> Erasure {
    // Nothing records where earlier versions lie, or dreams that have faded.
    let has_versions = row.labels.is_rewritten;
    let is_scattered = has_versions || has_copies || row.standing.dreamt > 0;
    Erasure {
        forgot_at: revision,
        written_from: if has_versions { 0 } else { row.revision },
        segments: if is_scattered { u64::MAX } else { Erasure::segment_bit(row.extent.file) },
        modalities: row.labels.modalities,
    }
}

impl Writer {
    /// Rewrites one segment that was left to erase at `start`, and says whether there was any.
    pub fn erase_from_segment(&mut self, start: &Counters) -> Result<bool> {
        let concerned = self.catalog().segments.iter().find(|segment| {
            let number = segment.entry.number;
            number <= start.last_segment
                && start.erasure.concerns_segment(number)
                && segment.garbage() > 0
        });
        let Some(segment) = concerned else { return Ok(false) };
        self.run(&Maintenance::Compact(vec![segment.entry.number])).map(|()| true)
    }

    /// The folder is synced on the way, so the segments and tables that were removed stay so.
    pub fn erase_from_log(&mut self) -> Result<()> {
        // Or the new log would be written over an old one, whose end would be left.
        self.log.trim()?;
        self.run(&Maintenance::Checkpoint)?;
        self.log.trim()
    }

    /// Replaces the log, and commits that the work is done unless more has been forgotten since
    /// `start`. The tables have been rebuilt by now.
    pub fn end_erasure(&mut self, start: &Counters) -> Result<()> {
        // Another process may have stored a table since, whose build began before the forgetting.
        let tables = TableFiles::open(&self.folder, &self.folder.list()?)?;
        tables.remove_unerased(&self.folder, self.position().store_id, &start.erasure)?;
        self.erase_from_log()?;
        self.append_plain(|catalog| {
            let is_done = catalog.counters.erasure == start.erasure;
            let erasure = if is_done { Erasure::default() } else { catalog.counters.erasure };
            let erased_at = catalog.schema.erased_at.max(start.erasure.forgot_at);
            let schema = NumberedSchema { erased_at, ..(*catalog.schema).clone() };
            let delta = Delta::after(Counters { erasure, ..catalog.counters });
            Ok(Delta { schema: Some(format::schema::encode(&schema)), ..delta })
        })
    }
}

/// Finds the dreams that were made from a memory. Only a dream's record names its sources, so they
/// are read at the first forget, and later forgets read only the new dreams.
#[derive(Default)]
pub(crate) struct DreamSources {
    is_filled: bool,
    /// Pairs of a source and a dream, which may have gone since.
    pairs: BTreeSet<(MemoryId, MemoryId)>,
    unread: Vec<MemoryId>,
    /// How many dreams were written since it was filled.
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
        // By now most of what it holds is of dreams that have gone.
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
        if !std::mem::replace(&mut self.is_filled, true) {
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
