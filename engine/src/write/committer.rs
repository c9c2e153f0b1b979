//! Moving the log and the view in RAM forward together. This is the durability core.
//!
//! Every change to a store's contents passes through a [`Committer`], whether it is a user's
//! commit, a compaction, a checkpoint or another process's commit. It decides nothing: what to
//! write and how to find room are up to its callers.
//!
//! # Invariants
//!
//! - The current view is exactly what the log holds up to its position. A delta is applied to a copy
//!   of the catalog before it is appended, so a delta that does not apply never reaches the log.
//! - Files are changed in one order: write new segments, sync them, sync the folder, append the
//!   frame, sync the log, publish the view, remove the old files.
//! - Readers are shown a view only when the log is durable up to it.
//! - A user's commit is synced by [`Committer::make_durable`], after the [turn](super::turns). Any
//!   other commit is synced at once, because files are removed on the strength of it.

use std::sync::Arc;

use super::dream_sources::DreamSources;
use super::peers::Peers;
use super::publisher::Publisher;
use super::relocation::relocate;
use super::staging::Staged;
use crate::catalog::Catalog;
use crate::catch_up::CatchUp;
use crate::contents::Contents;
use crate::disk::{Folder, Handle};
use crate::format::{Delta, LOG_FILE, SegmentEntry, names};
use crate::indexing::{Indexes, Lease, table_space};
use crate::log::frame::FrameBuilder;
use crate::log::{Log, Position};
use crate::model::NumberedSchema;
use crate::recovery::Flaw;
use crate::segment::SegmentWriter;
use crate::space::{self, Usage};
use crate::view::{Latest, View};
use crate::{Error, MemoryId, Result};

type NewSegments = Vec<(SegmentEntry, Arc<Handle>)>;

/// Work on the files that can be tried again if it finds no room.
pub(super) type FileJob<'a> = &'a mut dyn FnMut(&mut Committer) -> Result<()>;

pub(crate) struct Committer {
    folder: Arc<Folder>,
    log: Log,
    views: Publisher,
    /// The store's budget, or the one that the commit under way is about to set.
    budget: Option<u64>,
    peers: Peers,
    /// The numbers of the files in which reading found a flaw. Sleep rewrites them.
    flawed_files: Vec<u32>,
    dream_sources: DreamSources,
    /// The files that the build of an index table holds open.
    build_lease: Arc<Lease>,
}

/// What the committer knows.
impl Committer {
    /// `latest` must be what `log` holds, and `flaws` what was found while reading it. The log must
    /// be [recovered](Self::recover) before anything is written.
    pub fn new(log: Log, latest: Arc<Latest>, flaws: &[Flaw], build_lease: Arc<Lease>) -> Self {
        let mut committer = Self {
            folder: log.file.folder().clone(),
            log,
            views: Publisher::new(latest),
            budget: None,
            peers: Peers::default(),
            flawed_files: flaws.iter().map(|flaw| flaw.file).collect(),
            dream_sources: DreamSources::default(),
            build_lease,
        };
        committer.use_stored_budget();
        committer
    }

    pub(super) fn folder(&self) -> &Arc<Folder> {
        &self.folder
    }

    pub(super) fn log(&self) -> &Log {
        &self.log
    }

    pub(super) fn position(&self) -> Position {
        self.log.position
    }

    /// The store after all commits so far, including any that are not durable yet.
    pub(super) fn view(&self) -> &Arc<View> {
        self.views.current()
    }

    pub(super) fn catalog(&self) -> &Catalog {
        &self.view().contents.catalog
    }

    pub(super) fn revision(&self) -> u64 {
        self.catalog().counters.revision
    }

    /// What staging needs. Looking up the dreams of a memory fills a cache.
    pub(super) fn view_and_dream_sources(&mut self) -> (&View, &mut DreamSources) {
        (self.views.current(), &mut self.dream_sources)
    }

