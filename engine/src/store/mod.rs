//! The store: the handle that users hold, and the threads behind it.

mod alarm;
mod backlog;
mod builder;
mod claim;
mod consolidation;
mod follower;
mod forecast;
mod indexing;
mod night;
mod opening;
mod overtaking;
mod recorder;
mod refusals;
mod shared;
mod snapshot;
mod states;
mod transaction;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;

pub use builder::Builder;
pub use claim::Claim;
pub use follower::Follower;
pub use night::Night;
pub use recorder::Recorder;
pub(crate) use shared::Shared;
pub use snapshot::{Snapshot, Stats, Summary};
pub use transaction::{Committed, Transaction};

use crate::indexing::BuildTrigger;
use crate::lock::Mutex;
use crate::space::Effort;
use crate::write::{Command, Missing};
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

/// The threads hold only `shared`, so that dropping the last handle ends them.
struct Open {
    shared: Arc<Shared>,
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

    fn start(shared: Shared) -> Result<Self> {
        let open = Open { shared: Arc::new(shared), threads: Mutex::default() };
        let options = &open.shared.options;
        if options.background && !options.read_only {
            open.spawn("dormouse-commit", Shared::commit_in_background)?;
            if options.indexes {
                open.spawn("dormouse-index", Shared::index_in_background)?;
            }
        }
        Ok(Self(Arc::new(open)))
    }

    /// Adds a memory, or updates the one that has its key.
    pub fn remember(&self, memory: Memory) -> Result<MemoryId> {
        Ok(self.transaction_of(|transaction| transaction.remember(memory)).commit()?[0])
    }

    /// Adds a memory, or [reinforces the one of the same thing](Transaction::remember_unless_known),
    /// and returns the id of either.
    pub fn remember_unless_known(&self, memory: Memory) -> Result<MemoryId> {
        let transaction = self.transaction_of(|new| new.remember_unless_known(memory));
        Ok(transaction.commit()?[0])
    }

    /// Adds many memories, all or none, much faster than one at a time.
    pub fn remember_many(
        &self,
        memories: impl IntoIterator<Item = Memory>,
    ) -> Result<Vec<MemoryId>> {
        self.transaction_of(|transaction| {
            memories.into_iter().fold(transaction, Transaction::remember)
        })
        .commit()
    }

    /// As [`remember_many`](Self::remember_many), straight from matrices.
    pub fn remember_rows(&self, rows: Rows<'_>) -> Result<Vec<MemoryId>> {
        let command = Command::RememberRows(rows.into(), self.now());
        Ok(self.shared().commit_in_order(&[command], Missing::Refuse)?.remembered)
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

    /// Keeps a memory from fading, and from giving way to a budget.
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

    /// For a control loop, which must never wait for the disk.
    pub fn recorder(&self) -> Recorder {
        Recorder::new(self.clone())
    }

    /// As [`Recorder::flush`] for all recorders: it also fails if a write of any was refused and
    /// nobody has heard of that yet.
    pub fn flush(&self) -> Result<()> {
        self.shared().flush(None)
    }

    /// The store as it is now, for reading.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot { view: self.shared().latest.get(), clock: self.shared().options.clock.clone() }
    }

    /// The best matches, best first. Short for [`Snapshot::recall`].
    pub fn recall(&self, query: Query<'_>) -> Result<Vec<Hit>> {
        self.snapshot().recall(query)
    }

    /// Takes in all that other processes have committed. A store that is open for writing also does
    /// that before each write, and by itself once a second.
    pub fn refresh(&self) -> Result<()> {
        self.shared().refresh(self.shared().options.busy_timeout)
    }

    /// Starts to follow the commits after the present [`snapshot`](Self::snapshot).
    pub fn follow(&self) -> Follower {
        Follower::new(self.clone())
    }

    /// Sleeps: merges what repeats, lowers every unpinned score and removes what reaches zero, in one
    /// transaction. Then it gives the space back and moves the day into the long-term index. Other threads go on
    /// reading and writing meanwhile. [`Snapshot::forecast`] is the dry run.
    pub fn nrem(&self) -> Result<Night> {
        self.sleep(None)
    }

    /// As [`nrem`](Self::nrem), with another decay for this night alone.
    pub fn nrem_with_decay(&self, decay: f64) -> Result<Night> {
        self.sleep(Some(decay))
    }

    fn sleep(&self, decay: Option<f64>) -> Result<Night> {
        self.shared().commit_backlog_if_room();
        let nrem = self.shared().commit_nrem(decay)?;
        let unfinished = self.shared().consolidate(Effort::Night, BuildTrigger::Night).err();
        unfinished
            .iter()
            .for_each(|error| log::warn!("the night's tidying is unfinished: {error}"));
        Ok(Night::new(self.clone(), nrem, unfinished))
    }

    /// Frees the space of all that is forgotten and rebuilds the indexes, with no decay.
    pub fn compact(&self) -> Result<()> {
        self.shared().commit_backlog_if_room();
        self.shared().consolidate(Effort::All, BuildTrigger::Compaction)
    }

    /// Builds the index now if many vectors are not indexed yet. Call it after a bulk load, so that
    /// the next program to open the store finds it indexed.
    pub fn reindex(&self) -> Result<()> {
        self.shared().reindex(BuildTrigger::Request)
    }

    /// What [`Transaction::force_configure`] would remove at once with these settings, or why it
    /// would refuse them. It changes nothing, and works on a read-only store.
    pub fn forecast_settings(&self, patch: impl Into<SettingsPatch>) -> Result<Removals> {
        self.shared().forecast_settings(patch.into())
    }

    /// The folder, as an absolute path.
    pub fn path(&self) -> &Path {
        self.shared().folder.path()
    }

    /// A random number that the store got when it was made, and that its backups share.
    pub fn identity(&self) -> u64 {
        self.shared().store_id
    }

    /// The length of all its files.
    pub fn bytes(&self) -> Result<u64> {
        let files = self.shared().folder.list()?.into_iter();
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
        (self.shared().options.clock)()
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.0.shared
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
    fn spawn(&self, name: &str, work: fn(&Shared)) -> Result<()> {
        let shared = self.shared.clone();
        let thread = std::thread::Builder::new().name(name.into()).spawn(move || work(&shared));
        let path = self.shared.folder.path();
        self.threads.lock().push(thread.map_err(|cause| Error::Io { path: path.into(), cause })?);
        Ok(())
    }

    fn close(&self) -> Result<()> {
        self.shared.backlog.close();
        self.shared.index_alarm.stop();
        for thread in self.threads.lock().drain(..) {
            // A panic there has been printed, and must not keep the backlog from the disk.
            let _ = thread.join();
        }
        let flushed = self.shared.flush(None);
        flushed.and(self.shared.close())
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        if let Err(error) = self.close() {
            log::error!("closing {}: {error}", self.shared.folder.path().display());
        }
    }
}
