//! Giving space back, one small step at a time.
//!
//! A step copies the records that are still wanted out of the log or out of a few segments, commits
//! their new places, and removes the old files. It changes nothing that a reader can see.

use std::sync::Arc;

use super::{Writer, relocate};
use crate::Result;
use crate::catalog::Segment;
use crate::disk::BLOCK_BYTES;
use crate::format::{Delta, LOG_FILE};
use crate::segment::SegmentWriter;
use crate::view::View;

/// How much copying the space is worth.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effort {
    /// After each commit: only what keeps size and file count in proportion to the data.
    Commit,
    /// After one that leaves a quarter of the store garbage: most of that too.
    Purge,
    /// On closing: the log's padding too.
    Close,
    Night,
    /// On a full disk: nearly all, and before the log's padding has used the reserve up.
    Scarce,
    /// Every forgotten byte.
    All,
}

pub(super) enum Chore {
    /// Moves the log's records to a segment, and starts a new log.
    Fold,
    Rewrite(Vec<u32>),
}

/// More segments than this that are under half full get merged.
const SMALL_SEGMENTS_MAX: usize = 6;

/// A sixteenth of the records, which keeps both the file count and the scratch space small.
pub(crate) fn segment_bytes_max(record_bytes: u64, budget: Option<u64>) -> u64 {
    (record_bytes / 16).clamp(256 << 10, 1 << 30).min(budget.map_or(u64::MAX, |bytes| bytes / 32))
}

impl Writer {
    pub(super) fn segment_bytes_max(&self, incoming: u64) -> u64 {
        segment_bytes_max(self.catalog().live_bytes() + incoming, self.bytes_max)
    }

    /// Takes one step, if any is worth the effort, and says whether it did.
    pub fn tidy(&mut self, effort: Effort) -> Result<bool> {
        let Some(chore) = self.next_chore(effort) else {
            let spare_bytes_max = match effort {
                Effort::Commit | Effort::Purge | Effort::Night => 3 * self.log_bytes_max(),
                Effort::Close | Effort::Scarce | Effort::All => 0,
            };
            if self.log.spare_bytes() > spare_bytes_max {
                self.log.trim()?;
            }
            if effort == Effort::All {
                // Filling it anew mends any damage to it.
                self.reserve.resize(0)?;
                self.top_up_reserve()?;
            }
            return Ok(false);
        };
        self.run(&chore).map(|()| true)
    }

    /// Folding rewrites the checkpoint, so the log first grows to a multiple of it.
    fn log_bytes_max(&self) -> u64 {
        let bytes = (3 * self.catalog().checkpoint_bytes()).max(1 << 20);
        bytes.min(self.bytes_max.map_or(u64::MAX, |budget| budget / 16))
    }

    fn next_chore(&self, effort: Effort) -> Option<Chore> {
        let catalog = self.catalog();
        let (live, checkpoint) = (catalog.live_bytes(), catalog.checkpoint_bytes());
        let log_bytes_max = self.log_bytes_max();
        let (garbage_share_min, log_waste_max) = match effort {
            Effort::Commit | Effort::Close => (1.0, live / 8),
            Effort::Purge => (0.25, live / 8),
            Effort::Night => (1.0 / 16.0, checkpoint / 2),
            Effort::Scarce => (1.0 / 64.0, (checkpoint / 16).max(2 * BLOCK_BYTES)),
            Effort::All => (0.0, 0),
        };
        let must_fold = self.log.position.is_fragile
            || self.log.commit_bytes() > log_bytes_max
            || catalog.log_live > self.segment_bytes_max(0);
        let would_fold = match effort {
            Effort::Commit | Effort::Purge => self.log_waste() > log_bytes_max,
            Effort::Scarce => self.log.commit_bytes() > catalog.log_live + log_waste_max,
            Effort::All => self.log.commit_bytes() > 0,
            Effort::Close | Effort::Night => self.log_waste() > log_waste_max.max(64 << 10),
        };
        let fold = (must_fold || would_fold).then_some(Chore::Fold);
        if effort == Effort::Close {
            return fold;
        }
        let chore = self.wasteful_segments(garbage_share_min).or(fold);
        let has_time = matches!(effort, Effort::Night | Effort::All);
        chore
            .or_else(|| self.small_segments())
            .or_else(|| self.flawed_segment().filter(|_| has_time))
    }

