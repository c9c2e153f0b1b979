//! Reading or writing a file from end to end, under one checksum.

use std::hash::Hasher as _;
use std::io;
use std::ops::Deref;

use super::Handle;
use crate::Result;
use crate::format::Hasher;

/// Small enough to be still in cache when it is hashed.
const PIECE_BYTES: usize = 256 << 10;

/// A position in a file, and the checksum of all bytes before it. The `io` traits wrap the engine's
/// errors, and [`Handle::describe`] unwraps them.
pub(crate) struct Stream<F> {
    pub file: F,
    pub offset: u64,
    hasher: Hasher,
}

impl<F: Deref<Target = Handle>> Stream<F> {
    pub fn new(file: F) -> Self {
        Self { file, offset: 0, hasher: Hasher::new() }
    }

    pub fn checksum(&self) -> u64 {
        self.hasher.finish()
    }

    /// Reads up to `end`, and calls `visit` with each piece and its offset.
    pub fn read_to(
        &mut self,
        end: u64,
        mut visit: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut buffer = vec![0; end.saturating_sub(self.offset).min(PIECE_BYTES as u64) as usize];
        while self.offset < end {
            let offset = self.offset;
            let bytes = (end - self.offset).min(PIECE_BYTES as u64);
            let piece = &mut buffer[..bytes as usize];
            self.file.read_at(offset, piece)?;
            self.pass(piece);
            visit(offset, piece)?;
        }
        Ok(())
    }

    fn pass(&mut self, piece: &[u8]) -> usize {
        self.hasher.write(piece);
        self.offset += piece.len() as u64;
        piece.len()
    }
}

impl<F: Deref<Target = Handle>> io::Read for Stream<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = buffer.len().min(PIECE_BYTES);
        self.file.read_at(self.offset, &mut buffer[..bytes]).map_err(io::Error::other)?;
        Ok(self.pass(&buffer[..bytes]))
    }
}

impl<F: Deref<Target = Handle>> io::Write for Stream<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(PIECE_BYTES)];
        self.file.write_at(self.offset, piece).map_err(io::Error::other)?;
        Ok(self.pass(piece))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
