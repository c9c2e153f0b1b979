//! Finding room for a write, under a budget or on a full disk.
//!
//! A budget is known in advance, so the writer takes the steps that [`crate::space`] asks for before
//! it writes. A full disk shows only when a write fails, so the writer frees space and tries again.
//!
//! Freeing space takes space, for the commit that forgets and for the copy of a segment. The reserve
//! holds that much, and only such work may use it. A budget counts it like any other file.

use super::Writer;
use super::staging::Staged;
use crate::disk::BLOCK_BYTES;
use crate::format::names;
use crate::indexing::space as tables;
use crate::sleep::budget::{self, Claim, Eviction};
use crate::space::{Commit, Effort, Files, Proposal, Step};
use crate::{Error, Result};

/// Turns the error of a full disk or budget into `None`.
pub(super) fn found_room<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_out_of_room() => Ok(None),
        result => result.map(Some),
    }
}

impl Writer {
    /// Frees space and evicts until the commit fits the budget, or without one until a small commit
    /// would.
    pub(super) fn make_room(&mut self, mut staged: Option<&mut Staged<'_>>) -> Result<()> {
        let Some(bytes_max) = self.bytes_max else { return Ok(()) };
        let mut is_thorough = false;
        while let Some(step) = self.next_step(staged.as_deref(), bytes_max, is_thorough)? {
            // States that are over their share may be replaced by smaller ones, but may not evict.
            if let (Step::Evict(_), Some(staged)) = (&step, &staged)
                && !staged.restores_budget
            {
                budget::check_save(self.catalog(), bytes_max, staged.state_bytes())?;
            }
            match (step, &mut staged) {
                (Step::TrimLog, _) => self.log.trim()?,
                (Step::Maintain(maintenance), _) => self.run(&maintenance)?,
                (Step::DropTables, _) => tables::give_up(&self.folder)?,
                (Step::Evict(eviction), staged) if eviction.takes_stored(self.catalog()) => {
                    self.append_plain(|catalog| eviction.delta(catalog))?;
                    if let Some(staged) = staged {
                        staged.follow_eviction(self.catalog())?;
                    }
                }
                // This eviction takes only the commit's own new memories. They are turned away only
                // if a thorough search for waste has not made room for them either.
                (Step::Evict(eviction), Some(staged)) if is_thorough => {
                    staged.turn_away(&eviction.turned_away, self.catalog())?;
                    if staged.record_bytes == 0 {
                        break;
                    }
                }
                (Step::Evict(_), _) => is_thorough = true,
            }
        }
        Ok(())
    }

    /// Gathers the figures, and asks the policy.
    fn next_step(
        &self,
        staged: Option<&Staged<'_>>,
        bytes_max: u64,
        is_thorough: bool,
    ) -> Result<Option<Step<Eviction>>> {
        let catalog = self.catalog();
        let files = Files {
            // The folder itself takes a block.
            bytes: BLOCK_BYTES + self.folder.bytes_of(|name| name != names::RESERVE),
            log_spare_bytes: self.log.spare_bytes(),
            table_bytes: tables::bytes_taken(&self.folder),
            table_bytes_needed: tables::bytes_needed(catalog, &catalog.vectors),
        };
        let commit = staged.map(|staged| Commit {
            record_bytes: staged.record_bytes
                + if self.is_checkpoint(staged) { 0 } else { staged.edit_bytes },
            catalog_bytes: staged.catalog_bytes,
        });
        self.usage().next_step(files, commit, is_thorough, |bytes| {
            let mut claim = Claim {
                newcomers: Default::default(),
                ceiling: staged.map_or(self.last_ceiling, |staged| staged.ceiling(catalog)),
                is_spared: &|id| staged.is_some_and(|staged| staged.touches(id)),
                edit_weight: &|id| staged.map_or(0, |staged| staged.edit_weight(catalog, id)),
            };
            if let Some(staged) = staged {
                claim.newcomers.extend(staged.newcomers(catalog));
            }
            let eviction = Eviction::new(catalog, bytes, bytes_max, &claim);
            let Eviction { bytes_freed, bytes_left_min, .. } = eviction;
            Proposal { bytes_freed, bytes_left_min, eviction }
        })
    }

    /// Runs a job up to three times: as things are, after `free_space`, and after dropping the index
    /// tables, if the disk is still full and they take more than `table_bytes_min`.
    pub(super) fn with_retries(
        &mut self,
        mut job: impl FnMut(&mut Self) -> Result<()>,
        free_space: impl FnOnce(&mut Self) -> Result<()>,
        table_bytes_min: u64,
    ) -> Result<()> {
        match self.attempt(&mut job) {
            Err(error) if error.is_out_of_room() => free_space(self)?,
            result => return result,
        }
        match self.attempt(&mut job) {
            Err(Error::DiskFull { .. }) if tables::bytes_taken(&self.folder) > table_bytes_min => {
                tables::give_up(&self.folder)?;
                self.attempt(&mut job)
            }
            result => result,
        }
    }

    /// Runs a job that frees space, and so may use the reserve. The reserve can fall short, as when
    /// another program took its space while it was released, and then the tables go too.
    pub(super) fn with_reserve(&mut self, job: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.with_retries(job, |writer| writer.reserve.resize(0), 0)
    }

    pub(super) fn fill_reserve(&mut self) -> Result<()> {
        self.reserve.resize(self.usage().reserve_bytes(self.reserve.bytes))
    }

    /// Fills the reserve as far as the disk allows, before another program takes the space.
    pub(super) fn top_up_reserve(&mut self) -> Result<()> {
        self.folder.check_writable()?;
        if found_room(self.fill_reserve())?.is_none() {
            // A binary search for the largest size that fits.
            let bytes = self.usage().reserve_bytes(0);
            for power in (BLOCK_BYTES.ilog2()..=bytes.ilog2()).rev() {
                found_room(self.reserve.resize(bytes.min(self.reserve.bytes + (1 << power))))?;
            }
        }
        Ok(())
    }

    /// Follows every commit: frees waste, makes room for a small commit, and refills the reserve.
    /// Making that room now lets the memories that have just come in be ranked with the rest.
    pub fn restore_headroom(&mut self) -> Result<()> {
        self.maintain(self.usage().effort_after_commit())?;
        // Dreams may keep the room that they took. They rank lowest, so making room again would
        // evict them at once, and a full budget would never hold any.
        if self.last_ceiling.is_none_or(|rank| rank.is_fact) {
            found_room(self.make_room(None))?;
        }
        let filled = self.fill_reserve();
        if matches!(filled, Err(Error::DiskFull { .. })) {
            self.release_removed_files();
        }
        if found_room(filled)?.is_none() {
            self.maintain(Effort::DiskFull)?;
            self.top_up_reserve()?;
        }
        self.save_known_damage();
        Ok(())
    }
}
