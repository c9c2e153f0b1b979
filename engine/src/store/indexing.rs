//! Running the [`Indexer`], for a caller or on the store's own thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Builder;
use super::connection::{CHANGES_PER_WAKING, Connection};
use crate::disk::Sharing;
use crate::format::names::INDEXER_CLAIM;
use crate::indexing::{BuildOptions, BuildTrigger, Indexer, Lease};
use crate::write::{Writer, tables};
use crate::{Error, Result};

pub(super) struct IndexRunner {
    connection: Arc<Connection>,
    options: Arc<Builder>,
    indexer: Indexer,
    /// How many memories this process has written or removed since the store was opened.
    changes: AtomicUsize,
}

impl IndexRunner {
    pub fn new(connection: Arc<Connection>, options: Arc<Builder>, lease: Arc<Lease>) -> Self {
        let folder = connection.folder.clone();
        let indexer = Indexer::new(folder, connection.store_id, lease);
        Self { connection, options, indexer, changes: AtomicUsize::new(0) }
    }

    /// The indexing thread's work, until [`stop`](Self::stop).
    pub fn run_in_background(&self) {
        let wakeup = &self.connection.index_wakeup;
        let mut trigger = BuildTrigger::Opening;
        loop {
            match self.reindex(trigger) {
                Ok(()) | Err(Error::Interrupted | Error::Closed) => {}
                Err(error) => log::warn!("an index was not built: {error}"),
            }
            if wakeup.is_stopped() || !wakeup.wait(None) {
                return;
            }
            trigger = BuildTrigger::Writes;
        }
    }

    /// Ends the indexing thread, and interrupts any build.
    pub fn stop(&self) {
        self.connection.index_wakeup.stop();
    }

    /// Counts the memories that a commit has written or removed. Once they are many, it has the
    /// tables built that are due.
    pub fn note_changes(&self, count: usize) {
        let before = self.changes.fetch_add(count, Relaxed);
        if before % CHANGES_PER_WAKING + count < CHANGES_PER_WAKING {
            return;
        }
        if self.options.background && self.options.indexes {
            self.connection.index_wakeup.notify();
            return;
        }
        // A store without an indexing thread builds no tables by day, unless the writer itself
        // searches. That would otherwise scan ever more vectors for each memory.
        if let Ok(true) = self.connection.write(Writer::prepare_to_search)
            && let Err(error) = self.reindex(BuildTrigger::Writes)
        {
            log::warn!("an index was not built: {error}");
        }
    }

    /// Builds the tables that are due, on the calling thread.
    pub fn reindex(&self, trigger: BuildTrigger) -> Result<()> {
        let connection = &self.connection;
        let is_background = trigger.is_background();
        let claim =
            is_background.then(|| connection.folder.claim(INDEXER_CLAIM, Sharing::Exclusive));
        let _claim = match claim.transpose() {
            // Another process is building, and this one will load its tables.
            Err(Error::Locked { .. }) => return Ok(()),
            claim => claim?,
        };
        connection.catch_up()?;
        let progress = |work: &str, share| {
            if connection.index_wakeup.is_stopped() {
                Err(Error::Interrupted)
            } else if is_background {
                Ok(())
            } else {
                self.options.report(work, share)
            }
        };
        self.indexer.run(&BuildOptions {
            trigger,
            threads: if is_background { 1 } else { self.options.thread_count() },
            progress: &progress,
            contents: &|| connection.latest.get().contents.clone(),
            indexes: &|| connection.latest.get().indexes.clone(),
            install: &|change| connection.write(|writer| tables::install(writer, &change)),
        })
    }
}
