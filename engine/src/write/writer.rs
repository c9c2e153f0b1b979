//! Committing. The order is always: write, sync, sync the folder, commit, publish, delete the old.
//!
//! A user's commit is left for [`Writer::make_durable`], which follows the [turn](super::turns). Until then
//! the writer builds on it, but readers do not see it.

use std::sync::Arc;

use super::Command;
use super::erasing::DreamSources;
use super::reserve::Reserve;
use super::room::found_room;
use super::staging::{Missing, Staged};
use crate::catalog::Catalog;
use crate::contents::Contents;
use crate::disk::{Folder, Handle};
use crate::format::{Delta, SegmentEntry, names};
use crate::indexing::{self, Lease, TierChange};
use crate::log::frame::Draft;
use crate::log::{Log, Position};
use crate::model::NumberedSchema;
use crate::recovery::Flaw;
use crate::segment::SegmentWriter;
use crate::set_aside::{self, Record};
use crate::sleep::StandIns;
use crate::space::{self, Effort, states};
use crate::view::{Latest, View};
use crate::{Committed, Error, MemoryId, Result};

/// How many commits skip maintenance after it has failed, since it would likely fail again.
const MAINTENANCE_PAUSE: u32 = 256;

pub(super) type NewSegments = Vec<(SegmentEntry, Arc<Handle>)>;

pub(crate) struct Writer {
    pub(super) folder: Arc<Folder>,
    pub(super) log: Log,
    pub(super) view: Arc<View>,
    pub(super) reserve: Reserve,
    /// The store's budget, or the one that the commit in hand is about to set.
    pub(super) bytes_max: Option<u64>,
    pub(super) stand_ins: StandIns,
    /// In a rehearsal, the real store, since only that has vectors to compare.
    pub(super) rehearsed: Option<Arc<View>>,
    latest: Arc<Latest>,
    /// What the build of a table holds open.
    build_lease: Arc<Lease>,
    /// Old views that a reader still holds. The last holder frees tables and closes removed
    /// files, which can wait for the disk, so it must not be a control loop.
    retired: Vec<Arc<View>>,
    pub(super) dream_sources: DreamSources,
    /// The files that were found flawed. Each is rewritten when there is time.
    pub(super) flawed_files: Vec<u32>,
    /// How many memories other writers have written or forgotten, until someone resets it.
    pub changes_by_others: usize,
    /// The last commit that this writer has read from another.
    pub(super) last_by_others: Option<u64>,
    /// What the file of damaged records lists, once this writer has written it.
    saved_damage: Option<Vec<Record>>,
    maintenance_pause: u32,
}

impl Writer {
    /// `latest` is what `log` holds. The writer must [`recover`](Self::recover) before it writes.
    pub fn new(log: Log, latest: Arc<Latest>, build_lease: Arc<Lease>) -> Result<Self> {
        let folder = log.file.folder().clone();
        let mut writer = Self {
            reserve: Reserve::open(&folder)?,
            view: latest.get(),
            bytes_max: None,
            folder,
            log,
            latest,
            build_lease,
            retired: Vec::new(),
            stand_ins: StandIns::default(),
            rehearsed: None,
            dream_sources: DreamSources::default(),
            flawed_files: Vec::new(),
            changes_by_others: 0,
            last_by_others: None,
            saved_damage: None,
            maintenance_pause: 0,
        };
        writer.follow_budget();
        Ok(writer)
    }

    pub fn note_flaws(&mut self, flaws: &[Flaw]) {
        self.flawed_files.extend(flaws.iter().map(|flaw| flaw.file));
    }

    pub(super) fn follow_budget(&mut self) {
        self.bytes_max = self.catalog().schema.settings().bytes_max;
        self.folder.set_budget(self.bytes_max);
    }

    pub(super) fn catalog(&self) -> &Catalog {
        &self.view.contents.catalog
    }

    pub fn last_id(&self) -> MemoryId {
        MemoryId(self.catalog().counters.last_id)
    }

    pub fn position(&self) -> Position {
        self.log.position
    }

