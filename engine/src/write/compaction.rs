//! Carrying out the checkpoints and compactions that [`crate::space`] asks for.
//!
//! Each copies the live records out of the log or out of a few segments, commits their new places,
//! and removes the old files. It changes nothing that a reader can see.

use std::sync::Arc;

use super::room::found_room;
use super::staging::Staged;
use super::{Writer, relocate};
use crate::format::{Delta, LOG_FILE};
use crate::segment::SegmentWriter;
use crate::space::{self, Effort, Maintenance, Usage};
use crate::view::View;
use crate::{Error, Result};

impl Writer {
    pub(super) fn usage(&self) -> Usage<'_> {
        Usage {
            budget: self.bytes_max,
            segments: &self.catalog().segments,
            flawed_files: &self.flawed_files,
            checkpoint_bytes: self.catalog().checkpoint_bytes(),
            log_bytes: self.log.position.end,
            log_commit_bytes: self.log.commit_bytes(),
            log_live_bytes: self.catalog().log_live,
            log_is_fragile: self.log.position.is_fragile,
            block_bytes: self.log.block_bytes,
        }
    }

    pub(super) fn segment_bytes_max(&self, incoming: u64) -> u64 {
        space::segment_bytes_max(self.catalog().live_bytes() + incoming, self.bytes_max)
    }

    /// Does all maintenance that is worth the effort, as far as there is room for it.
    pub(super) fn maintain(&mut self, effort: Effort) -> Result<()> {
        while found_room(self.maintain_once(effort))? == Some(true) {}
        Ok(())
    }

    /// Does one checkpoint or compaction, if any is worth the effort, and says whether it did.
    pub fn maintain_once(&mut self, effort: Effort) -> Result<bool> {
        let usage = self.usage();
        if let Some(maintenance) = usage.next_maintenance(effort) {
            return self.run(&maintenance).map(|()| true);
        }
        if self.log.spare_bytes() > usage.log_spare_bytes_max(effort) {
            self.log.trim()?;
        }
        if effort == Effort::All {
            if let Some(number) = self.segment_with_stale_head() {
                return self.run(&Maintenance::Compact(vec![number])).map(|()| true);
            }
            // Filling the reserve anew mends any damage to it.
            self.reserve.resize(0)?;
            self.top_up_reserve()?;
        }
        Ok(false)
    }

    /// A segment that still holds what an update has replaced, and that there is room to copy.
    fn segment_with_stale_head(&self) -> Option<u32> {
        let catalog = self.catalog();
        let stale = catalog.edits.iter().filter(|(_, edit)| edit.is_head_stale);
        let files = stale.filter_map(|(id, _)| Some(catalog.rows.get(id)?.extent.file));
        let mut segments =
            files.filter_map(|file| Some(catalog.segments[catalog.segment_position(file)?].entry));
        segments
            .find(|entry| entry.records > 1 || self.bytes_max.is_none())
            .map(|entry| entry.number)
    }

    pub(super) fn run(&mut self, maintenance: &Maintenance) -> Result<()> {
        self.folder.check_writable()?;
        if self.bytes_max.is_some() {
            // Release the reserve at once, because near the budget a try without it would fail.
            self.reserve.resize(0)?;
        }
        self.with_reserve(|writer| match maintenance {
            Maintenance::Checkpoint => writer.checkpoint(None),
            Maintenance::Compact(numbers) => writer.compact(numbers),
        })?;
        self.sweep()
    }

    fn copy_out(&self, files: &[u32]) -> Result<(Delta, SegmentWriter)> {
        let mut segments =
            self.segment_writer(self.catalog().schema.clone(), self.segment_bytes_max(0));
        Ok((relocate(&self.view.contents, files, &mut segments, &|_| Ok(()))?, segments))
    }

    fn compact(&mut self, numbers: &[u32]) -> Result<()> {
        let (mut delta, segments) = self.copy_out(numbers)?;
        delta.counters.revision += 1;
        self.append(delta, self.log.draft(), segments.finish()?, None)
    }

    /// Starts a new log. If a commit is given, which has no records, the checkpoint includes it.
    pub(super) fn checkpoint(&mut self, staged: Option<&Staged<'_>>) -> Result<()> {
        let (mut delta, segments) = self.copy_out(&[LOG_FILE])?;
        let segments = segments.finish()?;
        delta.add_segments(segments.iter().map(|(entry, _)| *entry));
        let mut contents = self.after(&delta, segments, self.log.position.end)?;
        let mut no_records =
            |_: &[&[u8]]| Err(Error::Invalid("a checkpoint has no records".into()));
        let commit =
            staged.map(|staged| staged.write(&contents.catalog, &mut no_records)).transpose()?;
        if let Some(commit) = &commit {
            contents.catalog.apply(commit, 0).map_err(|fault| self.log.file.damaged(fault))?;
        }
        // An old view would keep the last log from being written over.
        self.drop_retired();
        self.log.replace(&contents.catalog)?;
        Arc::make_mut(&mut contents.files).insert(LOG_FILE, self.log.file.clone());
        match commit {
            Some(commit) => self.publish_commit(&commit, contents, staged),
            None => self.publish(View::new(contents, self.view.indexes.clone())),
        }
        Ok(())
    }
}
