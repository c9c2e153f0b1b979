//! Erasing: removing from the disk the bytes of memories that were forgotten on request.
//!
//! A forget only removes a memory from the catalog. Its record stays in a segment, its place and
//! tags in the log, and its codes in a table. Rewriting those at once would make every forget slow,
//! and rewriting everything each night would wear the card. So the commit notes in an [`Erasure`]
//! which files are concerned, and the next sleep does this:
//!
//! 1. It compacts those segments, which copies only the live records.
//! 2. It rebuilds or drops those tables (see [`crate::indexing`]).
//! 3. It replaces the log, and removes the old one.
//! 4. It commits that nothing is left to erase. After a power cut before that, the next sleep
//!    starts again.
//!
//! A dream holds copies of its sources' vectors, so it is forgotten in the same commit as they are.

use super::Writer;
use crate::Result;
use crate::format::{self, Counters, Delta, Erasure};
use crate::indexing::TableFiles;
use crate::model::NumberedSchema;
use crate::space::Maintenance;

/// Erases what had been forgotten at one commit. Each method takes one turn, so other writers can
/// come between them. What those forget meanwhile is left for the next sleep.
pub(crate) struct Eraser {
    start: Counters,
}

impl Eraser {
    pub fn new(start: Counters) -> Self {
        Self { start }
    }

    pub fn has_work(&self) -> bool {
        self.start.erasure.is_pending()
    }

    /// Step 1. Compacts one segment that holds something to erase, and returns whether there was
    /// one.
    pub fn compact_segment(&self, writer: &mut Writer) -> Result<bool> {
        let Writer { committer, maintainer, .. } = writer;
        let concerned = committer.catalog().segments.iter().find(|segment| {
            let number = segment.entry.number;
            number <= self.start.last_segment
                && self.start.erasure.concerns_segment(number)
                && segment.garbage() > 0
        });
        let Some(segment) = concerned else { return Ok(false) };
        let compaction = Maintenance::Compact(vec![segment.entry.number]);
        maintainer.run(committer, &compaction).map(|()| true)
    }

    /// Step 3. It also syncs the folder, so the segments and tables that were removed stay removed.
    pub fn replace_log(Writer { committer, maintainer, .. }: &mut Writer) -> Result<()> {
        // Otherwise the new log would be written over an old one, whose end would survive.
        committer.trim_log()?;
        maintainer.run(committer, &Maintenance::Checkpoint)?;
        committer.trim_log()
    }

    /// Steps 3 and 4, once the tables have been rebuilt.
    pub fn finish(&self, writer: &mut Writer) -> Result<()> {
        let folder = writer.committer.folder();
        let erased = self.start.erasure;
        // Another process may since have stored a table whose build began before the forget.
        let tables = TableFiles::open(folder, &folder.list()?)?;
        tables.remove_unerased(folder, writer.position().store_id, &erased)?;
        Self::replace_log(writer)?;
        writer.maintainer.reserve.spend_on_delta(&mut writer.committer, &|catalog| {
            let is_done = catalog.counters.erasure == erased;
            let erasure = if is_done { Erasure::default() } else { catalog.counters.erasure };
            let erased_at = catalog.schema.erased_at.max(erased.forgot_at);
            let schema = NumberedSchema { erased_at, ..(*catalog.schema).clone() };
            let delta = Delta::after(Counters { erasure, ..catalog.counters });
            Ok(Delta { schema: Some(format::schema::encode(&schema)), ..delta })
        })
    }
}