    pub(super) fn budget(&self) -> Option<u64> {
        self.budget
    }

    pub(super) fn has_other_writers(&self) -> bool {
        self.peers.are_active(self.revision())
    }

    /// See [`Peers::take_changes`].
    pub(super) fn take_changes_by_others(&mut self, count: usize) -> bool {
        self.peers.take_changes(count)
    }

    /// The figures that the space policy decides by.
    pub(super) fn usage(&self) -> Usage<'_> {
        Usage {
            budget: self.budget,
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
}

/// Writing commits.
impl Committer {
    /// Plans for the budget that the next commit sets. Until that commit is written, the folder
    /// enforces only the looser of the old and the new budget.
    pub(super) fn expect_budget(&mut self, new: Option<u64>) {
        let old = std::mem::replace(&mut self.budget, new);
        self.folder.set_budget(old.zip(new).map(|(old, new)| old.max(new)));
    }

    pub(super) fn use_stored_budget(&mut self) {
        self.budget = self.catalog().schema.settings().bytes_max;
        self.folder.set_budget(self.budget);
    }

    /// Appends a user's commit. Small records go into its frame, and large ones into new segments.
    pub(super) fn write(&mut self, staged: &Staged<'_>) -> Result<()> {
        let (mut draft, catalog) = (self.log.draft(), self.catalog());
        let segment_bytes = self.segment_bytes_max(staged.size.record_bytes);
        let (delta, segments) = if space::fits_in_log(staged.size.record_bytes, segment_bytes) {
            (staged.write(catalog, &mut |parts| Ok(draft.add_record(parts)))?, Vec::new())
        } else {
            let mut segments = self.segment_writer(staged.schema.clone(), segment_bytes);
            segments.lone_record_bytes_min = space::lone_record_bytes_min(
                staged.size.record_bytes,
                staged.states.new_bytes(),
                self.budget,
            );
            (staged.write(catalog, &mut |parts| segments.add_record(parts))?, segments.finish()?)
        };
        self.append(delta, draft, segments, Some(staged))
    }

    /// Appends and syncs a commit that brings no record, such as an eviction or a night's decay.
    pub(super) fn write_delta(&mut self, delta: Delta) -> Result<()> {
        self.append(delta, self.log.draft(), Vec::new(), None)
    }

    /// Copies the live records out of some segments, and commits their new places. See [`relocate`]
    /// for `growth_max`.
    pub(super) fn compact(&mut self, segment_numbers: &[u32], growth_max: u64) -> Result<()> {
        let (mut delta, segments) = self.copy_out(segment_numbers, growth_max)?;
        delta.counters.revision += 1;
        self.append(delta, self.log.draft(), segments, None)
    }

    /// Moves the log's live records to a segment, and starts a new log with a checkpoint. If a
    /// commit is given, the checkpoint includes it. That commit must bring no records.
    pub(super) fn checkpoint(
        &mut self,
        staged: Option<&Staged<'_>>,
        growth_max: u64,
    ) -> Result<()> {
        // If the old log's sync is going to fail, its records must not be copied into the new one.
        self.make_durable()?;
        let (mut delta, segments) = self.copy_out(&[LOG_FILE], growth_max)?;
        delta.add_segments(segments.iter().map(|(entry, _)| *entry));
        let mut contents = self.contents_after(&delta, segments, self.log.position.end)?;
        let mut commit = None;
        if let Some(staged) = staged {
            let mut refuse_record =
                |_: &[&[u8]]| Err(Error::Invalid("a checkpoint has no records".into()));
            let delta = staged.write(&contents.catalog, &mut refuse_record)?;
            contents.catalog.apply(&delta, 0).map_err(|fault| self.log.file.damaged(fault))?;
            commit = Some(delta);
        }
        // A retired view would hold the previous log open, and so keep its file from being reused.
        self.views.drop_retired();
        self.log.replace(&contents.catalog)?;
        Arc::make_mut(&mut contents.files).insert(LOG_FILE, self.log.file.clone());
        match commit {
            Some(commit) => self.advance_by(&commit, contents, staged),
            None => self.advance_to(View::new(contents, self.view().indexes.clone())),
        }
        Ok(())
    }

