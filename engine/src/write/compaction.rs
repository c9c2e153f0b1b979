//! Carrying out the checkpoints and compactions that [`crate::space`] asks for.
//!
//! Each copies the live records out of the log or out of a few segments, commits their new places,
//! and removes the old files. It changes nothing that a reader can see.

use std::sync::Arc;

use super::room::found_room;
use super::staging::Staged;
use super::{Writer, relocate};
use crate::format::{Counters, Delta, LOG_FILE};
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
            step_bytes: self.catalog().step_bytes,
            log_is_fragile: self.log.position.is_fragile,
            block_bytes: self.log.block_bytes,
            has_other_writers: self.has_other_writers(),
        }
    }

    pub(super) fn segment_bytes_max(&self, incoming: u64) -> u64 {
        let catalog = self.catalog();
        space::segment_bytes_max(
            catalog.live_bytes() + incoming,
            catalog.step_bytes,
            self.bytes_max,
        )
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
        Ok(false)
    }

    /// Rewrites one segment that was there at `start` and still holds what an update has replaced,
    /// and says whether there was any.
    pub fn refresh_segment(&mut self, start: &Counters) -> Result<bool> {
        let catalog = self.catalog();
        let stale = catalog.edits.iter().filter(|(_, edit)| edit.is_head_stale);
        let files = stale.filter_map(|(id, _)| Some(catalog.rows.get(id)?.extent.file));
        let found = files
            .filter(|file| *file <= start.last_segment)
            .filter_map(|file| Some(catalog.segments[catalog.segment_position(file)?].entry))
            // A budget has no scratch space for a record that needed a segment to itself.
            .find(|entry| entry.records > 1 || self.bytes_max.is_none());
        let Some(entry) = found else { return Ok(false) };
        self.run(&Maintenance::Compact(vec![entry.number])).map(|()| true)
    }

    /// Filling the reserve anew mends any damage to it.
    pub fn renew_reserve(&mut self) -> Result<()> {
        self.reserve.resize(0)?;
        self.top_up_reserve()
    }

    /// Without a budget, heads may take any space but the reserve's.
    fn head_growth_max(&mut self) -> Result<u64> {
        if self.catalog().edits.len() == 0
            || self.bytes_max.is_none() && found_room(self.fill_reserve())?.is_none()
        {
            return Ok(0);
        }
        let catalog = self.catalog();
        Ok(space::head_growth_max(catalog.live_bytes(), catalog.checkpoint_bytes(), self.bytes_max))
    }

    pub(super) fn run(&mut self, maintenance: &Maintenance) -> Result<()> {
        self.folder.check_writable()?;
        // A commit should not wait for the copying to become durable.
        self.make_durable()?;
        if self.bytes_max.is_some() {
            // Release the reserve at once, because near the budget a try without it would fail.
            self.reserve.resize(0)?;
        }
        let mut growth_left = self.head_growth_max()?;
        self.with_reserve(|writer| {
            // Only the first try lets heads grow, since the reserve has room for a plain copy alone.
            let growth_max = std::mem::take(&mut growth_left);
            match maintenance {
                Maintenance::Checkpoint => writer.checkpoint(None, growth_max),
                Maintenance::Compact(numbers) => writer.compact(numbers, growth_max),
            }
        })?;
        self.sweep()
    }

    fn copy_out(&self, files: &[u32], growth_max: u64) -> Result<(Delta, SegmentWriter)> {
        let mut segments =
            self.segment_writer(self.catalog().schema.clone(), self.segment_bytes_max(0));
        Ok((
            relocate(&self.view.contents, files, growth_max, &mut segments, &|_| Ok(()))?,
            segments,
        ))
    }

    fn compact(&mut self, numbers: &[u32], growth_max: u64) -> Result<()> {
        let (mut delta, segments) = self.copy_out(numbers, growth_max)?;
        delta.counters.revision += 1;
        self.append(delta, self.log.draft(), segments.finish()?, None)
    }

    /// Starts a new log. If a commit is given, which has no records, the checkpoint includes it.
    pub(super) fn checkpoint(
        &mut self,
        staged: Option<&Staged<'_>>,
        growth_max: u64,
    ) -> Result<()> {
        // The new log must not vouch for records that the old one has lost.
        self.make_durable()?;
        let (mut delta, segments) = self.copy_out(&[LOG_FILE], growth_max)?;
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
