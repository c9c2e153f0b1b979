//! How a memory felt.
//!
//! The brain stores a feeling twice. The vector `emotion` is for search and dreams, and lies on
//! disk. A field for each hormone is for decisions, and lies in RAM. Memories of format 1, and those
//! of other writers, may have the vector alone.

use std::collections::HashMap;

use dormouse::{EMOTION, Filter, Memory, MemoryId, Snapshot, Summary};

use crate::{Hormones, Pace, Result};

/// In the order of [`Hormones::levels`].
const FIELDS: [&str; Hormones::WIDTH] = ["dopamine", "cortisol", "serotonin", "adrenaline"];

/// Where the feeling comes from for a memory that has no hormone fields.
pub(crate) enum FeelingSource {
    /// A tick in lock-step reads the disk anyway.
    OnDisk,
    /// A tick in real time must not, so the vectors were read when the brain was opened.
    Preloaded(HashMap<MemoryId, Hormones>),
}

impl FeelingSource {
    pub fn open(snapshot: &Snapshot, pace: Pace) -> Result<Self> {
        if pace == Pace::LockStep {
            return Ok(Self::OnDisk);
        }
        let with_vector = Filter::new().modality(EMOTION);
        let lacking = snapshot.list(&with_vector)?.filter(|memory| from_fields(memory).is_none());
        let feelings = lacking.filter_map(|memory| Some((memory.id, read(snapshot, memory.id)?)));
        Ok(Self::Preloaded(feelings.collect()))
    }

    pub fn of(&self, snapshot: &Snapshot, memory: &Summary<'_>) -> Option<Hormones> {
        from_fields(memory).or_else(|| match self {
            Self::OnDisk => read(snapshot, memory.id),
            Self::Preloaded(feelings) => feelings.get(&memory.id).copied(),
        })
    }
}

pub(super) fn add_to(mut memory: Memory, feeling: Hormones) -> Memory {
    for (name, level) in FIELDS.into_iter().zip(feeling.levels()) {
        // Going through text keeps 0.1 as 0.1, where a cast to f64 would give 0.10000000149.
        memory = memory.field(name, level.to_string().parse().unwrap_or(f64::from(level)));
    }
    memory.vector(EMOTION, feeling.levels())
}

pub(super) fn from_fields(memory: &Summary<'_>) -> Option<Hormones> {
    let mut levels = [0.0; Hormones::WIDTH];
    for (name, level) in FIELDS.into_iter().zip(&mut levels) {
        *level = memory.fields.get(name)?.as_f64()? as f32;
    }
    Some(levels.into())
}

pub(crate) fn from_vector(values: &[f32]) -> Option<Hormones> {
    <[f32; Hormones::WIDTH]>::try_from(values).ok().map(Hormones::from)
}

fn read(snapshot: &Snapshot, id: MemoryId) -> Option<Hormones> {
    let vector = snapshot.vector(id, EMOTION);
    let vector = vector.inspect_err(|error| log::warn!("memory {id} stirs no feeling: {error}"));
    from_vector(&vector.ok()??)
}
