//! The items of the stream that export, import, salvage and fleets copy a store as.

use crate::{Memory, MemoryId, Schema, Step};

/// One part of a store.
#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "most items are memories")]
pub enum Item {
    /// The start of a stream.
    Header(Header),
    /// A memory or a dream.
    Memory {
        /// The id that it has in the store.
        id: MemoryId,
        /// All that it holds, with its present score and pin.
        memory: Memory,
        /// How many dreams have boosted it.
        dreamt: u8,
        /// Whether an NREM has come since it was last written.
        has_slept: bool,
    },
    /// The next step.
    Step(Step),
    /// A state.
    State {
        /// Its name.
        name: String,
        /// Its versions, the older first.
        versions: Vec<Vec<u8>>,
    },
}

/// A store's schema and counters.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Header {
    /// Its modalities and settings.
    pub schema: Schema,
    /// The highest id that it has ever used, or 0.
    pub last_id: u64,
    /// How many NREMs there have been.
    pub sleeps: u64,
    /// How many memories a budget has ever removed.
    pub evicted: u64,
    /// The number of its oldest step.
    pub first_step: u64,
}

impl Item {
    /// Roughly the bytes that it takes, in RAM or on disk.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Header(_) => size_of::<Self>(),
            Self::Memory { memory, .. } => memory.bytes(),
            Self::Step(step) => size_of::<Self>() + step.bytes(),
            Self::State { versions, .. } => {
                size_of::<Self>() + versions.iter().map(Vec::len).sum::<usize>()
            }
        }
    }
}