    fn flawed_segment(&self) -> Option<Chore> {
        // A budget has no scratch space for a record that needed a segment to itself.
        let can_copy = |segment: &&Segment| segment.entry.records > 1 || self.bytes_max.is_none();
        let mut numbers =
            self.catalog().segments.iter().filter(can_copy).map(|segment| segment.entry.number);
        numbers
            .find(|number| self.flawed_files.contains(number))
            .map(|number| Chore::Rewrite(vec![number]))
    }

    /// What folding would free: padding, old deltas, forgotten records and a stale checkpoint.
    pub(super) fn log_waste(&self) -> u64 {
        let needed = self.catalog().log_live + self.catalog().checkpoint_bytes();
        if self.log.commit_bytes() == 0 { 0 } else { self.log.position.end.saturating_sub(needed) }
    }

    /// The segments with at least this share of garbage, worst first, as many as the reserve holds.
    pub(super) fn wasteful_segments(&self, share_min: f64) -> Option<Chore> {
        let segments = self.catalog().segments.iter();
        let mut wasteful: Vec<_> =
            segments.filter(|it| it.garbage() > 0 && it.garbage_share() >= share_min).collect();
        wasteful.sort_by_cached_key(|segment| !segment.garbage_share().to_bits());
        // Those with nothing to copy go alone, so that they go even when there is no room to copy.
        let copy_max = if wasteful.first()?.live == 0 {
            0
        } else {
            self.segment_copy_bytes().max(wasteful[0].live)
        };
        Some(Chore::Rewrite(first_within(&wasteful, copy_max)))
    }

    /// Merges only segments of like size, so that a record is copied a logarithmic number of times.
    fn small_segments(&self) -> Option<Chore> {
        let bytes_max = self.segment_bytes_max(0);
        let mut small: Vec<_> =
            self.catalog().segments.iter().filter(|it| it.live < bytes_max / 2).collect();
        small.sort_by_cached_key(|segment| segment.live);
        let smallest = small.get(SMALL_SEGMENTS_MAX).and(small.get(1))?.live;
        small.retain(|segment| segment.live <= 4 * smallest);
        Some(Chore::Rewrite(first_within(&small, bytes_max)))
    }

    pub(super) fn run(&mut self, chore: &Chore) -> Result<()> {
        self.folder.check_writable()?;
        if self.bytes_max.is_some() {
            // Near the budget the first try would fail, and nobody else can take this space.
            self.reserve.resize(0)?;
        }
        self.with_reserve(|writer| match chore {
            Chore::Fold => writer.fold(),
            Chore::Rewrite(numbers) => writer.rewrite(numbers),
        })?;
        self.sweep()
    }

    fn copy_out(&self, files: &[u32]) -> Result<(Delta, SegmentWriter)> {
        let mut segments =
            self.segment_writer(self.catalog().schema.clone(), self.segment_bytes_max(0));
        Ok((relocate(&self.view.contents, files, &mut segments, &|_| Ok(()))?, segments))
    }

    fn rewrite(&mut self, numbers: &[u32]) -> Result<()> {
        let (mut delta, segments) = self.copy_out(numbers)?;
        delta.counters.revision += 1;
        self.append(delta, self.log.draft(), segments.finish()?, None)
    }

    fn fold(&mut self) -> Result<()> {
        let (mut delta, segments) = self.copy_out(&[LOG_FILE])?;
        let segments = segments.finish()?;
        delta.add_segments(segments.iter().map(|(entry, _)| *entry));
        let mut contents = self.after(&delta, segments, self.log.position.end)?;
        // An old view would keep the last log from being written over.
        self.drop_retired();
        self.log.replace(&contents.catalog)?;
        Arc::make_mut(&mut contents.files).insert(LOG_FILE, self.log.file.clone());
        self.publish(View::new(contents, self.view.indexes.clone()));
        Ok(())
    }
}

/// The numbers of the first segments whose wanted records come to no more than `bytes`.
fn first_within(segments: &[&Segment], bytes: u64) -> Vec<u32> {
    let sums = segments.iter().scan(0, |sum, segment| {
        *sum += segment.live;
        (*sum <= bytes).then_some(segment.entry.number)
    });
    sums.collect()
}
