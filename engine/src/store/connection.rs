//! This process's connection to a store's files, as a reader or as a writer.
//!
//! All threads of an open store reach the writer through here, one at a time. Reading needs no
//! lock: it takes the latest view.

use std::sync::Arc;
use std::time::Duration;

use super::wakeup::Wakeup;
use crate::catch_up::CatchUp;
use crate::creation::require_store;
use crate::disk::Folder;
use crate::index::FLUSH_ROWS_MIN;
use crate::lock::FairMutex;
use crate::log::{Position, ReadScope};
use crate::recovery::Flaw;
use crate::view::{Latest, View};
use crate::write::{Turns, Writer, removals};
use crate::{Error, Removals, Result, SettingsPatch};

/// The indexing thread is woken each time that this many memories have come or gone.
pub(super) const CHANGES_PER_WAKING: usize = 1024;

pub(super) enum Role {
    /// Read-only, with how far the log has been read.
    Reader(Position),
    Writer(Box<Writer>, Turns),
    Closed,
}

pub(super) struct Connection {
    pub folder: Arc<Folder>,
    pub latest: Arc<Latest>,
    pub store_id: u64,
    /// Is notified when other processes have changed many memories.
    pub index_wakeup: Wakeup,
    busy_timeout: Duration,
    is_read_only: bool,
    /// Fair, so that a loop of compaction steps cannot starve a commit.
    role: FairMutex<Role>,
}

impl Connection {
    pub fn new(
        folder: Arc<Folder>,
        latest: Arc<Latest>,
        store_id: u64,
        busy_timeout: Duration,
        role: Role,
    ) -> Self {
        Self {
            folder,
            latest,
            store_id,
            index_wakeup: Wakeup::new(),
            busy_timeout,
            is_read_only: matches!(role, Role::Reader(_)),
            role: FairMutex::new(role),
        }
    }

    /// The store at the last durable commit that this process knows.
    pub fn view(&self) -> Arc<View> {
        self.latest.get()
    }

    /// Runs a job in a turn of this store's writer. What it commits is durable by the return.
    pub fn write<T>(&self, job: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let (mut job, mut value) = (Some(job), None);
        // The job is passed on as a trait object, so that one copy of the turn's code serves all.
        self.take_turn(&mut |writer| {
            value = job.take().map(|job| job(writer)).transpose()?;
            Ok(())
        })?;
        Ok(value.expect("a turn that succeeds has run its job"))
    }

    /// Takes a turn only to read all that other writers have committed.
    pub fn catch_up(&self) -> Result<()> {
        self.take_turn(&mut |_| Ok(()))
    }

    fn take_turn(&self, job: &mut dyn FnMut(&mut Writer) -> Result<()>) -> Result<()> {
        self.with_writer(&mut |writer, turns| turns.run(writer, self.busy_timeout, job))
    }

    fn with_writer(
        &self,
        job: &mut dyn FnMut(&mut Writer, &mut Turns) -> Result<()>,
    ) -> Result<()> {
        match &mut *self.role.lock() {
            Role::Writer(writer, turns) => {
                let guard = FailOnPanic { folder: &self.folder, turns };
                let result = job(writer, guard.turns);
                std::mem::forget(guard);
                if writer.take_changes_by_others(CHANGES_PER_WAKING) {
                    self.index_wakeup.notify();
                }
                result
            }
            Role::Reader(_) => Err(Error::ReadOnly),
            Role::Closed => Err(Error::Closed),
        }
    }

    /// Reads what other processes have committed. A writer that needs a turn for that waits for up
    /// to `timeout`.
    pub fn refresh(&self, timeout: Duration) -> Result<()> {
        if !self.is_read_only {
            return self.with_writer(&mut |writer, turns| turns.refresh(writer, timeout));
        }
        let Role::Reader(position) = &mut *self.role.lock() else { return Err(Error::Closed) };
        let (old, listing) = (self.view(), require_store(&self.folder)?);
        let mut new = CatchUp::read(&self.folder, &listing, &old, *position, ReadScope::WRITTEN)?;
        new.flaws.iter().for_each(Flaw::log);
        new.view.indexes.flush(FLUSH_ROWS_MIN);
        *position = new.position;
        self.latest.set(new.view.into());
        Ok(())
    }

    pub fn forecast_settings(&self, patch: SettingsPatch) -> Result<Removals> {
        // The lock keeps the position and the view at the same commit.
        let role = self.role.lock();
        let position = match &*role {
            Role::Reader(position) => *position,
            Role::Writer(writer, _) => writer.position(),
            Role::Closed => return Err(Error::Closed),
        };
        let view = self.view();
        drop(role);
        removals::forecast(&self.folder, view, position, patch)
    }

    /// Whether this is a writer that lets other processes write between its turns.
    pub fn takes_turns(&self) -> bool {
        matches!(&*self.role.lock(), Role::Writer(_, turns) if !turns.keeps_its_turn())
    }

    pub fn close(&self) -> Result<()> {
        let mut role = self.role.lock();
        match std::mem::replace(&mut *role, Role::Closed) {
            Role::Writer(mut writer, turns) => turns.close(&mut writer),
            Role::Reader(_) | Role::Closed => Ok(()),
        }
    }
}

/// Is dropped only by a panic in the writer, and then makes the store refuse all further writes.
/// The log may be ahead of the view in RAM by then. Another commit would reuse a commit's number,
/// and the store would not open again.
struct FailOnPanic<'a> {
    folder: &'a Folder,
    turns: &'a mut Turns,
}

impl Drop for FailOnPanic<'_> {
    fn drop(&mut self) {
        self.folder.fail(Error::Invalid("the writer panicked".into()));
        self.turns.abandon();
    }
}
