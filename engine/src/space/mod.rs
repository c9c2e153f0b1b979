//! The space policy: given what the files hold, what should be freed next?
//!
//! Everything here is arithmetic on plain figures. The writer measures a [`Usage`], asks for one
//! action, carries it out and measures again, until none is left. Every threshold is in [`tuning`].
//!
//! # Where space goes
//!
//! Files are never edited in place. A forgotten record stays in its segment as *garbage*, until a
//! *compaction* copies the *live* records to a new segment and removes the old one. The log
//! collects padding and old deltas as well, until a *checkpoint* moves its live records to a
//! segment and starts a new log. Both write before they free, so a file of zeros, the *reserve*,
//! holds enough scratch space for one of them.
//!
//! Copying wears the card, so the policy always weighs bytes freed against bytes copied. It answers
//! three questions:
//!
//! - [`Usage::next_maintenance`]: is any copy worth making now, at a given [`Effort`]?
//! - [`Usage::next_action`]: what must go before a commit fits the budget?
//! - [`Usage::reserve_bytes`] and its neighbours: how large should each file be?
//!
//! # A commit under a full budget
//!
//! The budget is 6,400,000 bytes, and a checkpoint takes 80,000. The reserve is allowed 425,984: a
//! copy of 300,000, a checkpoint with a margin, and six blocks, rounded up. A commit brings a
//! record of 10,000 bytes, which needs 18,392 with its catalog entry and the rounding of two files.
//! That leaves 5,955,624 for the other files, but they take 6,200,000. Actions that lose no data
//! come first, the cheapest before the others:
//!
//! | Files | Short by | What the policy sees | Action |
//! | --- | --- | --- | --- |
//! | 6,200,000 | 244,376 | The log has 150,000 spare bytes, over a 64th of the budget. | Trim the log. |
//! | 6,050,000 | 94,376 | Segment 7 is 30% garbage, over a sixth. | Compact it, which frees 60,000. |
//! | 5,990,000 | 34,376 | Segment 8 is 5% garbage. Freeing 10,000 would copy 190,000. | Evict 100,000. |
//! | 5,990,000 | 34,376 | The evicted memories have left segment 1 half garbage. | Compact it. |
//! | 5,890,000 | 0 | The commit fits. | None. |
//!
//! The eviction takes a 64th of the budget although less is missing, so that the next few commits
//! need none. It frees nothing by itself: it makes garbage, which the next action frees. Which
//! memories it takes is decided in [`crate::sleep::eviction`].

mod budget;
mod maintenance;
mod sizes;
pub(crate) mod states;
#[cfg(test)]
mod tests;
mod tuning;

pub(crate) use budget::{CommitSize, Demand, EvictionEstimate, FileSizes, SpaceAction};
pub(crate) use maintenance::{Effort, Maintenance};
pub(crate) use sizes::*;
pub(crate) use tuning::CHECKPOINT_COPIES;

use crate::catalog::Segment;

/// What the segments and the log hold. It borrows from the catalog, and is cheap to gather.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage<'a> {
    pub budget: Option<u64>,
    pub segments: &'a [Segment],
    /// The numbers of the files in which a flipped bit was corrected on opening.
    pub flawed_files: &'a [u32],
    /// The size that a new checkpoint would have.
    pub checkpoint_bytes: u64,
    /// The log up to the end of its last commit.
    pub log_bytes: u64,
    /// The part of the log that follows its checkpoint.
    pub log_commit_bytes: u64,
    /// The live records in the log.
    pub log_live_bytes: u64,
    /// The live records that are steps, wherever they lie.
    pub step_bytes: u64,
    /// Whether the log has damage or frames of an earlier format, and so should be replaced.
    pub log_is_fragile: bool,
    /// The file system's block size, to which each commit is padded.
    pub block_bytes: u64,
    /// Whether other processes are writing too.
    pub has_other_writers: bool,
}
