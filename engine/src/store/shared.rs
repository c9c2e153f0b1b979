//! What the handles and threads of one open store share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use super::Builder;
use super::alarm::Alarm;
use super::backlog::Backlog;
use crate::catch_up::CatchUp;
use crate::creation::require_store;
use crate::disk::Folder;
use crate::index::FLUSH_ROWS_MIN;
use crate::indexing::{Indexer, Lease};
use crate::lock::FairMutex;
use crate::log::{Position, ReadScope};
use crate::recovery::Flaw;
use crate::view::Latest;
use crate::write::{self, Command, Missing, Turns, Writer};
use crate::{Committed, Error, Removals, Result, SettingsPatch};

/// The indexing thread is woken each time that this many memories have come or gone.
const CHANGES_PER_WAKING: usize = 1024;

pub(super) enum Role {
    Reader(Position),
    Writer(Box<Writer>, Turns),
    Closed,
}

/// Is dropped only by a panic in the writer, after which the log may be ahead of what RAM holds.
/// Another commit would then reuse a commit's number, and the store would not open again.
struct FailOnPanic<'a>(&'a Folder, &'a mut Turns);

impl Drop for FailOnPanic<'_> {
    fn drop(&mut self) {
        self.0.fail(Error::Invalid("the writer panicked".into()));
        self.1.abandon();
    }
}

pub(crate) struct Shared {
    pub options: Builder,
    pub folder: Arc<Folder>,
    pub latest: Arc<Latest>,
    pub store_id: u64,
    pub(super) backlog: Backlog,
    pub(super) indexer: Indexer,
    pub(super) index_alarm: Alarm,
    /// Fair, so that a loop of compaction steps cannot starve a commit.
    role: FairMutex<Role>,
    changes: AtomicUsize,
}

impl Shared {
    pub(super) fn new(
        options: Builder,
        folder: Arc<Folder>,
        store_id: u64,
        (latest, lease): (Arc<Latest>, Arc<Lease>),
        role: Role,
    ) -> Self {
        Self {
            backlog: Backlog::new(options.backlog_bytes_max),
            indexer: Indexer::new(folder.clone(), store_id, latest.clone(), lease),
            index_alarm: Alarm::new(),
            role: FairMutex::new(role),
            changes: AtomicUsize::new(0),
            store_id,
            options,
            folder,
            latest,
        }
    }

    /// Runs a job in a turn of this store's writer.
    pub(super) fn write<T>(&self, job: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let (mut job, mut value) = (Some(job), None);
        // One copy of the turn's code serves all jobs.
        self.with_writer(&mut |writer, turns| {
            turns.run(writer, self.options.busy_timeout, &mut |writer| {
                value = job.take().map(|job| job(writer)).transpose()?;
                Ok(())
            })
        })?;
        Ok(value.expect("a turn that succeeds has run its job"))
    }

    fn with_writer(
        &self,
        job: &mut dyn FnMut(&mut Writer, &mut Turns) -> Result<()>,
    ) -> Result<()> {
        match &mut *self.role.lock() {
            Role::Writer(writer, turns) => {
                let guard = FailOnPanic(&self.folder, turns);
                let result = job(writer, guard.1);
                std::mem::forget(guard);
                if writer.take_changes_by_others(CHANGES_PER_WAKING) {
                    self.index_alarm.ring();
                }
                result
            }
            Role::Reader(_) => Err(Error::ReadOnly),
            Role::Closed => Err(Error::Closed),
        }
    }

    pub(super) fn commit<'a>(
        &self,
        mut commands: impl Iterator<Item = &'a Command<'a>> + Clone,
        missing: Missing,
    ) -> Result<Committed> {
        self.count_changes(|writer| {
            if !self.latest.get().indexes.are_in_ram() && commands.clone().any(Command::searches) {
                writer.load_indexes()?;
            }
            writer.commit(&mut commands, missing)
        })
    }

    /// Runs a commit, and has tables built once enough has changed.
    pub(super) fn count_changes(
        &self,
        commit: impl FnOnce(&mut Writer) -> Result<Committed>,
    ) -> Result<Committed> {
        let rows = || self.latest.get().contents.catalog.rows.len();
        let rows_before = rows();
        let committed = self.write(commit)?;
        let changes =
            committed.remembered.len() + committed.updated + rows_before.saturating_sub(rows());
        let before = self.changes.fetch_add(changes, Relaxed);
        if before % CHANGES_PER_WAKING + changes >= CHANGES_PER_WAKING {
            self.index_after_writes();
        }
        Ok(committed)
    }

    pub(super) fn forecast_settings(&self, patch: SettingsPatch) -> Result<Removals> {
        let role = self.role.lock();
        let position = match &*role {
            Role::Reader(position) => *position,
            Role::Writer(writer, _) => writer.position(),
            Role::Closed => return Err(Error::Closed),
        };
        let view = self.latest.get();
        drop(role);
        write::removals::forecast(&self.folder, view, position, patch)
    }

    /// A writer waits up to `timeout`, if it needs a turn.
    pub(super) fn refresh(&self, timeout: Duration) -> Result<()> {
        if !self.options.read_only {
            return self.with_writer(&mut |writer, turns| turns.refresh(writer, timeout));
        }
        let Role::Reader(position) = &mut *self.role.lock() else { return Err(Error::Closed) };
        let (old, listing) = (self.latest.get(), require_store(&self.folder)?);
        let mut new = CatchUp::read(&self.folder, &listing, &old, *position, ReadScope::WRITTEN)?;
        new.flaws.iter().for_each(Flaw::log);
        new.view.indexes.flush(FLUSH_ROWS_MIN);
        *position = new.position;
        self.latest.set(new.view.into());
        Ok(())
    }

    pub(super) fn takes_turns(&self) -> bool {
        matches!(&*self.role.lock(), Role::Writer(_, turns) if !turns.keeps_its_turn())
    }

    pub(super) fn close(&self) -> Result<()> {
        let mut role = self.role.lock();
        match std::mem::replace(&mut *role, Role::Closed) {
            Role::Writer(mut writer, turns) => turns.close(&mut writer),
            Role::Reader(_) | Role::Closed => Ok(()),
        }
    }
}
