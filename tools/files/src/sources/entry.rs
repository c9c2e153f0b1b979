//! What files hold.

use dormouse::{Item, Memory};

/// Most files hold only memories. The rest are the parts of an export.
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub enum Entry {
    /// A new memory, or an update by key.
    Memory(Memory),
    /// A part of an exported store.
    Exported(Item),
    /// In an export of format 2: the memories before this had been through a sleep.
    Slept,
    /// In an export of format 2: the key of a memory that was updated after that sleep.
    Updated(String),
}

impl Entry {
    /// Roughly the bytes that it takes.
    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>().max(match self {
            Self::Memory(memory) => memory.bytes(),
            Self::Exported(item) => item.bytes(),
            Self::Updated(key) => key.len(),
            Self::Slept => 0,
        })
    }
}
