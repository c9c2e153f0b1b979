//! The vectors of a pretrained model, which are made only as their memories are committed.
//!
//! A model takes a hundred times as long as decoding a picture, so an import can run for hours. If
//! the first pass made those vectors, an interruption would lose them all. So that pass only checks
//! the pictures and leaves placeholders. The second pass reads the files again for the vectors that
//! the store still lacks, and commits every second.

use dormouse::Memory;

use crate::Result;
use crate::error::bail;
use crate::sources::{Entry, Event, PartId, Reader};

/// A memory whose vector is a placeholder.
#[derive(Clone, Copy)]
pub struct Placeholder {
    /// Its number among the entries of its file.
    pub entry: u64,
    pub part: PartId,
}

impl Placeholder {
    /// Gives the memory its real vector, which the reader makes.
    pub fn complete(self, memory: &mut Memory, reader: &mut Reader<'_>) -> Result<()> {
        // The reader may also make vectors that are not needed, for a file that was named twice.
        while let Some(event) = reader.read()? {
            if let Event::Entry(Entry::Memory(encoded)) = event
                && reader.part() == self.part
            {
                memory.vectors = encoded.vectors;
                return Ok(());
            }
        }
        bail!(Changed, "a file changed while it was read")
    }
}
