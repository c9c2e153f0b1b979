//! Finding room: on a full disk, and under a budget.
//!
//! Giving space back takes space, for the commit that forgets and for the copy of a segment. The
//! reserve is a file of zeros that holds just that much, and only such work may use it. Under a
//! budget it counts like any other file, which is how scratch space is counted.

use super::compaction::Chore;
use super::{Effort, Writer};
use crate::disk::BLOCK_BYTES;
use crate::format::names;
use crate::sleep::budget::{self, Eviction};
use crate::{Error, MemoryId, Result};

/// Covers the padding of a few commits and the rounding of a few files.
const SLACK_BYTES: u64 = 6 * BLOCK_BYTES;
/// Under a budget a segment is copied once this much of it is garbage: less would wear the card,
/// and more would waste the budget.
const GARBAGE_SHARE_MIN: f64 = 1.0 / 6.0;

/// Whether the job found room.
fn fits(result: Result<()>) -> Result<bool> {
    match result {
        Err(error) if error.is_out_of_room() => Ok(false),
        result => result.map(|()| true),
    }
}

impl Writer {
    /// Runs a job that frees space, with the reserve if it needs it.
    pub(super) fn with_reserve(
        &mut self,
        mut job: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        match self.attempt(&mut job) {
            Err(error) if error.is_out_of_room() => {
                self.reserve.resize(0)?;
                self.attempt(&mut job)
            }
            result => result,
        }
    }

    /// The most that rewriting one segment copies. One with a single record is never copied.
    pub(super) fn segment_copy_bytes(&self) -> u64 {
        let segments = self.catalog().segments.iter().filter(|segment| segment.entry.records > 1);
        segments.map(|segment| segment.live).max().unwrap_or(0)
    }

    /// The scratch space for copying so many bytes, writing a checkpoint, and a few commits that
    /// forget, be it most of the store at once.
    fn scratch_bytes(&self, copy: u64) -> u64 {
        let bytes = copy + self.catalog().checkpoint_bytes() * 9 / 8 + SLACK_BYTES;
        // In coarse steps, so that few commits have to resize the reserve.
        bytes.next_multiple_of((bytes.next_power_of_two() / 32).max(BLOCK_BYTES))
    }

    /// The share of a budget that is kept free for the reserve.
    fn reserve_bytes_max(&self) -> u64 {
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
        self.tidy_all(Effort::Commit)?;
        fits(self.make_room(self.bytes_max.map_or(0, |bytes| bytes / 32), 0, |_| false))?;
        if !fits(self.fill_reserve())? {
            self.tidy_all(Effort::Scarce)?;
            self.top_up_reserve()?;
        }
        Ok(())
    }

    /// Under a budget, frees space and then forgets until a commit of this size fits. If it never
    /// could, nothing is forgotten.
    pub(super) fn make_room(
        &mut self,
        record_bytes: u64,
        catalog_bytes: u64,
        is_spared: impl Fn(MemoryId) -> bool,
    ) -> Result<()> {
        let Some(bytes_max) = self.bytes_max else { return Ok(()) };
        let in_files =
            |bytes: u64| bytes + (bytes / self.segment_bytes_max(bytes) + 2) * BLOCK_BYTES;
        let incoming = in_files(record_bytes) + 2 * catalog_bytes;
        loop {
            let catalog = self.catalog();
            // A budget that has just been lowered finds segments too large for its scratch space.
            let mut segments = catalog.segments.iter().filter(|segment| segment.entry.records > 1);
            let oversized = segments.find(|segment| segment.live > bytes_max / 32);
            let oversized = oversized.map(|segment| Chore::Rewrite(vec![segment.entry.number]));

            let graphs = self.folder.bytes_of(names::is_graph);
            let graphs_due = budget::graph_bytes(catalog, &catalog.vectors);
            let others =
                self.folder.bytes() - self.folder.bytes_of(|name| name == names::RESERVE) - graphs;
            let needed = others + graphs.max(graphs_due) + self.reserve_bytes_max() + incoming;
            let fold_if = |bytes: u64| (self.log_waste() > bytes).then_some(Chore::Fold);
            let chore = if needed <= bytes_max {
                let Some(chore) = oversized else { return Ok(()) };
                chore
            } else if self.log.spare_bytes() > bytes_max / 64 {
                self.log.trim()?;
                continue;
            } else if let Some(chore) =
                self.wasteful_segments(GARBAGE_SHARE_MIN).or(fold_if(bytes_max / 16))
            {
                chore
            } else if graphs > graphs_due * 5 / 4 {
                self.folder.remove_all(names::is_graph)?;
                continue;
            } else if let Some(eviction) =
                self.eviction(needed - bytes_max, incoming, bytes_max, &is_spared)
            {
                self.append_plain(|catalog| eviction.delta(catalog))?;
                continue;
            } else {
                self.wasteful_segments(0.0)
                    .or(fold_if(2 * BLOCK_BYTES))
                    .ok_or(Error::BudgetFull { bytes_max })?
            };
            self.run(&chore)?;
        }
    }

    fn eviction(
        &self,
        shortfall: u64,
        incoming: u64,
        bytes_max: u64,
        is_spared: impl Fn(MemoryId) -> bool,
    ) -> Option<Eviction> {
        let eviction =
            Eviction::new(self.catalog(), shortfall.max(bytes_max / 64), bytes_max, is_spared);
        let left = eviction.bytes_left_min;
        let rounding = (left / self.segment_bytes_max(0) + 12) * BLOCK_BYTES;
        let floor = left + rounding + bytes_max / 16 + SLACK_BYTES;
        (eviction.bytes_freed > 0 && floor + incoming <= bytes_max).then_some(eviction)
    }
}
