//! What the reader of each kind of file implements.

use dormouse::Memory;

use super::context::ReadContext;
use super::entry::Entry;
use super::recordings::MessageRef;
use crate::Result;

/// A file that is being read. It must give the same entries each time, in bounded RAM.
pub trait Source {
    /// The next part of the file, or `None` at its end. An error stops the whole import, so a fault
    /// that spoils only one part belongs in [`Work::Deferred`].
    fn read(&mut self, context: &mut ReadContext<'_>) -> Result<Option<Work>>;

    /// Where the last part or error lies, in the unit that `Input::describe_position` expects.
    fn position(&self) -> u64 {
        0
    }

    /// How much has been read, from 0 to 1.
    fn progress(&self) -> f32 {
        1.0
    }

    /// In a ROS recording, the message that the last part was made of.
    fn message_ref(&self) -> Option<MessageRef> {
        None
    }
}

/// One part of a file, such as a row, a message or a window of sound.
#[expect(clippy::large_enum_variant, reason = "a box would cost an allocation for each row")]
pub enum Work {
    /// It needs no more decoding.
    Ready(Entry),
    /// Any core can decode it. If that fails, the option `skip_bad` can leave it out.
    Deferred {
        /// About how much input it holds or will read.
        bytes: usize,
        decode: Box<dyn FnOnce() -> Result<Memory> + Send>,
    },
}

impl Work {
    pub fn deferred(
        bytes: usize,
        decode: impl FnOnce() -> Result<Memory> + Send + 'static,
    ) -> Self {
        Self::Deferred { bytes, decode: Box::new(decode) }
    }
}
