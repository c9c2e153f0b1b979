//! What files hold.

use dormouse::{Memory, MemoryId, Schema, Step};

/// Most files hold only memories. The rest are the parts of an export.
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub enum Entry {
    /// A new memory, or an update by key.
    Memory(Memory),
    /// The start of an export.
    Store {
        /// Its modalities and settings.
        schema: Schema,
        /// The last id that it had used.
        last_id: MemoryId,
        /// How often it had slept.
        sleeps: u64,
        /// The number of its oldest step.
        first_step: u64,
        /// How many memories a budget had removed.
        evicted: u64,
    },
    /// A memory with the id that it had, and how many dreams it had been in.
    Exported(MemoryId, Memory, u8),
    /// The memories before this had been through a sleep.
    Slept,
    /// The key of a memory that was updated after that sleep.
    Updated(String),
    /// A step.
    Step(Step),
    /// A state's name and its versions, the older first.
    State(String, Vec<Vec<u8>>),
}

impl Entry {
    /// Roughly the bytes that it takes.
    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>().max(match self {
            Self::Memory(memory) | Self::Exported(_, memory, _) => memory.bytes(),
            Self::Step(step) => 64 + 4 * step.observation.len(),
            Self::State(_, versions) => versions.iter().map(Vec::len).sum(),
            Self::Updated(key) => key.len(),
            Self::Store { .. } | Self::Slept => 0,
        })
    }
}