    /// Makes all commits so far durable, and shows them to readers.
    pub(super) fn make_durable(&mut self) -> Result<()> {
        if !self.log.is_durable() {
            self.log.sync(self.catalog().counters)?;
            self.publish_if_durable();
        }
        Ok(())
    }

    fn append(
        &mut self,
        mut delta: Delta,
        draft: FrameBuilder,
        segments: NewSegments,
        staged: Option<&Staged<'_>>,
    ) -> Result<()> {
        delta.add_segments(segments.iter().map(|(entry, _)| *entry));
        let frame = draft.finish(&delta, self.log.position.salt(), self.log.block_bytes);
        let log_bytes = self.log.position.end + frame.len() as u64;
        let contents = self.contents_after(&delta, segments, log_bytes)?;
        self.log.append(frame, space::log_zeros_max(self.budget))?;
        if !self.has_other_writers() {
            // The disk can start on the sync while the indexes are updated. With other writers,
            // that would only make this turn longer.
            self.log.file.start_sync();
        }
        self.advance_by(&delta, contents, staged);
        if staged.is_some() { Ok(()) } else { self.make_durable() }
    }

    /// Copies the live records of some files into new segments, and syncs those.
    fn copy_out(&self, files: &[u32], growth_max: u64) -> Result<(Delta, NewSegments)> {
        let mut segments =
            self.segment_writer(self.catalog().schema.clone(), self.segment_bytes_max(0));
        // The dry run of a new budget cannot read heads, and must evict just what the commit does.
        let keeps_budget = self.budget == self.catalog().schema.settings().bytes_max;
        let growth_max = keeps_budget.then_some(growth_max);
        let delta = relocate(&self.view().contents, files, growth_max, &mut segments, &|_| Ok(()))?;
        Ok((delta, segments.finish()?))
    }

    fn segment_bytes_max(&self, incoming_bytes: u64) -> u64 {
        let catalog = self.catalog();
        space::segment_bytes_max(
            catalog.live_bytes() + incoming_bytes,
            catalog.step_bytes,
            self.budget,
        )
    }

    fn segment_writer(&self, schema: Arc<NumberedSchema>, bytes_max: u64) -> SegmentWriter {
        let last_number = self.catalog().counters.last_segment;
        let store_id = self.log.position.store_id;
        SegmentWriter::new(self.folder.clone(), store_id, schema, last_number, bytes_max)
    }

    /// The contents as they would be after the delta.
    fn contents_after(
        &self,
        delta: &Delta,
        segments: NewSegments,
        log_bytes: u64,
    ) -> Result<Contents> {
        let mut contents = self.view().contents.clone();
        if let Err(fault) = contents.catalog.apply(delta, log_bytes) {
            return Err(self.log.file.damaged(format!("it cannot take a commit: {fault}")));
        }
        for (entry, file) in segments {
            Arc::make_mut(&mut contents.files).insert(entry.number, file);
        }
        for number in &delta.dropped_segments {
            Arc::make_mut(&mut contents.files).remove(number);
        }
        Ok(contents)
    }
}

/// Moving the view forward.
impl Committer {
    /// Takes over the commits that were read from other writers.
    pub(super) fn adopt(&mut self, CatchUp { view, position, touched, flaws }: CatchUp) {
        for flaw in &flaws {
            self.flawed_files.push(flaw.file);
            flaw.log();
        }
        let catalog = &view.contents.catalog;
        self.peers.note_commits(self.revision(), catalog.counters.revision, touched.len());
        self.update_dream_sources(touched.into_iter(), catalog);
        self.log.position = position;
        self.advance_to(view);
        self.use_stored_budget();
    }

