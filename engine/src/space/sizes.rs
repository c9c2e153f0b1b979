//! How large the segments, the log, the reserve and the index tables may be.

use super::Usage;
use super::tuning::*;
use crate::disk::BLOCK_BYTES;

/// The size at which a segment is full, in a store with so many live bytes, of which so many are
/// steps.
pub(crate) fn segment_bytes_max(live_bytes: u64, step_bytes: u64, budget: Option<u64>) -> u64 {
    let counted = discount_steps(live_bytes, step_bytes);
    let bytes = SEGMENT_OF_LIVE.of(counted).clamp(SEGMENT_BYTES_MIN, SEGMENT_BYTES_MAX);
    within_budget(bytes, SEGMENT_OF_BUDGET, budget)
}

/// The size from which a record of a commit gets a segment to itself.
///
/// A learner's weights are replaced within two commits. Alone in their segment they leave with it,
/// but beside steps they leave only when those are copied. A budget has counted the commit's files
/// already, so it allows no more.
pub(crate) fn lone_record_bytes_min(
    record_bytes: u64,
    state_bytes: u64,
    budget: Option<u64>,
) -> u64 {
    let bytes = LONE_STATE_OF_COMMIT.of(record_bytes).max(LOG_RECORDS_BYTES_MAX);
    if state_bytes >= bytes && budget.is_none() { bytes } else { u64::MAX }
}

/// Whether a commit's records go into its log frame, rather than into new segments.
pub(crate) fn fits_in_log(record_bytes: u64, segment_bytes_max: u64) -> bool {
    record_bytes <= LOG_RECORDS_BYTES_MAX.min(LOG_RECORDS_OF_SEGMENT.of(segment_bytes_max))
}

/// Whether a commit's updates are too large for the log's share of the budget.
pub(crate) fn needs_checkpoint(edit_bytes: u64, budget: Option<u64>) -> bool {
    budget.is_some_and(|budget| edit_bytes > SMALL_COMMIT_OF_BUDGET.of(budget))
}

/// How many bytes a compaction may add by bringing stale heads up to date.
pub(crate) fn head_growth_max(live_bytes: u64, checkpoint_bytes: u64, budget: Option<u64>) -> u64 {
    let needed = live_bytes + CHECKPOINT_COPIES * checkpoint_bytes;
    budget.map_or(u64::MAX, |budget| GROWING_HEADS_OF_BUDGET.of(budget).saturating_sub(needed))
}

/// How many zeros a commit may write ahead of the log's end.
pub(crate) fn log_zeros_max(budget: Option<u64>) -> u64 {
    within_budget(LOG_ZEROS_BYTES_MAX, SPARE_OF_BUDGET, budget)
}

/// Whether a full budget would soon drop the index tables, so that a night should rebuild them.
pub(crate) fn tables_are_nearly_bloated(bytes_taken: u64, bytes_needed: u64) -> bool {
    GROWTH_OF_TABLES.of(bytes_taken) > BLOATED_OF_TABLES.of(bytes_needed)
}

pub(super) fn discount_steps(live_bytes: u64, step_bytes: u64) -> u64 {
    live_bytes - DISCOUNT_OF_STEPS.of(step_bytes)
}

fn within_budget(bytes: u64, share: Fraction, budget: Option<u64>) -> u64 {
    budget.map_or(bytes, |budget| bytes.min(share.of(budget)))
}

impl Usage<'_> {
    pub(super) fn live_bytes(&self) -> u64 {
        self.log_live_bytes + self.segments.iter().map(|segment| segment.live).sum::<u64>()
    }

    /// How many bytes of commits the log takes before a checkpoint is due.
    pub(super) fn log_bytes_max(&self) -> u64 {
        let bytes = LOG_OF_CHECKPOINT.of(self.checkpoint_bytes).max(LOG_BYTES_MIN);
        within_budget(self.for_all_writers(bytes), LOG_OF_BUDGET, self.budget)
    }

    /// How many bytes of live records the log takes before a checkpoint is due.
    pub(super) fn log_live_bytes_max(&self) -> u64 {
        // Steps count in full here, since each checkpoint rewrites the whole catalog.
        let bytes = segment_bytes_max(self.live_bytes(), 0, None);
        within_budget(self.for_all_writers(bytes), SEGMENT_OF_BUDGET, self.budget)
    }

    fn for_all_writers(&self, log_bytes: u64) -> u64 {
        if self.has_other_writers { log_bytes.max(SHARED_LOG_BYTES_MIN) } else { log_bytes }
    }

    /// What a checkpoint would free: padding, old deltas, forgotten records and stale entries.
    pub(super) fn log_waste(&self) -> u64 {
        let needed = self.log_live_bytes + self.checkpoint_bytes;
        if self.log_commit_bytes == 0 { 0 } else { self.log_bytes.saturating_sub(needed) }
    }

    /// The most that compacting one segment copies. A segment of one record is removed whole.
    pub(super) fn segment_copy_bytes(&self) -> u64 {
        let segments = self.segments.iter().filter(|segment| segment.entry.records > 1);
        segments.map(|segment| segment.live).max().unwrap_or(0)
    }

    /// The size that the reserve should have. If the `held` bytes are a little more than it needs,
    /// it keeps them, so that the file is seldom resized.
    pub fn reserve_bytes(&self, held: u64) -> u64 {
        let copy = self.segment_copy_bytes().max(self.log_live_bytes.next_power_of_two());
        let bytes_max = self.reserve_bytes_max();
        let needed = self.scratch_bytes(copy).min(bytes_max);
        let tolerated = needed..=EXCESS_OF_RESERVE.of(needed).min(bytes_max);
        if tolerated.contains(&held) { held } else { needed }
    }

    /// The part of the budget that is kept free for the reserve.
    pub(super) fn reserve_bytes_max(&self) -> u64 {
        let Some(budget) = self.budget else { return u64::MAX };
        self.scratch_bytes(COPY_OF_SEGMENT.of(SEGMENT_OF_BUDGET.of(budget)))
    }

    /// The space for copying `copy` bytes, writing a checkpoint, and a few commits that forget.
    fn scratch_bytes(&self, copy: u64) -> u64 {
        let slack = SLACK_BLOCKS * self.block_bytes;
        let bytes = copy + SCRATCH_OF_CHECKPOINT.of(self.checkpoint_bytes) + slack;
        bytes.next_multiple_of(STEP_OF_RESERVE.of(bytes.next_power_of_two()).max(BLOCK_BYTES))
    }
}
