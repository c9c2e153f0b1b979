//! The store: the handle that users hold, and the threads behind it.
//!
//! An open store has three parts, each with its own state. Each uses only those above it:
//!
//! | Part | What it owns | Its thread |
//! | --- | --- | --- |
//! | [`Connection`] | The latest view, and the writer behind a lock | None |
//! | [`IndexRunner`](indexing::IndexRunner) | The indexer, and a count of changes | `dormouse-index` builds tables. |
//! | [`Sequencer`] | The recorders' queue | `dormouse-commit` commits the queue and refreshes, once a second. |
//!
//! A direct write runs on its caller's thread: through the sequencer, which first commits what is
//! queued, and then through the connection to the writer. A read only takes the latest view.
//!
//! # Invariants
//!
//! - A recall, a snapshot and a recorded write take no lock that is ever held during I/O.
//! - The sequencer's lock comes before the connection's, and that comes before the folder's.

mod backlog;
mod builder;
mod claim;
mod connection;
mod consolidation;
mod follower;
mod forecast;
mod indexing;
mod night;
mod opening;
mod overtaking;
mod recorder;
mod refusals;
mod sequencer;
mod snapshot;
mod states;
mod transaction;
mod wakeup;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;

pub use builder::Builder;
pub use claim::Claim;
pub use follower::Follower;
pub use night::Night;
pub use recorder::Recorder;
pub use snapshot::{Snapshot, Stats, Summary};
pub use transaction::Transaction;

use self::connection::Connection;
use self::opening::Parts;
use self::sequencer::Sequencer;
use crate::disk::Folder;
use crate::indexing::BuildTrigger;
use crate::lock::Mutex;
use crate::space::Effort;
use crate::view::View;
use crate::write::{Command, OnMissing};
use crate::{
    Change, Error, Hit, Memory, MemoryId, Query, Removals, Result, Rows, SettingsPatch, Target,
    Time,
};

/// A robot's memory, in one folder. Clones share it, on any thread.
///
/// Each method that writes is one [`Transaction`]: it returns once the write would survive a power
/// cut, and changes nothing if it fails. So nothing needs closing, though dropping the last clone
/// commits what the [`Recorder`] still holds.
#[derive(Clone)]
pub struct Store(Arc<Open>);

/// The threads hold only the parts and not this, so dropping the last handle closes the store.
struct Open {
    parts: Parts,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

#[allow(clippy::missing_errors_doc, reason = "see Error, and the method that each one calls")]
impl Store {
    /// Starts the choice of how to open or make a store.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Opens a store that exists, for writing.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::builder().create(false).open(path)
    }

    fn start(parts: Parts) -> Result<Self> {
        let open = Open { parts, threads: Mutex::default() };
        let Parts { options, index_runner, sequencer, .. } = &open.parts;
        if options.background && !options.read_only {
            let sequencer = sequencer.clone();
            open.spawn("dormouse-commit", Box::new(move || sequencer.run_in_background()))?;
            if options.indexes {
                let index_runner = index_runner.clone();
                open.spawn("dormouse-index", Box::new(move || index_runner.run_in_background()))?;
            }
        }
        Ok(Self(Arc::new(open)))
    }

    /// Adds a memory, or updates the one that has its key.
    pub fn remember(&self, memory: Memory) -> Result<MemoryId> {
        Ok(self.transaction_of(|transaction| transaction.remember(memory)).commit()?[0])
    }

    /// Adds a memory, or [reinforces the stored memory of the same
    /// thing](Transaction::remember_unless_known). Returns the id of whichever it is.
    pub fn remember_unless_known(&self, memory: Memory) -> Result<MemoryId> {
        let transaction = self.transaction_of(|new| new.remember_unless_known(memory));
        Ok(transaction.commit()?[0])
    }

