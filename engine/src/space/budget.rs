//! Making a commit fit the budget: first by freeing waste, and only then by evicting.

use super::tuning::*;
use super::{Maintenance, Usage, segment_bytes_max};
use crate::disk::BLOCK_BYTES;
use crate::{Error, Result};

/// The sizes of the store's files. They cost more to gather than a [`Usage`], and only a budget
/// needs them.
#[derive(Clone, Copy, Default)]
pub(crate) struct FileSizes {
    /// The folder and all its files except the reserve.
    pub bytes: u64,
    /// What the log keeps only to write over later.
    pub log_spare_bytes: u64,
    pub table_bytes: u64,
    /// What the index tables would take if they were built now.
    pub table_bytes_needed: u64,
}

/// The size of the commit that is waiting for room.
#[derive(Clone, Copy, Default)]
pub(crate) struct CommitSize {
    pub record_bytes: u64,
    pub catalog_bytes: u64,
}

/// How much room is wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Demand {
    /// Enough for the commit, at any cost in copying.
    Commit,
    /// Enough for a small commit after it as well, if that is cheap to get.
    Spare,
}

/// What a planned eviction would achieve.
#[derive(Clone, Copy)]
pub(crate) struct EvictionEstimate {
    pub bytes_freed: u64,
    /// What the store would still need if everything that may be evicted were gone.
    pub bytes_left_min: u64,
}

/// One step towards fitting a commit into the budget.
#[derive(Debug, PartialEq)]
pub(crate) enum SpaceAction {
    /// Gives back the log's spare bytes.
    TrimLog,
    Maintain(Maintenance),
    /// Removes the index files, which can be built again.
    DropTables,
    /// Plans an eviction of this many bytes, and asks again with its [`EvictionEstimate`].
    PlanEviction(u64),
    /// Carries out the planned eviction.
    Evict,
}

impl Usage<'_> {
    /// The cheapest action that is still needed to meet the demand, or `None` if it is met.
    ///
    /// Planning an eviction reads the whole catalog, so it is asked for only when nothing cheaper
    /// is left. Its estimate then comes back as `planned`.
    ///
    /// # Errors
    ///
    /// [`Error::BudgetFull`] if no action would make the commit fit.
    pub fn next_action(
        &self,
        files: FileSizes,
        CommitSize { record_bytes, catalog_bytes }: CommitSize,
        demand: Demand,
        planned: Option<EvictionEstimate>,
    ) -> Result<Option<SpaceAction>> {
        let Some(budget) = self.budget else { return Ok(None) };
        let small_bytes = SMALL_COMMIT_OF_BUDGET.of(budget);
        let spare_bytes = if demand == Demand::Spare { small_bytes } else { 0 };
        let incoming = self.on_disk(record_bytes + spare_bytes, COMMIT_EXTRA_FILES)
            + CHECKPOINT_COPIES * catalog_bytes;
        let table_growth = files.table_bytes_needed.saturating_sub(files.table_bytes);
        let needed = files.bytes + table_growth + self.reserve_bytes_max() + incoming;
        if needed <= budget {
            return Ok(self.split_oversized(budget).map(SpaceAction::Maintain));
        }

        let waste = self.free_waste(BUDGET_GARBAGE_MIN, LOG_OF_BUDGET.of(budget));
        let trim =
            (files.log_spare_bytes > SPARE_OF_BUDGET.of(budget)).then_some(SpaceAction::TrimLog);
        let is_bloated = files.table_bytes > BLOATED_OF_TABLES.of(files.table_bytes_needed);
        if let Some(step) = trim.or(waste).or(is_bloated.then_some(SpaceAction::DropTables)) {
            return Ok(Some(step));
        }

        // Nothing should be evicted for a commit that is then refused anyway. So first check that
        // it would fit beside an upper bound of what cannot be evicted.
        let shortfall = needed - budget;
        let Some(planned) = planned else {
            return Ok(Some(SpaceAction::PlanEviction(
                shortfall.max(EVICTION_OF_BUDGET.of(budget)),
            )));
        };
        let overhead = LOG_OF_BUDGET.of(budget) + SLACK_BLOCKS * self.block_bytes;
        let fixed = self.on_disk(planned.bytes_left_min, STORE_EXTRA_FILES) + overhead;
        let is_sure_to_fit = fixed + incoming <= budget;
        // When pins nearly fill the budget, that bound is too coarse. A small commit may then evict
        // all the same, once every other byte has been freed.
        let is_small = demand == Demand::Commit && (1..=small_bytes).contains(&record_bytes);
        if is_sure_to_fit && planned.bytes_freed > 0 {
            Ok(Some(SpaceAction::Evict))
        } else if is_sure_to_fit && demand == Demand::Spare {
            // Nothing may be evicted, and spare room is not worth more copying.
            Ok(None)
        } else if let Some(step) = self.free_waste(0.0, LOG_WASTE_BLOCKS_MIN * BLOCK_BYTES) {
            Ok(Some(step))
        } else if files.log_spare_bytes > 0 {
            Ok(Some(SpaceAction::TrimLog))
        } else if is_small && planned.bytes_freed >= shortfall {
            Ok(Some(SpaceAction::Evict))
        } else {
            Err(Error::BudgetFull { bytes_max: budget })
        }
    }

    fn free_waste(&self, garbage_min: f64, log_waste_max: u64) -> Option<SpaceAction> {
        let checkpoint = (self.log_waste() > log_waste_max).then_some(Maintenance::Checkpoint);
        self.compact_garbage(garbage_min).or(checkpoint).map(SpaceAction::Maintain)
    }

    /// After a budget is lowered, old segments can be larger than its reserve has room to copy.
    fn split_oversized(&self, budget: u64) -> Option<Maintenance> {
        let mut divisible = self.segments.iter().filter(|segment| segment.entry.records > 1);
        let oversized = divisible.find(|segment| segment.live > SEGMENT_OF_BUDGET.of(budget))?;
        Some(Maintenance::Compact(vec![oversized.entry.number]))
    }

    /// What records take on disk. Each of their segments, and each extra file, can waste a block.
    fn on_disk(&self, record_bytes: u64, extra_files: u64) -> u64 {
        let live_bytes = self.live_bytes() + record_bytes;
        let segment_bytes = segment_bytes_max(live_bytes, self.step_bytes, self.budget);
        record_bytes + (record_bytes / segment_bytes + extra_files) * BLOCK_BYTES
    }
}
