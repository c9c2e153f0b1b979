//! Running the [`Indexer`](crate::indexing::Indexer), for a caller or on the store's own thread.

use super::Shared;
use crate::disk::Sharing;
use crate::format::names::INDEXER_CLAIM;
use crate::indexing::{BuildOptions, BuildTrigger};
use crate::write::tables;
use crate::{Error, Result};

impl Shared {
    pub(super) fn index_in_background(&self) {
        let mut trigger = BuildTrigger::Opening;
        loop {
            match self.reindex(trigger) {
                Ok(()) | Err(Error::Interrupted | Error::Closed) => {}
                Err(error) => log::warn!("an index was not built: {error}"),
            }
            if self.index_alarm.is_stopped() || !self.index_alarm.wait(None) {
                return;
            }
            trigger = BuildTrigger::Writes;
        }
    }

    /// Wakes the indexing thread. A store without one builds no tables by day, unless the writer
    /// itself is going to search: it would then scan ever more vectors for each memory.
    pub(super) fn index_after_writes(&self) {
        if self.options.background && self.options.indexes {
            return self.index_alarm.ring();
        }
        if let Ok(true) = self.write(|writer| writer.prepare_to_search())
            && let Err(error) = self.reindex(BuildTrigger::Writes)
        {
            log::warn!("an index was not built: {error}");
        }
    }

    pub(super) fn reindex(&self, trigger: BuildTrigger) -> Result<()> {
        let is_background = trigger.is_background();
        let claim = is_background.then(|| self.folder.claim(INDEXER_CLAIM, Sharing::Exclusive));
        let _claim = match claim.transpose() {
            // Another process is building, and this one will take up its tables.
            Err(Error::Locked { .. }) => return Ok(()),
            claim => claim?,
        };
        self.write(|_| Ok(()))?;
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let progress = |work: &str, share| {
            if self.index_alarm.is_stopped() {
                Err(Error::Interrupted)
            } else if is_background {
                Ok(())
            } else {
                self.options.report(work, share)
            }
        };
        self.indexer.run(&BuildOptions {
            trigger,
            threads: if is_background { 1 } else { self.options.threads.unwrap_or_else(cores) },
            progress: &progress,
            install: &|change| self.write(|writer| tables::install(writer, &change)),
        })
    }
}
