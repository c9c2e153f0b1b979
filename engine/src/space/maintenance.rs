//! Choosing the next checkpoint or compaction. Neither changes anything that a reader can see.

use super::tuning::*;
use super::{Usage, discount_steps, segment_bytes_max};
use crate::catalog::Segment;
use crate::disk::BLOCK_BYTES;

/// How much copying the caller will accept in order to free space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Effort {
    /// After a commit: only keeps the size and the number of files in proportion to the data.
    Commit,
    /// After a commit that leaves much of the store garbage: also frees most of that garbage.
    Purge,
    /// On closing: frees the log's waste, and leaves the segments alone.
    Close,
    /// During sleep, when there is time: also mends flawed segments.
    Night,
    /// On a full disk: frees nearly everything, before the padding of commits can use the reserve
    /// up.
    DiskFull,
    /// Frees every forgotten byte, and mends flawed segments.
    All,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Maintenance {
    /// Moves the log's live records to a segment, and starts a new log with a checkpoint.
    Checkpoint,
    /// Copies the live records out of the segments with these numbers, and removes those files.
    Compact(Vec<u32>),
}

impl Usage<'_> {
    pub fn effort_after_commit(&self) -> Effort {
        let garbage: u64 = self.segments.iter().map(Segment::garbage).sum();
        let live = discount_steps(self.live_bytes(), self.step_bytes);
        let is_wasteful = garbage * PURGE_LIVE_PER_GARBAGE >= live;
        if is_wasteful { Effort::Purge } else { Effort::Commit }
    }

    /// The first of these that is worth the effort: compacting garbage, a checkpoint, merging small
    /// segments, and mending a flawed one.
    pub fn next_maintenance(&self, effort: Effort) -> Option<Maintenance> {
        let checkpoint = self.is_checkpoint_due(effort).then_some(Maintenance::Checkpoint);
        let garbage_min = match effort {
            Effort::Close => return checkpoint,
            Effort::Commit => 1.0,
            Effort::Purge => PURGE_GARBAGE_MIN,
            Effort::Night => NIGHT_GARBAGE_MIN,
            Effort::DiskFull => DISK_FULL_GARBAGE_MIN,
            Effort::All => 0.0,
        };
        let next = self.compact_garbage(garbage_min).or(checkpoint).or_else(|| self.merge_small());
        let has_time = matches!(effort, Effort::Night | Effort::All);
        if next.is_none() && has_time { self.mend_flawed() } else { next }
    }

    /// How many spare bytes the log may keep once no maintenance is left.
    pub fn log_spare_bytes_max(&self, effort: Effort) -> u64 {
        let keeps_spare = matches!(effort, Effort::Commit | Effort::Purge | Effort::Night);
        if keeps_spare { SPARE_OF_LOG.of(self.log_bytes_max()) } else { 0 }
    }

    fn is_checkpoint_due(&self, effort: Effort) -> bool {
        let (live, waste) = (self.live_bytes(), self.log_waste());
        let exceeds = |waste_max: u64| waste > waste_max.max(LOG_WASTE_BYTES_MIN);
        let is_wasteful = match effort {
            Effort::Commit | Effort::Purge => waste > self.log_bytes_max(),
            Effort::Close => {
                let opening_max = CLOSE_LOG_WASTE_OF_CHECKPOINT.of(self.checkpoint_bytes);
                let has_doubled = 2 * self.log_commit_bytes > self.log_bytes;
                exceeds(CLOSE_LOG_WASTE_OF_LIVE.of(live).min(opening_max.max(LOG_BYTES_MIN)))
                    || (has_doubled && self.log_commit_bytes > CLOSE_LOG_COMMIT_BYTES_MIN)
            }
            Effort::Night => exceeds(NIGHT_LOG_WASTE_OF_CHECKPOINT.of(self.checkpoint_bytes)),
            Effort::DiskFull => {
                let waste_max = DISK_FULL_LOG_WASTE_OF_CHECKPOINT.of(self.checkpoint_bytes);
                let waste_max = waste_max.max(LOG_WASTE_BLOCKS_MIN * BLOCK_BYTES);
                self.log_commit_bytes > self.log_live_bytes + waste_max
            }
            Effort::All => self.log_commit_bytes > 0,
        };
        is_wasteful
            || self.log_is_fragile
            || self.log_commit_bytes > self.log_bytes_max()
            || self.log_live_bytes > self.log_live_bytes_max()
    }

    /// Takes the segments with at least this share of garbage, the worst first, as many as the
    /// reserve has room to copy.
    pub(super) fn compact_garbage(&self, share_min: f64) -> Option<Maintenance> {
        let mut wasteful: Vec<_> = (self.segments.iter())
            .filter(|segment| segment.garbage() > 0 && segment.garbage_share() >= share_min)
            .collect();
        // Most garbage first. The bits of a positive float sort as the float does.
        wasteful.sort_by_cached_key(|segment| !segment.garbage_share().to_bits());
        // Segments with no live record go by themselves, which works even with no room to copy.
        let worst = wasteful.first()?.live;
        let copy_max = if worst == 0 { 0 } else { self.segment_copy_bytes().max(worst) };
        Some(compact_first(&wasteful, copy_max))
    }

    /// Merges only segments of like size, so that a record is copied a logarithmic number of times.
    fn merge_small(&self) -> Option<Maintenance> {
        let bytes_max = segment_bytes_max(self.live_bytes(), self.step_bytes, self.budget);
        let first_young = self.segments.len().saturating_sub(YOUNG_SEGMENTS);
        let mut small = Vec::new();
        for (position, segment) in self.segments.iter().enumerate() {
            // Records that will soon die would only become garbage among the rest. Those are the
            // last steps in a segment that was full, and a young lone record, as a state is.
            let may_be_state =
                position >= first_young && segment.entry.records == 1 && self.budget.is_none();
            if segment.entry.record_bytes < SMALL_OF_SEGMENT.of(bytes_max) && !may_be_state {
                small.push(segment);
            }
        }
        if small.len() <= SMALL_SEGMENTS_MAX {
            return None;
        }
        small.sort_by_cached_key(|segment| segment.live);
        let live_max = MERGE_RATIO_MAX * small[1].live;
        small.retain(|segment| segment.live <= live_max);
        // Steps of like age should stay together, since they expire together.
        small.sort_by_cached_key(|segment| u64::from(segment.entry.number));
        Some(compact_first(&small, bytes_max))
    }

    /// Rewrites a segment whose header or schema is damaged.
    fn mend_flawed(&self) -> Option<Maintenance> {
        let entries = self.segments.iter().map(|segment| &segment.entry);
        // A budget has no scratch space for a record that needed a segment to itself.
        let mut copyable = entries.filter(|entry| entry.records > 1 || self.budget.is_none());
        let flawed = copyable.find(|entry| self.flawed_files.contains(&entry.number))?;
        Some(Maintenance::Compact(vec![flawed.number]))
    }
}

/// Compacts as many of the first segments as have at most `copy_max` live bytes together.
fn compact_first(segments: &[&Segment], copy_max: u64) -> Maintenance {
    let (mut numbers, mut copied) = (Vec::new(), 0);
    for segment in segments {
        copied += segment.live;
        if copied > copy_max {
            break;
        }
        numbers.push(segment.entry.number);
    }
    Maintenance::Compact(numbers)
}
