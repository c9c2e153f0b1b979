//! What files hold.

use dormouse::{Item, Memory};

use crate::Result;
use crate::error::bail;

/// Most files hold only memories. The rest are the parts of an export.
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
    /// Appends its bytes, and then a letter for its kind. Only the spool uses this form.
    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        let kind = match self {
            Self::Memory(memory) => {
                memory.to_bytes(out);
                b'm'
            }
            Self::Exported(item) => {
                item.to_bytes(out);
                b'e'
            }
            Self::Slept => b's',
            Self::Updated(key) => {
                out.extend_from_slice(key.as_bytes());
                b'u'
            }
        };
        out.push(kind);
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self> {
        Ok(match bytes.split_last() {
            Some((b'm', memory)) => Self::Memory(Memory::from_bytes(memory)?),
            Some((b'e', item)) => Self::Exported(Item::from_bytes(item)?),
            Some((b's', _)) => Self::Slept,
            Some((b'u', key)) => Self::Updated(str::from_utf8(key)?.into()),
            _ => bail!("the spool holds an entry of no known kind"),
        })
    }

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
