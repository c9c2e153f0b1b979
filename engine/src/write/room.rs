//! Finding room on a full disk.
//!
//! Giving space back takes space, for the commit that forgets and for the copy of a segment. The
//! reserve is a file of zeros that holds just that much, and only such work may use it. Under a
//! budget it counts like any other file, which is how scratch space is counted.

use super::{Effort, Writer};
use crate::catalog::Segment;
use crate::disk::BLOCK_BYTES;
use crate::{Error, Result, indexing};

/// Covers the padding of a few commits and the rounding of a few files.
const SLACK_BLOCKS: u64 = 6;

/// Whether the job found room.
fn fits(result: Result<()>) -> Result<bool> {
    match result {
        Err(error) if error.is_out_of_room() => Ok(false),
        result => result.map(|()| true),
    }
}

impl Writer {
    /// Runs a job that frees space, with the reserve and then the tables' space if it needs them.
    pub(super) fn with_reserve(
        &mut self,
        mut job: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        match self.attempt(&mut job) {
            Err(error) if error.is_out_of_room() => self.reserve.resize(0)?,
            result => return result,
        }
        match self.attempt(&mut job) {
            // The reserve was short, as when another program took the space while it was in use.
            Err(Error::DiskFull { .. }) if indexing::space::bytes_taken(&self.folder) > 0 => {
                indexing::space::give_up(&self.folder)?;
                self.attempt(&mut job)
            }
            result => result,
        }
    }

    pub(super) fn slack_bytes(&self) -> u64 {
        SLACK_BLOCKS * self.log.block_bytes
    }

    /// The most that rewriting one segment copies. One with a single record is never copied.
    pub(super) fn segment_copy_bytes(&self) -> u64 {
        let segments = self.catalog().segments.iter().filter(|segment| segment.entry.records > 1);
        segments.map(|segment| segment.live).max().unwrap_or(0)
    }

    /// The scratch space for copying so many bytes, writing a checkpoint, and a few commits that
    /// forget, be it most of the store at once.
    fn scratch_bytes(&self, copy: u64) -> u64 {
        let bytes = copy + self.catalog().checkpoint_bytes() * 9 / 8 + self.slack_bytes();
        // In coarse steps, so that few commits have to resize the reserve.
        bytes.next_multiple_of((bytes.next_power_of_two() / 32).max(BLOCK_BYTES))
    }

    /// The share of a budget that is kept free for the reserve.
    pub(super) fn reserve_bytes_max(&self) -> u64 {
        // The log may hold a segment's worth, and then take one more commit of half that.
        self.bytes_max.map_or(u64::MAX, |bytes| self.scratch_bytes(bytes / 32 * 3 / 2))
    }

    fn reserve_bytes(&self) -> u64 {
        let copy = self.segment_copy_bytes().max(self.catalog().log_live.next_power_of_two());
        self.scratch_bytes(copy).min(self.reserve_bytes_max())
    }

    pub(super) fn fill_reserve(&mut self) -> Result<()> {
        let (bytes, held) = (self.reserve_bytes(), self.reserve.bytes);
        let is_near = (bytes..=self.reserve_bytes_max().min(bytes * 5 / 4)).contains(&held);
        if is_near { Ok(()) } else { self.reserve.resize(bytes) }
    }

    /// Fills the reserve as far as the disk allows, before another program takes the space.
    pub(super) fn top_up_reserve(&mut self) -> Result<()> {
        self.folder.check_writable()?;
        if fits(self.fill_reserve())? {
            return Ok(());
        }
        let bytes = self.reserve_bytes();
        let steps = (BLOCK_BYTES.ilog2()..=bytes.ilog2()).rev().map(|power| 1 << power);
        for step in steps {
            fits(self.reserve.resize(bytes.min(self.reserve.bytes + step)))?;
        }
        Ok(())
    }

    /// Does all chores that are worth the effort, as far as there is room for them.
    pub(super) fn tidy_all(&mut self, effort: Effort) -> Result<()> {
        let mut tidy = || {
            while self.tidy(effort)? {}
            Ok(())
        };
        fits(tidy()).map(drop)
    }

    /// What follows every commit. Room for the next is made now, so that what has just come in is
    /// ranked with the rest.
    pub fn settle(&mut self) -> Result<()> {
        let garbage: u64 = self.catalog().segments.iter().map(Segment::garbage).sum();
        let is_wasteful = garbage * 3 >= self.catalog().live_bytes();
        self.tidy_all(if is_wasteful { Effort::Purge } else { Effort::Commit })?;
        // Dreams may use that room, or at a full budget none would be kept.
        if self.last_ceiling.is_none_or(|rank| rank.is_fact) {
            fits(self.make_room(None))?;
        }
        let filled = self.fill_reserve();
        if matches!(filled, Err(Error::DiskFull { .. })) {
            self.release_removed_files();
        }
        if !fits(filled)? {
            self.tidy_all(Effort::Scarce)?;
            self.top_up_reserve()?;
        }
        self.save_known_damage();
        Ok(())
    }
}
