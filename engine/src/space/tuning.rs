//! Every threshold of the space policy.
//!
//! `X_OF_Y` is a fraction of Y. `X_GARBAGE_MIN` is the share of a segment that must be garbage
//! before it is compacted: at a share of 1/n, each byte freed costs n - 1 bytes copied.

/// A numerator and a denominator.
pub struct Fraction(u64, u64);

impl Fraction {
    /// Rounds down.
    pub const fn of(self, bytes: u64) -> u64 {
        bytes * self.0 / self.1
    }
}

// The size of segments.

/// About sixteen segments keep both the number of files and the scratch space small.
pub const SEGMENT_OF_LIVE: Fraction = Fraction(1, 16);
/// Steps count for less towards the size of segments and the garbage that is tolerated. They expire
/// in order, so small segments give their space back soon and without any copying.
pub const DISCOUNT_OF_STEPS: Fraction = Fraction(3, 4);
pub const SEGMENT_BYTES_MIN: u64 = 256 << 10;
pub const SEGMENT_BYTES_MAX: u64 = 1 << 30;
/// A budget's limit on a segment, which overrides those above.
pub const SEGMENT_OF_BUDGET: Fraction = Fraction(1, 32);
/// A segment that was written with fewer bytes than this is small.
pub const SMALL_OF_SEGMENT: Fraction = Fraction(1, 2);
/// Small segments are merged once there are more than this.
pub const SMALL_SEGMENTS_MAX: usize = 6;
/// A merge takes no segment that is more than this many times the second smallest.
pub const MERGE_RATIO_MAX: u64 = 4;
/// A state gets a segment to itself if it is this much of its commit, and too large for the log.
pub const LONE_STATE_OF_COMMIT: Fraction = Fraction(1, 8);
/// Among so many of the newest segments, one with a single record is not merged.
pub const YOUNG_SEGMENTS: usize = 8;

// The size of the log.

/// A checkpoint rewrites the whole catalog, so the log first grows to a multiple of its size.
pub const LOG_OF_CHECKPOINT: Fraction = Fraction(3, 1);
pub const LOG_BYTES_MIN: u64 = 1 << 20;
/// A checkpoint holds up every other writer, and each of them must read it.
pub const SHARED_LOG_BYTES_MIN: u64 = 4 << 20;
/// A budget's limit on the log's commits, and on its waste when the budget is full.
pub const LOG_OF_BUDGET: Fraction = Fraction(1, 16);
/// A commit with more bytes of records than either of these writes them straight into segments.
pub const LOG_RECORDS_BYTES_MAX: u64 = 256 << 10;
pub const LOG_RECORDS_OF_SEGMENT: Fraction = Fraction(1, 2);
/// The zeros that are written ahead of the log's end, to make later commits quicker.
pub const LOG_ZEROS_BYTES_MAX: u64 = 256 << 10;
/// The log's spare bytes are those zeros and the previous log, which is kept to be written over.
pub const SPARE_OF_LOG: Fraction = Fraction(3, 1);
/// A budget's limit on the zeros, and on all spare bytes when the budget is full.
pub const SPARE_OF_BUDGET: Fraction = Fraction(1, 64);

// What each effort of maintenance tolerates.

/// A commit is followed by a purge if it leaves at most this many live bytes for each of garbage.
pub const PURGE_LIVE_PER_GARBAGE: u64 = 3;
pub const PURGE_GARBAGE_MIN: f64 = 1.0 / 4.0;
pub const NIGHT_GARBAGE_MIN: f64 = 1.0 / 16.0;
pub const DISK_FULL_GARBAGE_MIN: f64 = 1.0 / 64.0;
pub const CLOSE_LOG_WASTE_OF_LIVE: Fraction = Fraction(1, 8);
/// Every opening reads the whole log, so closing also keeps its waste in proportion to the catalog.
pub const CLOSE_LOG_WASTE_OF_CHECKPOINT: Fraction = Fraction(1, 4);
/// A bulk load wastes nothing, but its huge commit takes several times as long to read as a
/// checkpoint. So closing also replaces a log that has doubled, by at least this much.
pub const CLOSE_LOG_COMMIT_BYTES_MIN: u64 = 4 << 20;
pub const NIGHT_LOG_WASTE_OF_CHECKPOINT: Fraction = Fraction(1, 2);
pub const DISK_FULL_LOG_WASTE_OF_CHECKPOINT: Fraction = Fraction(1, 16);
/// Less waste than this is not worth a checkpoint at night or on closing.
pub const LOG_WASTE_BYTES_MIN: u64 = 64 << 10;
/// Less waste than this is not worth a checkpoint even when space has run out.
pub const LOG_WASTE_BLOCKS_MIN: u64 = 2;

// The size of the reserve.

/// The largest copy: the log may hold a segment's worth of records and then take one more commit,
/// so this is one plus [`LOG_RECORDS_OF_SEGMENT`].
pub const COPY_OF_SEGMENT: Fraction = Fraction(3, 2);
/// Room for a checkpoint, and for a commit that forgets most of the store at once.
pub const SCRATCH_OF_CHECKPOINT: Fraction = Fraction(9, 8);
/// Covers the padding of a few commits and the rounding of a few files.
pub const SLACK_BLOCKS: u64 = 6;
/// The reserve's size is a multiple of this share of the next power of two, so it seldom changes.
pub const STEP_OF_RESERVE: Fraction = Fraction(1, 32);
/// A reserve is not shrunk until it is this much of what is needed.
pub const EXCESS_OF_RESERVE: Fraction = Fraction(5, 4);

// A full budget.

/// A lower share would wear the card, and a higher one would waste the budget.
pub const BUDGET_GARBAGE_MIN: f64 = 1.0 / 6.0;
/// The least that one eviction takes, so that not every commit needs one.
pub const EVICTION_OF_BUDGET: Fraction = Fraction(1, 64);
/// The records of a small commit. Room for one is made in advance.
pub const SMALL_COMMIT_OF_BUDGET: Fraction = Fraction(1, 32);
/// Stale heads are brought up to date only while the contents take less than this. The checkpoint
/// holds the updates anyway, so no memory should be evicted for a second copy of them.
pub const GROWING_HEADS_OF_BUDGET: Fraction = Fraction(1, 2);
/// A catalog entry counts twice, because a new checkpoint is written beside the old one.
pub const CHECKPOINT_COPIES: u64 = 2;
/// How many files may end in a partly used block, besides full segments: for one commit, and for
/// a whole store.
pub const COMMIT_EXTRA_FILES: u64 = 2;
pub const STORE_EXTRA_FILES: u64 = 12;
/// Index tables are bloated once dead rows make them this much of the size of fresh ones.
pub const BLOATED_OF_TABLES: Fraction = Fraction(5, 4);
/// A night rebuilds the tables if growing by this factor would make them bloated.
pub const GROWTH_OF_TABLES: Fraction = Fraction(25, 24);
