//! What a push consists of, whatever the destination.

use bytemuck::{Pod, Zeroable};
use dormouse::{End, Memory, Orientation, Snapshot, Step, Time};
use xxhash_rust::xxh3::xxh3_64;

/// A small summary of a memory, which tells whether a destination has it as it is now. Its bytes
/// go into the manifest's digest, so the layout must not change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct MemoryEntry {
    pub id: u64,
    /// The commit that last wrote it, in the count of its [`Lineage`](crate::lineage::Lineage).
    pub revision: u64,
    /// The checksum of everything but the score state.
    pub checksum: u64,
    /// A hash of its key, or 0 if it has none.
    pub key: u32,
    pub score_state: ScoreState,
}

/// A memory's score, pin and count of dreams, which change without the memory being rewritten.
///
/// A night lowers every unpinned score, and a push must not have to send them all. So the score is
/// kept with all decay so far added back. A score of 0.9 after 0.1 has faded has the level 1.0, and
/// so has the score of 0.8 that it becomes after another 0.1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, packed(4))]
pub(crate) struct ScoreState {
    /// The score in millionths, plus all that has faded unless it is pinned.
    level: u64,
    pinned: u16,
    dreamt: u16,
}

#[allow(clippy::large_enum_variant, reason = "most rows are memories")]
pub(crate) enum Row {
    /// A new or rewritten memory or dream.
    Memory(MemoryEntry, Memory),
    /// A new score state for the memory with this id.
    Score(u64, ScoreState),
    Forgotten(u64),
    /// A step with its number.
    Step(u64, Step),
    /// Part of a state's version. The checksum is that of the whole version, and names it.
    StateChunk {
        checksum: u64,
        offset: u64,
        bytes: Vec<u8>,
    },
}

/// What a row does to the entries.
pub(crate) enum EntryChange {
    Memory(MemoryEntry),
    Score(u64, ScoreState),
    Forgotten(u64),
}

pub(crate) fn millionths(score: f64) -> u64 {
    (score * 1e6).round() as u64
}

pub(crate) fn from_millionths(millionths: u64) -> f64 {
    millionths as f64 / 1e6
}

impl ScoreState {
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
            Self::StateChunk { bytes, .. } => size_of::<Self>() + bytes.len(),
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

pub(crate) fn read_step(snapshot: &Snapshot, number: u64) -> dormouse::Result<Step> {
    let mut step = Step::default();
    snapshot.read_steps(number, std::slice::from_mut(&mut step))?;
    Ok(step)
}