    /// Writes the operations, all or none. They are durable after the next [`make_durable`](Self::make_durable).
    pub fn commit<'a>(
        &mut self,
        commands: &mut dyn Iterator<Item = &'a Command<'a>>,
        missing: Missing,
    ) -> Result<Committed> {
        self.folder.check_writable()?;
        let mut staged = Staged::new(&self.view, commands, missing, &mut self.dream_sources)?;
        if staged.changes_nothing(self.catalog()) {
            return Ok(staged.committed);
        }
        self.check_limits(&staged)?;
        let (old, new) = (self.bytes_max, staged.schema.settings().bytes_max);
        self.bytes_max = new;
        self.folder.set_budget(old.zip(new).map(|(old, new)| old.max(new)));
        let written = self.write_with_room(&mut staged, old != new);
        self.follow_budget();
        // The attempt may have used the reserve up.
        written.inspect_err(|_| drop(self.top_up_reserve()))?;
        self.maintain_after_commit();
        Ok(staged.committed)
    }

    /// Refuses states that would crowd the budget, and settings that would remove anything unasked.
    fn check_limits(&self, staged: &Staged<'_>) -> Result<()> {
        let (catalog, settings) = (self.catalog(), staged.schema.settings());
        if let Some(bytes_max) = settings.bytes_max
            && !staged.restores_budget
        {
            if settings.has_lower_budget_than(catalog.schema.settings()) {
                states::check_plan(catalog, bytes_max, None)?;
            }
            if !staged.shrinks_states(catalog) {
                states::check_save(catalog, bytes_max, staged.state_bytes())?;
            }
        }
        if staged.forces_settings { Ok(()) } else { self.check_removes_nothing(settings) }
    }

    fn write_with_room(&mut self, staged: &mut Staged<'_>, budget_changes: bool) -> Result<()> {
        // Dropping a modality makes room, so it first tries with the reserve alone.
        if staged.frees_vectors && !budget_changes && found_room(self.write_now(staged))?.is_some()
        {
            return Ok(());
        }
        let adds_data = staged.record_bytes + staged.edit_bytes > 0;
        if adds_data || budget_changes {
            if self.rehearsed.is_none() {
                self.prepare_to_search()?;
            }
            self.make_room(staged)?;
        }
        self.write_now(staged)
    }

    fn write_now(&mut self, staged: &Staged<'_>) -> Result<()> {
        if self.is_checkpoint(staged) {
            self.reserve.resize(0)?;
            self.with_reserve(|writer| writer.checkpoint(Some(staged), 0))?;
            return self.sweep();
        }
        if staged.record_bytes + staged.edit_bytes == 0 || staged.newly_dropped(self.catalog()) != 0
        {
            return self.with_reserve(|writer| writer.write(staged));
        }
        // New data never takes the space that forgetting would need.
        let write = |writer: &mut Self| writer.fill_reserve().and_then(|()| writer.write(staged));
        self.with_retries(write, |writer| writer.maintain(Effort::DiskFull), staged.record_bytes)
    }

    /// Whether the commit is written as a new checkpoint, rather than as a frame. A budget keeps
    /// room for a checkpoint, but a frame that updates most memories would have to evict some.
    pub(super) fn is_checkpoint(&self, staged: &Staged<'_>) -> bool {
        staged.record_bytes == 0 && space::needs_checkpoint(staged.edit_bytes, self.bytes_max)
    }

    /// The commit stands whatever happens here.
    fn maintain_after_commit(&mut self) {
        self.maintenance_pause = self.maintenance_pause.saturating_sub(1);
        if self.maintenance_pause == 0
            && let Err(error) = self.restore_headroom()
        {
            log::warn!("space was not given back: {error}");
            self.maintenance_pause = MAINTENANCE_PAUSE;
        }
    }

    fn write(&mut self, staged: &Staged<'_>) -> Result<()> {
        let (mut draft, catalog) = (self.log.draft(), self.catalog());
        let segment_bytes = self.segment_bytes_max(staged.record_bytes);
        let (delta, segments) = if space::fits_in_log(staged.record_bytes, segment_bytes) {
            (staged.write(catalog, &mut |parts| Ok(draft.add_record(parts)))?, Vec::new())
        } else {
            let mut segments = self.segment_writer(staged.schema.clone(), segment_bytes);
            segments.lone_record_bytes_min = space::lone_record_bytes_min(
                staged.record_bytes,
                staged.state_bytes(),
                self.bytes_max,
            );
            (staged.write(catalog, &mut |parts| segments.add_record(parts))?, segments.finish()?)
        };
        self.append(delta, draft, segments, Some(staged))
    }

    pub(super) fn segment_writer(
        &self,
        schema: Arc<NumberedSchema>,
        bytes_max: u64,
    ) -> SegmentWriter {
        let (store_id, last) = (self.log.position.store_id, self.catalog().counters.last_segment);
        SegmentWriter::new(self.folder.clone(), store_id, schema, last, bytes_max)
    }

    /// Appends a commit to the log. One that is not a user's is synced at once, since files are
    /// removed on its word.
    pub(super) fn append(
        &mut self,
        mut delta: Delta,
        draft: Draft,
        segments: NewSegments,
        staged: Option<&Staged<'_>>,
    ) -> Result<()> {
        delta.add_segments(segments.iter().map(|(entry, _)| *entry));
        let frame = draft.finish(&delta, self.log.position.salt(), self.log.block_bytes);
        let contents = self.after(&delta, segments, self.log.position.end + frame.len() as u64)?;
        self.log.append(frame, space::log_zeros_max(self.bytes_max))?;
        if !self.has_other_writers() {
            // The disk can work while this writer does. Others would wait longer for their turns.
            self.log.file.start_sync();
        }

        self.publish_commit(&delta, contents, staged);
        if staged.is_some() { Ok(()) } else { self.make_durable() }
    }

    /// Makes all commits so far durable, and shows them to readers.
    pub(super) fn make_durable(&mut self) -> Result<()> {
        if !self.log.is_durable() {
            self.log.sync(self.catalog().counters)?;
            self.show_if_durable();
        }
        Ok(())
    }

    /// Goes on from the contents that a commit has led to.
    pub(super) fn publish_commit(
        &mut self,
        delta: &Delta,
        contents: Contents,
        staged: Option<&Staged<'_>>,
    ) {
        self.follow_dreams(delta.touched(), &contents.catalog);
        if contents.catalog.schema.dropped != self.catalog().schema.dropped {
            // A file that stays is removed at the next opening.
            let _ = indexing::space::remove_dropped(&self.folder, &contents.catalog);
        }
        let mut indexes = self.view.indexes.clone();
        let vector = |id, modality| staged.map(|staged| staged.vector(id, modality));
        indexes.update(self.catalog(), &contents, delta.touched(), vector);
        self.publish(View::new(contents, indexes));
    }

    pub(super) fn follow_dreams(&mut self, touched: impl Iterator<Item = MemoryId>, new: &Catalog) {
        if new.schema.dropped == self.catalog().schema.dropped {
            self.dream_sources.follow(touched, new);
        } else {
            self.dream_sources = DreamSources::default();
        }
    }

    /// The contents as they would be after the delta.
    pub(super) fn after(
        &self,
        delta: &Delta,
        segments: NewSegments,
        log_bytes: u64,
    ) -> Result<Contents> {
        let mut contents = self.view.contents.clone();
        let applied = contents.catalog.apply(delta, log_bytes);
        applied
            .map_err(|fault| self.log.file.damaged(format!("it cannot take a commit: {fault}")))?;
        for (entry, file) in segments {
            Arc::make_mut(&mut contents.files).insert(entry.number, file);
        }
        for number in &delta.dropped_segments {
            Arc::make_mut(&mut contents.files).remove(number);
        }
        Ok(contents)
    }

    pub(super) fn publish(&mut self, view: View) {
        self.retired.push(std::mem::replace(&mut self.view, Arc::new(view)));
        self.show_if_durable();
    }

    pub(super) fn show_if_durable(&mut self) {
        if self.log.is_durable() {
            self.latest.set(self.view.clone());
        }
        self.drop_retired();
    }

    pub(super) fn drop_retired(&mut self) {
        self.retired.retain(|view| Arc::strong_count(view) > 1);
    }

    /// Runs a job, and if it fails frees what can be freed at no cost, ready for another try.
    pub(super) fn attempt(&mut self, job: &mut impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        job(self).inspect_err(|error| {
            if matches!(error, Error::DiskFull { .. }) {
                self.release_removed_files();
            }
            // The job's own error is the one to report.
            let _ = self.sweep().and(self.log.trim());
        })
    }

    /// Closes the removed files that only this store's own threads hold, which frees their space.
    pub(super) fn release_removed_files(&mut self) {
        self.build_lease.revoke();
        self.drop_retired();
    }

    /// Removes the files that no commit names.
    pub(super) fn sweep(&mut self) -> Result<()> {
        // After a failed sync, the disk may hold a commit that names them.
        self.folder.check_writable()?;
        self.drop_retired();
        self.folder.remove_all(|name| match names::segment_number(name) {
            Some(number) => self.catalog().segment_position(number).is_none(),
            None => [names::FIRST_LOG, names::NEXT_TABLE].contains(&name),
        })
    }

    /// Appends a commit that brings no record, even on a full disk.
    pub(super) fn append_plain(&mut self, delta: impl Fn(&Catalog) -> Result<Delta>) -> Result<()> {
        self.with_reserve(|writer| {
            writer.append(delta(writer.catalog())?, writer.log.draft(), Vec::new(), None)
        })
    }

    /// Takes the indexes into RAM, if the store was opened without them.
    pub fn load_indexes(&mut self) -> Result<()> {
        if !self.view.indexes.are_in_ram() {
            let contents = self.view.contents.clone();
            self.publish(View::new(contents, self.view.indexes.loaded(&self.view.contents)?));
        }
        Ok(())
    }

    pub fn remove_rejected_tables(&self) -> Result<()> {
        self.view.indexes.rejected_files().iter().try_for_each(|name| self.folder.remove(name))
    }

    /// Returns whether this writer searches, or soon will for its budget. If so it loads the indexes.
    pub fn prepare_to_search(&mut self) -> Result<bool> {
        let evicts_soon = self.evicts_soon();
        let merges = !self.catalog().schema.settings().merge_within.is_empty();
        if evicts_soon {
            self.load_indexes()?;
        }
        Ok(evicts_soon || merges && self.view.indexes.are_in_ram())
    }

    /// Stores a new table and starts using it, or drops one.
    pub fn change_tier(&mut self, change: &TierChange) -> Result<()> {
        self.folder.check_writable()?;
        if change.is_outdated(&self.view) {
            return Ok(());
        }
        if change.needs_space() {
            let store_id = self.log.position.store_id;
            // A table never takes the space that forgetting would need.
            let mut write = |writer: &mut Self| {
                writer.fill_reserve().and_then(|()| change.write_file(&writer.folder, store_id))
            };
            match self.attempt(&mut write) {
                Err(error) if error.is_out_of_room() => {
                    change.remove_old_files(&self.folder)?;
                    self.restore_headroom()?;
                    match self.attempt(&mut write) {
                        // A table gives way to memories, and then serves from RAM alone.
                        Err(Error::BudgetFull { .. }) => {}
                        result => result?,
                    }
                }
                result => result?,
            }
        }
        let (contents, mut indexes) = (self.view.contents.clone(), self.view.indexes.clone());
        change.apply(&mut indexes, &contents);
        self.publish(View::new(contents, indexes));
        change.remove_leftover_files(&self.folder)
    }

    /// Brings the file of damaged records up to date. It is only a hint, so a failure is no error.
    pub(super) fn save_known_damage(&mut self) {
        let records = self.view.contents.set_aside.live(self.catalog());
        if self.saved_damage.as_ref() != Some(&records)
            && set_aside::write_file(&self.folder, &records).is_ok()
        {
            self.saved_damage = Some(records);
        }
    }

    /// Leaves the files as small as is cheap.
    pub(super) fn close(&mut self) -> Result<()> {
        self.make_durable()?;
        let maintained = self.maintain_once(Effort::Close);
        self.log.trim()?;
        self.save_known_damage();
        if let Err(error) =
            maintained.and_then(|did| if did { self.top_up_reserve() } else { Ok(()) })
        {
            log::warn!("space was not given back: {error}");
        }
        Ok(())
    }
}