    /// As [`adopt`](Self::adopt), when other writers may have resized or replaced the log's file.
    pub(super) fn adopt_with_log(
        &mut self,
        log_file: Arc<Handle>,
        catch_up: CatchUp,
    ) -> Result<()> {
        self.log.renew(log_file, catch_up.position)?;
        self.adopt(catch_up);
        Ok(())
    }

    /// Goes on with other indexes of the same contents.
    pub(super) fn replace_indexes(&mut self, indexes: Indexes) {
        self.advance_to(View::new(self.view().contents.clone(), indexes));
    }

    /// Takes the indexes into RAM, if the store was opened without them.
    pub(super) fn load_indexes(&mut self) -> Result<()> {
        let view = self.view();
        if !view.indexes.are_in_ram() {
            self.replace_indexes(view.indexes.loaded(&view.contents)?);
        }
        Ok(())
    }

    /// Goes on from `contents`, which this writer's `delta` has led to.
    fn advance_by(&mut self, delta: &Delta, contents: Contents, staged: Option<&Staged<'_>>) {
        self.update_dream_sources(delta.touched(), &contents.catalog);
        if contents.catalog.schema.dropped != self.catalog().schema.dropped {
            // If this fails, the next opening removes the files.
            let _ = table_space::remove_dropped(&self.folder, &contents.catalog);
        }
        let mut indexes = self.view().indexes.clone();
        let vector = |id, modality| staged.map(|staged| staged.vector(id, modality));
        indexes.update(self.catalog(), &contents, delta.touched(), vector);
        self.advance_to(View::new(contents, indexes));
    }

    fn advance_to(&mut self, view: View) {
        self.views.advance(view);
        self.publish_if_durable();
    }

    fn publish_if_durable(&mut self) {
        if self.log.is_durable() {
            self.views.publish();
        }
        self.views.drop_retired();
    }

    fn update_dream_sources(&mut self, touched: impl Iterator<Item = MemoryId>, new: &Catalog) {
        if new.schema.dropped == self.catalog().schema.dropped {
            self.dream_sources.follow(touched, new);
        } else {
            self.dream_sources = DreamSources::default();
        }
    }
}

/// Removing what no commit needs.
impl Committer {
    /// Cuts a torn commit off the log, syncs the rest, and removes a killed writer's files.
    pub(super) fn recover(&mut self) -> Result<()> {
        self.log.recover(self.catalog().counters)?;
        self.publish_if_durable();
        self.remove_orphans()
    }

    /// Runs a job. If it fails, this removes what it has left and frees all that costs nothing to
    /// free, ready for another try.
    pub(super) fn attempt(&mut self, job: FileJob<'_>) -> Result<()> {
        job(self).inspect_err(|error| self.clean_up_after(error))
    }

    fn clean_up_after(&mut self, error: &Error) {
        if matches!(error, Error::DiskFull { .. }) {
            self.close_removed_files();
        }
        // The job's own error is the one to report.
        let _ = self.remove_orphans();
        let _ = self.trim_log();
    }

    /// Closes the removed files that only this store's own threads hold, which frees their space.
    pub(super) fn close_removed_files(&mut self) {
        self.build_lease.revoke();
        self.views.drop_retired();
    }

    /// Removes the segments that no commit names, and unfinished files.
    pub(super) fn remove_orphans(&mut self) -> Result<()> {
        // After a failed sync, the disk may hold a commit that does name them.
        self.folder.check_writable()?;
        self.views.drop_retired();
        self.folder.remove_all(|name| match names::segment_number(name) {
            Some(number) => self.catalog().segment_position(number).is_none(),
            None => [names::FIRST_LOG, names::NEXT_TABLE].contains(&name),
        })
    }

    /// Gives back the log's [spare bytes](Log::spare_bytes).
    pub(super) fn trim_log(&mut self) -> Result<()> {
        self.log.trim()
    }
}
