//! Finding room under a budget: first by giving space back, and only then by forgetting.

use super::Writer;
use super::compaction::Chore;
use super::room::SLACK_BYTES;
use super::staging::Staged;
use crate::disk::BLOCK_BYTES;
use crate::format::names;
use crate::sleep::budget::{self, Eviction};
use crate::{Error, Result};

/// Under a budget a segment is copied once this much of it is garbage: less would wear the card,
/// and more would waste the budget.
const GARBAGE_SHARE_MIN: f64 = 1.0 / 6.0;

impl Writer {
    /// Frees space and forgets until the commit fits, or without one until any small one would.
    pub(super) fn make_room(&mut self, staged: Option<&Staged<'_>>) -> Result<()> {
        let Some(bytes_max) = self.bytes_max else { return Ok(()) };
        let small = bytes_max / 32;
        let (records, entries) =
            staged.map_or((small, 0), |it| (it.record_bytes, it.catalog_bytes));
        let incoming = records + self.rounding(records, 2) + 2 * entries;
        loop {
            let graphs = self.folder.bytes_of(names::is_graph);
            let graphs_due = budget::graph_bytes(self.catalog(), &self.catalog().vectors);
            let taken = self.folder.bytes() - self.folder.bytes_of(|name| name == names::RESERVE);
            let needed =
                taken + graphs_due.saturating_sub(graphs) + self.reserve_bytes_max() + incoming;
            if needed <= bytes_max {
                let Some(chore) = self.oversized_segment(bytes_max) else { return Ok(()) };
                self.run(&chore)?;
            } else if self.log.spare_bytes() > bytes_max / 64 {
                self.log.trim()?;
            } else if let Some(chore) = self.waste(GARBAGE_SHARE_MIN, bytes_max / 16) {
                self.run(&chore)?;
            } else if graphs > graphs_due * 5 / 4 {
                self.folder.remove_all(names::is_graph)?;
            } else {
                let (shortfall, is_spared) =
                    (needed - bytes_max, |id| staged.is_some_and(|it| it.touches(id)));
                let eviction = Eviction::new(
                    self.catalog(),
                    shortfall.max(bytes_max / 64),
                    bytes_max,
                    is_spared,
                );
                // Nothing is forgotten for a write that would be refused anyway. That is hard to
                // tell when pins nearly fill the budget, and then only a small one gets the benefit.
                let is_sure = self.floor(&eviction, bytes_max) + incoming <= bytes_max;
                let is_likely = staged.is_some()
                    && (1..=small).contains(&records)
                    && eviction.bytes_freed >= shortfall;
                match self.waste(0.0, 2 * BLOCK_BYTES) {
                    _ if is_sure && eviction.bytes_freed > 0 => {
                        self.append_plain(|it| eviction.delta(it))?
                    }
                    Some(chore) => self.run(&chore)?,
                    None if self.log.spare_bytes() > 0 => self.log.trim()?,
                    None if is_likely => self.append_plain(|catalog| eviction.delta(catalog))?,
                    None => return Err(Error::BudgetFull { bytes_max }),
                }
            }
        }
    }

    fn waste(&self, garbage_share_min: f64, log_waste_max: u64) -> Option<Chore> {
        let fold = (self.log_waste() > log_waste_max).then_some(Chore::Fold);
        self.wasteful_segments(garbage_share_min).or(fold)
    }

    /// A budget that has just been lowered finds segments too large for its scratch space.
    fn oversized_segment(&self, bytes_max: u64) -> Option<Chore> {
        let mut segments = self.catalog().segments.iter().filter(|it| it.entry.records > 1);
        segments.find(|it| it.live > bytes_max / 32).map(|it| Chore::Rewrite(vec![it.entry.number]))
    }

    /// At most what the store would need with all gone that may go.
    fn floor(&self, eviction: &Eviction, bytes_max: u64) -> u64 {
        let left = eviction.bytes_left_min;
        left + self.rounding(left, 12) + bytes_max / 16 + SLACK_BYTES
    }

    /// The last blocks of the segments for so many bytes, and of some more files.
    fn rounding(&self, bytes: u64, files: u64) -> u64 {
        (bytes / self.segment_bytes_max(bytes) + files) * BLOCK_BYTES
    }
}
