//! Freeing space without losing data: the checkpoints and compactions that [`crate::space`] asks
//! for.
//!
//! Each of them copies the live records out of the log or out of a few segments, commits their new
//! places, and removes the old files. None changes anything that a reader can see, so a power cut
//! in the middle of one loses nothing.
//!
//! A budget is known in advance, so space is freed before a write. A full disk shows only when a
//! write fails, so space is freed then, and the write is tried again.

use super::committer::Committer;
use super::reserve::Reserve;
use super::staging::Staged;
use crate::disk::BLOCK_BYTES;
use crate::error::if_room;
use crate::format::{Counters, names};
use crate::indexing::table_space;
use crate::set_aside::SetAsideFile;
use crate::space::{
    self, CommitSize, Demand, Effort, EvictionEstimate, FileSizes, Maintenance, SpaceAction,
};
use crate::{Error, Result};

/// How many commits skip maintenance after it has failed, since it would likely fail again.
const PAUSE_COMMITS: u32 = 256;

pub(super) struct Maintainer {
    pub reserve: Reserve,
    set_aside_file: SetAsideFile,
    /// How many more commits go without maintenance.
    pause: u32,
}

impl Maintainer {
    pub fn new(reserve: Reserve) -> Self {
        Self { reserve, set_aside_file: SetAsideFile::default(), pause: 0 }
    }

    /// Does the maintenance that follows a commit. A failure is only logged, since the commit
    /// stands.
    pub fn after_commit(&mut self, committer: &mut Committer) {
        self.pause = self.pause.saturating_sub(1);
        if self.pause == 0
            && let Err(error) = self.restore_headroom(committer)
        {
            log::warn!("space was not given back: {error}");
            self.pause = PAUSE_COMMITS;
        }
    }

    /// Frees waste and refills the reserve, so that the next commit finds room. It evicts nothing.
    pub fn restore_headroom(&mut self, committer: &mut Committer) -> Result<()> {
        self.maintain(committer, committer.usage().effort_after_commit())?;
        if_room(self.free_waste_for(committer, CommitSize::default(), Demand::Spare, None))?;
        let filled = self.reserve.fill(committer);
        if matches!(filled, Err(Error::DiskFull { .. })) {
            committer.close_removed_files();
        }
        if if_room(filled)?.is_none() {
            self.maintain(committer, Effort::DiskFull)?;
            self.reserve.top_up(committer)?;
        }
        self.save_known_damage(committer);
        Ok(())
    }

    /// Leaves the files as small as is cheap, before the store is closed.
    pub fn before_close(&mut self, committer: &mut Committer) -> Result<()> {
        let maintained = self.maintain_once(committer, Effort::Close);
        committer.trim_log()?;
        self.save_known_damage(committer);
        let refilled = match maintained {
            Ok(false) => Ok(()),
            // A checkpoint may have released the reserve, even if it then failed.
            tried => tried.and(self.reserve.top_up(committer)),
        };
        if let Err(error) = refilled {
            log::warn!("space was not given back: {error}");
        }
        Ok(())
    }

    /// Writes a commit that adds data. If it finds no room, this frees nearly all waste and tries
    /// again. The last resort is to remove the index tables, if they are larger than the commit.
    pub fn write_with_retries(
        &mut self,
        committer: &mut Committer,
        staged: &Staged<'_>,
    ) -> Result<()> {
        let write = &mut |committer: &mut Committer| committer.write(staged);
        if if_room(self.reserve.fill_then(committer, write))?.is_some() {
            return Ok(());
        }
        self.maintain(committer, Effort::DiskFull)?;
        match self.reserve.fill_then(committer, write) {
            Err(Error::DiskFull { .. })
                if table_space::bytes_taken(committer.folder()) > staged.size.record_bytes =>
            {
                table_space::remove_all(committer.folder())?;
                self.reserve.fill_then(committer, write)
            }
            result => result,
        }
    }

    /// Frees waste until the budget has the room that is demanded. If that is not enough, it
    /// returns the policy's next action, which is to plan an eviction or to carry out the planned
    /// one.
    pub fn free_waste_for(
        &mut self,
        committer: &mut Committer,
        commit: CommitSize,
        demand: Demand,
        mut planned: Option<EvictionEstimate>,
    ) -> Result<Option<SpaceAction>> {
        if committer.budget().is_none() {
            return Ok(None);
        }
        loop {
            // Any action makes a planned eviction stale, so only the first round is told of it.
            let files = file_sizes(committer);
            match committer.usage().next_action(files, commit, demand, planned.take())? {
                Some(SpaceAction::TrimLog) => committer.trim_log()?,
                Some(SpaceAction::Maintain(maintenance)) => self.run(committer, &maintenance)?,
                Some(SpaceAction::DropTables) => table_space::remove_all(committer.folder())?,
                other => return Ok(other),
            }
        }
    }

