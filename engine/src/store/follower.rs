//! Waiting for commits, whichever process makes them.

use std::fmt;
use std::time::{Duration, Instant};

use super::{Snapshot, Store};
use crate::disk::Watch;
use crate::{Changes, Error, Result};

const BUSY_PAUSE: Duration = Duration::from_millis(10);

/// Tells of each change to a store, soon after its commit. Get one from [`Store::follow`].
///
/// ```
/// # use std::time::Duration;
/// # use dormouse::{Memory, Store};
/// # let folder = tempfile::tempdir().unwrap();
/// # let (path, writer) = (folder.path(), Store::builder().open(folder.path())?);
/// let mut follower = Store::builder().read_only(true).open(path)?.follow();
/// writer.remember(Memory::new().note("the door is open"))?;
/// while let Some(changes) = follower.wait(Duration::from_millis(10))? {
///     for id in changes.added {
///         println!("{:?}", follower.snapshot().details(id)?.note);
///     }
/// }
/// # Ok::<(), dormouse::Error>(())
/// ```
pub struct Follower {
    store: Store,
    watch: Box<dyn Watch>,
    snapshot: Snapshot,
}

impl Follower {
    pub(super) fn new(store: Store) -> Self {
        Self { watch: store.folder().watch(), snapshot: store.snapshot(), store }
    }

    /// The store as it was when the following began, or when [`wait`](Self::wait) last returned.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// Waits for a commit after [`snapshot`](Self::snapshot), moves on to the latest one, and says
    /// what all those commits did. That is empty if they touched no memory. `None` means that the
    /// time ran out.
    ///
    /// # Errors
    /// Those of [`Store::refresh`], but for [`Error::Busy`]. Nothing is missed: the next call goes
    /// on from the same snapshot.
    pub fn wait(&mut self, timeout: Duration) -> Result<Option<Changes>> {
        let start = Instant::now();
        let revision = |snapshot: &Snapshot| snapshot.view.contents.catalog.counters.revision;
        loop {
            let left = || timeout.saturating_sub(start.elapsed());
            let is_busy = match self
                .store
                .connection()
                .refresh(left().min(self.store.options().busy_timeout))
            {
                // The commit that is under way will be seen when it ends.
                Err(Error::Busy { .. }) => true,
                refreshed => refreshed.map(|()| false)?,
            };
            // Take a new snapshot even if there was no commit, so that the old one's files can be
            // closed.
            let old = std::mem::replace(&mut self.snapshot, self.store.snapshot());
            let changes = self.snapshot.changes_since(&old);
            if revision(&old) != revision(&self.snapshot) || changes != Changes::default() {
                return Ok(Some(changes));
            }
            drop(old);
            if left().is_zero() {
                return Ok(None);
            }
            // Poll while the store is busy, since a writer that is killed in its turn raises no
            // event.
            let pause = if is_busy { left().min(BUSY_PAUSE) } else { left() };
            let path = self.store.path();
            self.watch.wait(pause).map_err(|cause| Error::Io { path: path.into(), cause })?;
        }
    }
}

impl fmt::Debug for Follower {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Follower").field("store", &self.store).finish_non_exhaustive()
    }
}
