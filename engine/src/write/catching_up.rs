//! Taking in what other writers have done. [`turns`](super::turns) decides how much to look at.

use std::sync::Arc;

use super::Writer;
use super::reserve::Reserve;
use crate::Result;
use crate::advance::Advance;
use crate::format::{LOG_FILE, names};
use crate::indexing::TableFiles;
use crate::log::receipt::Receipt;
use crate::log::{Position, Reach};
use crate::recovery::{Flaw, require_store};
use crate::space::Maintenance;
use crate::view::View;

/// A writer counts as alone again once it has made so many commits in a row.
const LONE_COMMITS: u64 = 256;

/// What has happened since a writer's last turn, if files have changed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Since {
    /// Every turn has ended well.
    OrderlyTurns,
    /// Another writer has recovered the store, perhaps from a failed sync. The file that this one
    /// has open would report that failure again.
    Recovery,
    /// The last turn may have been cut short, so nothing is trusted more than at opening.
    Interruption,
}

impl Writer {
    /// Reads the acknowledged commits and the files that they name, which needs no turn.
    pub(super) fn read_files(&mut self) -> Result<()> {
        let listing = require_store(&self.folder)?;
        let advance = Advance::read(&self.folder, &listing, self.place(), Reach::ACKNOWLEDGED)?;
        // The receipt may lag behind what this writer has seen.
        if advance.view.contents.catalog.counters.revision >= self.catalog().counters.revision {
            self.adopt(advance);
        }
        Ok(())
    }

    /// Reads on in the log, if the files are still those that this writer knows.
    pub(super) fn read_log(&mut self, receipt: Option<&Receipt>, reach: Reach) -> Result<()> {
        let is_behind = receipt.is_some_and(|it| it.revision > self.catalog().counters.revision);
        if is_behind || reach.past_receipt && self.has_more()? {
            self.adopt(Advance::read_log(self.place(), receipt, reach)?);
        }
        Ok(())
    }

    /// Whether another writer has begun a commit after those that this one has read.
    pub(super) fn has_more(&self) -> Result<bool> {
        self.position().has_head_in(&self.view.contents.files[&LOG_FILE])
    }

    /// Whether another writer has made one of the recent commits.
    pub(super) fn has_other_writers(&self) -> bool {
        let revision = self.catalog().counters.revision;
        self.last_by_others.is_some_and(|last| revision < last + LONE_COMMITS)
    }

    /// Makes the loose rows quick to search, if there are at least so many. It needs no turn.
    pub(super) fn settle_indexes(&mut self, rows: usize) {
        if self.view.indexes.has_loose(rows) {
            let mut indexes = self.view.indexes.clone();
            indexes.settle(rows);
            self.publish(View::new(self.view.contents.clone(), indexes));
        }
    }

    /// Looks at all the files anew, in a turn.
    pub(super) fn rejoin(&mut self, since: Since) -> Result<()> {
        let listing = require_store(&self.folder)?;
        self.folder.count_files(listing.iter().filter(|(name, _)| names::is_ours(name)).cloned());
        // Before it is read, so that a sync reports whatever fails from here on.
        let named = self.folder.open_needed(names::LOG, true)?;
        let (file, reach) = if since == Since::Interruption {
            (Arc::new(named), Reach::RECOVERED)
        } else if since == Since::OrderlyTurns && self.log.lies_in(&named)? {
            (self.log.file.clone(), Reach::WRITTEN)
        } else {
            (Arc::new(named), Reach { past_cache: true, ..Reach::WRITTEN })
        };
        let advance = Advance::read(&self.folder, &listing, self.place(), reach)?;
        let known = self.catalog().counters.revision;
        if advance.view.contents.catalog.counters.revision < known {
            return Err(file.damaged(format!("commit {known} was durable, but it is gone")));
        }
        self.reserve = Reserve::open(&self.folder)?;
        self.log.renew(file, advance.position)?;
        self.adopt(advance);
        if since == Since::Interruption {
            self.remove_stray_tables()?;
            self.recover()?;
        }
        Ok(())
    }

    /// A table may be of commits that were lost, whose numbers will be used again.
    pub(super) fn remove_stray_tables(&self) -> Result<()> {
        let tables = TableFiles::open(&self.folder, &self.folder.list()?)?;
        let store_id = self.position().store_id;
        tables.warn_of_damaged_headers(store_id);
        tables.chains(store_id, self.catalog()).remove_other_files(&self.folder)
    }

    /// Clears away what a writer that was cut short may have left.
    pub(super) fn recover(&mut self) -> Result<()> {
        self.log.recover(self.catalog().counters)?;
        self.show_if_durable();
        self.sweep()?;
        // The log comes from a disk with smaller blocks, so a commit would rewrite its last one.
        if !self.position().end.is_multiple_of(self.log.block_bytes)
            && let Err(error) = self.attempt(&mut |writer| writer.run(&Maintenance::Checkpoint))
        {
            log::warn!("the log still ends in the middle of a block: {error}");
        }
        Ok(())
    }

    fn place(&self) -> (&View, Position) {
        (&self.view, self.position())
    }

    fn adopt(&mut self, Advance { view, position, touched, flaws }: Advance) {
        self.note_flaws(&flaws);
        flaws.iter().for_each(Flaw::log);
        self.changes_by_others += touched.len();
        let revision = view.contents.catalog.counters.revision;
        if revision > self.catalog().counters.revision {
            self.last_by_others = Some(revision);
        }
        self.follow_dreams(touched.into_iter(), &view.contents.catalog);
        self.log.position = position;
        self.publish(view);
        self.follow_budget();
    }
}