    /// Does all maintenance that is worth the effort, as far as there is room for it.
    fn maintain(&mut self, committer: &mut Committer, effort: Effort) -> Result<()> {
        while if_room(self.maintain_once(committer, effort))? == Some(true) {}
        Ok(())
    }

    /// Does one checkpoint or compaction if any is worth the effort, and returns whether it did.
    pub fn maintain_once(&mut self, committer: &mut Committer, effort: Effort) -> Result<bool> {
        let usage = committer.usage();
        if let Some(maintenance) = usage.next_maintenance(effort) {
            return self.run(committer, &maintenance).map(|()| true);
        }
        if committer.log().spare_bytes() > usage.log_spare_bytes_max(effort) {
            committer.trim_log()?;
        }
        Ok(false)
    }

    /// Compacts one segment that has stale heads, and returns whether there was one. Segments that
    /// are newer than `start` are left alone, so that a loop of this ends.
    pub fn compact_stale_heads(
        &mut self,
        committer: &mut Committer,
        start: &Counters,
    ) -> Result<bool> {
        let catalog = committer.catalog();
        let stale = catalog.edits.iter().filter(|(_, edit)| edit.is_head_stale);
        let files = stale.filter_map(|(id, _)| Some(catalog.rows.get(id)?.extent.file));
        let found = files
            .filter(|file| *file <= start.last_segment)
            .filter_map(|file| Some(catalog.segments[catalog.segment_position(file)?].entry))
            // A budget has no scratch space for a record that needed a segment to itself.
            .find(|entry| entry.records > 1 || committer.budget().is_none());
        let Some(entry) = found else { return Ok(false) };
        self.run(committer, &Maintenance::Compact(vec![entry.number])).map(|()| true)
    }

    /// Carries out one checkpoint or compaction, and removes the files that it has replaced.
    pub fn run(&mut self, committer: &mut Committer, maintenance: &Maintenance) -> Result<()> {
        committer.folder().check_writable()?;
        // A commit should not have to wait for the copying before it is durable.
        committer.make_durable()?;
        if committer.budget().is_some() {
            // Near the budget, a first try with the reserve in place would only fail.
            self.reserve.release()?;
        }
        let mut growth_left = self.head_growth_max(committer)?;
        self.reserve.spend_on(committer, &mut |committer| {
            // Only the first try lets heads grow, since the reserve has room for a plain copy
            // alone.
            let growth_max = std::mem::take(&mut growth_left);
            match maintenance {
                Maintenance::Checkpoint => committer.checkpoint(None, growth_max),
                Maintenance::Compact(numbers) => committer.compact(numbers, growth_max),
            }
        })?;
        committer.remove_orphans()
    }

    /// How many bytes a copy may add by bringing stale heads up to date. Without a budget, they may
    /// take any space but the reserve's.
    fn head_growth_max(&mut self, committer: &Committer) -> Result<u64> {
        let catalog = committer.catalog();
        let budget = committer.budget();
        if catalog.edits.len() == 0 {
            return Ok(0);
        }
        if budget.is_none() && if_room(self.reserve.fill(committer))?.is_none() {
            return Ok(0);
        }
        Ok(space::head_growth_max(catalog.live_bytes(), catalog.checkpoint_bytes(), budget))
    }

    fn save_known_damage(&mut self, committer: &Committer) {
        let records = committer.view().contents.set_aside.live(committer.catalog());
        self.set_aside_file.save(committer.folder(), records);
    }
}

fn file_sizes(committer: &Committer) -> FileSizes {
    let folder = committer.folder();
    let catalog = committer.catalog();
    FileSizes {
        // The folder itself takes a block.
        bytes: BLOCK_BYTES + folder.bytes_of(|name| name != names::RESERVE),
        log_spare_bytes: committer.log().spare_bytes(),
        table_bytes: table_space::bytes_taken(folder),
        table_bytes_needed: table_space::bytes_needed(catalog, &catalog.vectors),
    }
}