    /// Adds many memories, all or none, much faster than one at a time.
    pub fn remember_many(
        &self,
        memories: impl IntoIterator<Item = Memory>,
    ) -> Result<Vec<MemoryId>> {
        let mut transaction = self.transaction();
        for memory in memories {
            transaction.remember(memory);
        }
        transaction.commit()
    }

    /// As [`remember_many`](Self::remember_many), straight from matrices.
    pub fn remember_rows(&self, rows: Rows<'_>) -> Result<Vec<MemoryId>> {
        let command = Command::RememberRows(rows.into(), self.now());
        Ok(self.sequencer().commit_in_order(&[command], OnMissing::Refuse)?.remembered)
    }

    /// Changes the memories of some ids, of a key, or that pass a filter, and returns how many.
    pub fn update(&self, target: impl Into<Target>, change: impl Into<Change>) -> Result<usize> {
        let transaction = self.transaction_of(|transaction| transaction.update(target, change));
        Ok(transaction.commit_and_count()?.updated)
    }

    /// Removes a memory, pinned or not, and the dreams that were made from it. Their bytes leave
    /// the disk by the next sleep or compaction.
    pub fn forget(&self, id: MemoryId) -> Result<()> {
        self.transaction_of(|transaction| transaction.forget(id)).commit().map(drop)
    }

    /// Raises a memory's score, because it was of use.
    pub fn reinforce(&self, id: MemoryId) -> Result<()> {
        self.transaction_of(|transaction| transaction.reinforce(id)).commit().map(drop)
    }

    /// Keeps a memory from fading, and from being evicted by a budget.
    pub fn pin(&self, id: MemoryId) -> Result<()> {
        self.transaction_of(|transaction| transaction.pin(id)).commit().map(drop)
    }

    /// Lets a memory fade again.
    pub fn unpin(&self, id: MemoryId) -> Result<()> {
        self.transaction_of(|transaction| transaction.unpin(id)).commit().map(drop)
    }

    /// Starts several writes that happen whole or not at all.
    pub fn transaction(&self) -> Transaction {
        Transaction::new(self.clone())
    }

    /// A handle that queues writes, for a control loop that must never wait for the disk.
    pub fn recorder(&self) -> Recorder {
        Recorder::new(self.clone())
    }

    /// As [`Recorder::flush`], for all recorders. It also fails if a write of any recorder was
    /// refused, and that has not been reported yet.
    pub fn flush(&self) -> Result<()> {
        self.sequencer().flush(None)
    }

