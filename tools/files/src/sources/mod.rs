//! Files as sources of memories, for importing and for recalling alike.
//!
//! To add a kind of file, implement `Source` and add it to `Kind`. Decoding on all cores, checking,
//! batches, resuming and `--meta` then come with it.

mod bag;
mod context;
mod dataset;
mod entry;
mod input;
mod jsonl;
pub mod npy;
#[cfg(feature = "media")]
mod photo;
mod reader;
#[cfg(feature = "media")]
mod sound;
pub(crate) mod table;
mod unread;

use anyhow::{Result, bail};
pub(crate) use bag::{Receipt, Recordings};
use context::Context;
pub use context::{Options, modality_for};
use dormouse::{Memory, Modality};
pub use dormouse_encoders::{Purpose, Recipe};
pub use dormouse_ros::{Clock, Selection};
pub use entry::Entry;
pub(crate) use input::Kind;
pub use input::{Input, extension, files};
pub use reader::{Event, Reader};

pub use crate::sheet::Role;

/// A file that is being read. It must give the same entries each time, in bounded RAM.
trait Source {
    fn read(&mut self, context: &mut Context<'_>) -> Result<Option<Work>>;

    /// Where the last entry or error lies, in the unit that `Kind::place` puts into words.
    fn position(&self) -> u64 {
        0
    }

    /// How much has been read, from 0 to 1.
    fn share(&self) -> f32 {
        1.0
    }

    /// For an entry of a recording, what finds its time and pose later.
    fn receipt(&self) -> Option<Receipt> {
        None
    }
}

#[expect(clippy::large_enum_variant, reason = "a box would cost an allocation for each row")]
enum Work {
    Done(Entry),
    /// A memory for any core to make. Its failure spoils nothing else.
    Due {
        bytes: usize,
        make: Box<dyn FnOnce() -> Result<Memory> + Send>,
    },
}

impl Work {
    /// `bytes` is about how much input it holds or will read.
    fn due(bytes: usize, make: impl FnOnce() -> Result<Memory> + Send + 'static) -> Self {
        Self::Due { bytes, make: Box::new(make) }
    }
}

/// Marks vectors of no named encoder as made by one of `encoders`, on the user's word.
///
/// Without that word they are kept out of a modality that names its encoder, where their distances
/// would mean nothing.
pub fn vouch(memory: &mut Memory, modalities: &[Modality], encoders: &[String]) -> Result<()> {
    for vector in memory.vectors.iter_mut().filter(|vector| vector.encoder.is_none()) {
        let Some(Modality { name, encoder, .. }) =
            modalities.iter().find(|modality| modality.name == vector.modality)
        else {
            continue;
        };
        if !encoder.is_empty() && !encoders.contains(encoder) {
            if encoders.is_empty() {
                bail!(
                    "modality {name:?} holds vectors of encoder {encoder:?}; if these are its \
                     too, say so with --encoder"
                );
            }
            vector.encoder = encoders.first().cloned();
        }
    }
    Ok(())
}
