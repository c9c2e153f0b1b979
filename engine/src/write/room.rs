//! Finding room: on a full disk, and under a budget.
//!
//! Giving space back takes space, for the commit that forgets and for the copy of a segment. The
//! reserve is a file of zeros that holds just that much, and only such work may use it. Under a
//! budget it counts like any other file, which is how scratch space is counted.

use std::sync::Arc;

use super::compaction::Chore;
use super::{Effort, Writer};
use crate::disk::{BLOCK_BYTES, Folder, Handle};
use crate::format::{Delta, names};
use crate::sleep::budget::{self, Eviction};
use crate::{Error, MemoryId, Result};

/// Covers the padding of a few commits and the rounding of a few files.
const SLACK_BYTES: u64 = 6 * BLOCK_BYTES;
/// Under a budget a segment is copied once this much of it is garbage: less would wear the card,
/// and more would waste the budget.
const GARBAGE_SHARE_MIN: f64 = 1.0 / 6.0;

pub(super) struct Reserve {
    folder: Arc<Folder>,
    file: Option<Handle>,
    bytes: u64,
}

impl Reserve {
    pub fn open(folder: &Arc<Folder>) -> Result<Self> {
        let file = folder.open(names::RESERVE, true)?;
        let bytes = file.as_ref().map_or(Ok(0), Handle::bytes)?;
        Ok(Self { folder: folder.clone(), file, bytes })
    }

    pub fn resize(&mut self, bytes: u64) -> Result<()> {
        if bytes == self.bytes {
            return Ok(());
        }
        let file = self.file.take().map_or_else(|| self.folder.create(names::RESERVE), Ok)?;
        let file = self.file.insert(file);
        if bytes < self.bytes {
            file.truncate(bytes)?;
        } else {
            file.allocate(bytes).inspect_err(|_| drop(file.truncate(self.bytes)))?;
        }
        self.bytes = bytes;
        Ok(())
    }
}

impl Writer {
    /// Runs a job that frees space, with the reserve if it needs it.
    pub(super) fn with_reserve(
        &mut self,
        mut job: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        match self.attempt(&mut job) {
            Err(error) if error.is_out_of_room() && self.reserve.bytes > 0 => {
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

    fn reserve_bytes(&self) -> u64 {
        let copy = match self.bytes_max {
            // The log may hold a segment's worth, and then take one more commit of half that.
            Some(bytes_max) => bytes_max / 32 * 3 / 2,
            None => self.segment_copy_bytes().max(self.catalog().log_live.next_power_of_two()),
        };
        let bytes = copy + self.catalog().checkpoint_bytes() + SLACK_BYTES;
        // In coarse steps, so that few commits have to resize it.
        bytes.next_multiple_of((bytes.next_power_of_two() / 32).max(BLOCK_BYTES))
    }

    pub(super) fn fill_reserve(&mut self) -> Result<()> {
        let (bytes, held) = (self.reserve_bytes(), self.reserve.bytes);
        let is_near = self.bytes_max.is_none() && (bytes..bytes * 5 / 4).contains(&held);
        if is_near { Ok(()) } else { self.reserve.resize(bytes) }
    }

    /// What follows every commit. Room for the next is made now, so that what has just come in is
    /// ranked with the rest.
    pub fn settle(&mut self) -> Result<()> {
        let unless_full = |result: Result<()>| match result {
            Err(error) if error.is_out_of_room() => Ok(()),
            result => result,
        };
        let tidied = (|| {
            while self.tidy(Effort::Commit)? {}
            Ok(())
        })();
        unless_full(tidied)?;
        unless_full(self.make_room(self.bytes_max.map_or(0, |bytes| bytes / 32), 0, |_| false))?;
        unless_full(self.fill_reserve())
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
            let needed = others + graphs.max(graphs_due) + self.reserve_bytes() + incoming;
            let fold_if = |bytes: u64| (self.log_waste() > bytes).then_some(Chore::Fold);
            let chore = if needed <= bytes_max {
                let Some(chore) = oversized else { return Ok(()) };
                chore
            } else if let Some(chore) =
                self.wasteful_segments(GARBAGE_SHARE_MIN).or(fold_if(bytes_max / 16))
            {
                chore
            } else if graphs > graphs_due * 5 / 4 {
                self.folder.remove_all(names::is_graph)?;
                continue;
            } else if let Some(victims) =
                self.victims(needed - bytes_max, incoming, bytes_max, &is_spared)
            {
                self.append_plain(|catalog| Delta {
                    forgotten: victims.clone(),
                    ..Delta::after(catalog.counters)
                })?;
                continue;
            } else {
                self.wasteful_segments(0.0)
                    .or(fold_if(2 * BLOCK_BYTES))
                    .ok_or(Error::BudgetFull { bytes_max })?
            };
            self.run(&chore)?;
        }
    }

    fn victims(
        &self,
        shortfall: u64,
        incoming: u64,
        bytes_max: u64,
        is_spared: impl Fn(MemoryId) -> bool,
    ) -> Option<Vec<MemoryId>> {
        let catalog = self.catalog();
        let Eviction { victims, bytes_left_min } =
            Eviction::new(catalog, shortfall.max(bytes_max / 64), is_spared);
        let rounding = (bytes_left_min / self.segment_bytes_max(0) + 12) * BLOCK_BYTES;
        let floor = bytes_left_min + rounding + bytes_max / 16 + SLACK_BYTES;
        (!victims.is_empty() && floor + incoming <= bytes_max).then_some(victims)
    }
}