    /// The store as it is now, for reading.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot { view: self.view(), clock: self.options().clock.clone() }
    }

    /// The best matches, best first. Short for [`Snapshot::recall`].
    pub fn recall(&self, query: Query<'_>) -> Result<Vec<Hit>> {
        self.snapshot().recall(query)
    }

    /// Reads all that other processes have committed. A store that is open for writing also does
    /// this before each write, and by itself once a second.
    pub fn refresh(&self) -> Result<()> {
        self.connection().refresh(self.options().busy_timeout)
    }

    /// Starts to follow the commits after the present [`snapshot`](Self::snapshot).
    pub fn follow(&self) -> Follower {
        Follower::new(self.clone())
    }

    /// Sleeps. One transaction merges duplicates, lowers every unpinned score, and removes the
    /// memories whose scores reach zero. Then the space is freed, and the new memories move into
    /// the long-term index. Other threads go on reading and writing meanwhile.
    /// [`Snapshot::forecast`] is the dry run.
    pub fn nrem(&self) -> Result<Night> {
        self.sleep(None)
    }

    /// As [`nrem`](Self::nrem), with another decay for this night alone.
    pub fn nrem_with_decay(&self, decay: f64) -> Result<Night> {
        self.sleep(Some(decay))
    }

    fn sleep(&self, decay: Option<f64>) -> Result<Night> {
        self.commit_backlog_if_room();
        let nrem = consolidation::commit_nrem(&self.0.parts, decay)?;
        let unfinished =
            consolidation::consolidate(&self.0.parts, Effort::Night, BuildTrigger::Night).err();
        if let Some(error) = &unfinished {
            log::warn!("the night's tidying is unfinished: {error}");
        }
        Ok(Night::new(self.clone(), nrem, unfinished))
    }

    /// Frees the space of all that is forgotten and rebuilds the indexes, with no decay.
    pub fn compact(&self) -> Result<()> {
        self.commit_backlog_if_room();
        consolidation::consolidate(&self.0.parts, Effort::All, BuildTrigger::Compaction)
    }

    /// Builds the index now if many vectors are not indexed yet. Call it after a bulk load, so that
    /// the next program to open the store finds it indexed.
    pub fn reindex(&self) -> Result<()> {
        self.0.parts.index_runner.reindex(BuildTrigger::Request)
    }

    /// What [`Transaction::force_configure`] would remove at once with these settings, or why it
    /// would refuse them. It changes nothing, and works on a read-only store.
    pub fn forecast_settings(&self, patch: impl Into<SettingsPatch>) -> Result<Removals> {
        self.connection().forecast_settings(patch.into())
    }

    /// The folder, as an absolute path.
    pub fn path(&self) -> &Path {
        self.folder().path()
    }

    /// A random number that the store got when it was made, and that its backups share.
    pub fn identity(&self) -> u64 {
        self.connection().store_id
    }

    /// The total length of the store's files.
    pub fn bytes(&self) -> Result<u64> {
        let files = self.folder().list()?.into_iter();
        Ok(files
            .filter(|(name, _)| crate::format::names::is_ours(name))
            .map(|(_, bytes)| bytes)
            .sum())
    }

    /// Does now what dropping the last clone would, and reports what goes wrong: commits the
    /// recorder's backlog and stops being a writer. All clones then refuse writes; reading goes on.
    pub fn close(&self) -> Result<()> {
        self.0.close()
    }

    pub(crate) fn now(&self) -> Time {
        (self.options().clock)()
    }

    pub(crate) fn options(&self) -> &Builder {
        &self.0.parts.options
    }

    pub(crate) fn folder(&self) -> &Arc<Folder> {
        &self.connection().folder
    }

    pub(crate) fn view(&self) -> Arc<View> {
        self.connection().view()
    }

    /// See [`Sequencer::commit_backlog_if_room`].
    pub(crate) fn commit_backlog_if_room(&self) {
        self.sequencer().commit_backlog_if_room();
    }

    fn connection(&self) -> &Connection {
        &self.0.parts.connection
    }

    fn sequencer(&self) -> &Sequencer {
        &self.0.parts.sequencer
    }

    fn transaction_of(
        &self,
        fill: impl FnOnce(&mut Transaction) -> &mut Transaction,
    ) -> Transaction {
        let mut transaction = self.transaction();
        fill(&mut transaction);
        transaction
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").field("path", &self.path()).finish_non_exhaustive()
    }
}

impl Open {
    fn spawn(&self, name: &str, work: Box<dyn FnOnce() + Send>) -> Result<()> {
        let thread = std::thread::Builder::new().name(name.into()).spawn(work);
        let path = self.parts.connection.folder.path();
        self.threads.lock().push(thread.map_err(|cause| Error::Io { path: path.into(), cause })?);
        Ok(())
    }

    fn close(&self) -> Result<()> {
        let Parts { connection, index_runner, sequencer, .. } = &self.parts;
        sequencer.backlog.close();
        index_runner.stop();
        for thread in self.threads.lock().drain(..) {
            // A thread's panic has been printed already, and must not keep the backlog from being
            // committed.
            let _ = thread.join();
        }
        let flushed = sequencer.flush(None);
        flushed.and(connection.close())
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        if let Err(error) = self.close() {
            log::error!("closing {}: {error}", self.parts.connection.folder.path().display());
        }
    }
}
