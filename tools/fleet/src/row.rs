//! What a push consists of, whatever the destination.

use bytemuck::{Pod, Zeroable};
use dormouse::{End, Memory, Orientation, Step, Time};
use xxhash_rust::xxh3::xxh3_64;

/// What tells whether a destination has a memory as it is now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Entry {
    pub id: u64,
    /// The commit that last wrote it, in the count of its [`Lineage`](crate::lineage::Lineage).
    pub revision: u64,
    /// Of all but its standing.
    pub checksum: u64,
    /// A hash of its key, or 0 if it has none.
    pub key: u32,
    pub standing: Standing,
}

/// The part of a memory that changes without its being rewritten, in a form that no night changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, packed(4))]
pub(crate) struct Standing {
    /// The score in millionths, plus all that has faded unless it is pinned.
    level: u64,
    pinned: u16,
    dreamt: u16,
}

#[allow(clippy::large_enum_variant, reason = "most rows are memories")]
pub(crate) enum Row {
    /// A new or rewritten memory or dream.
    Memory(Entry, Memory),
    Score(u64, Standing),
    Forgotten(u64),
    Step(u64, Step),
    /// Part of the version of a state that has this checksum.
    Piece {
        checksum: u64,
        offset: u64,
        bytes: Vec<u8>,
    },
}

/// What a row does to the entries.
pub(crate) enum Change {
    Memory(Entry),
    Score(u64, Standing),
    Forgotten(u64),
}

pub(crate) fn millionths(score: f64) -> u64 {
    (score * 1e6).round() as u64
}

pub(crate) fn from_millionths(millionths: u64) -> f64 {
    millionths as f64 / 1e6
}

impl Standing {
    pub fn new(score: f64, pinned: bool, dreamt: u8, faded: u64) -> Self {
        let level = millionths(score).wrapping_add(if pinned { 0 } else { faded });
        Self { level, pinned: pinned.into(), dreamt: dreamt.into() }
    }

    pub fn score(self, faded: u64) -> f64 {
        from_millionths(self.level.wrapping_sub(if self.pinned() { 0 } else { faded }))
    }

    pub fn pinned(self) -> bool {
        self.pinned != 0
    }

    pub fn dreamt(self) -> u8 {
        self.dreamt as u8
    }
}

impl Row {
    /// Roughly the RAM that it takes.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Memory(_, memory) => memory.bytes(),
            Self::Step(_, step) => size_of::<Self>() + step.bytes(),
            Self::Piece { bytes, .. } => size_of::<Self>() + bytes.len(),
            Self::Score(..) | Self::Forgotten(_) => size_of::<Self>(),
        }
    }
}

/// Microseconds, which is all that Spark and PostgreSQL take, and the nanoseconds past them.
pub(crate) fn split_time(memory: &Memory) -> (i64, i32) {
    let Time(nanos) = memory.time.unwrap_or_default();
    (nanos.div_euclid(1000), nanos.rem_euclid(1000) as i32)
}

pub(crate) fn join_time(micros: i64, nanos: i32) -> Time {
    Time(micros.wrapping_mul(1000).wrapping_add(nanos.into()))
}

/// One of x, y, z and w, by its position.
pub(crate) fn quaternion_part(memory: &Memory, position: usize) -> Option<f64> {
    Some(memory.orientation?.quaternion()[position])
}

/// Parts that make no orientation read as none, and the memory then fails its checksum.
pub(crate) fn join_quaternion([x, y, z, w]: [Option<f64>; 4]) -> Option<Orientation> {
    Orientation::new([x?, y?, z?, w?]).ok()
}

pub(crate) fn end_name(end: End) -> &'static str {
    match end {
        End::Terminal => "terminal",
        End::Truncated => "truncated",
    }
}

pub(crate) fn end_named(name: &str) -> Option<End> {
    [End::Terminal, End::Truncated].into_iter().find(|end| end_name(*end) == name)
}

pub(crate) fn key_hash(key: Option<&str>) -> u32 {
    key.map_or(0, |key| xxh3_64(key.as_bytes()) as u32 | 1)
}
