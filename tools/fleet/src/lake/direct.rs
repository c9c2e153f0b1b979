//! Writing a large file past the page cache, where the file system allows it. Filling the cache
//! is slower, and would crowd out what the robot reads.

use std::fs::File;
use std::io::{self, Write};

/// Such writes must start and end at a multiple of the disk's block, in RAM and in the file.
const ALIGNMENT: usize = 4096;
/// Each write waits for the disk, so only large ones keep the disk busy.
const WRITE_BYTES: usize = 16 << 20;

pub(super) struct DirectWriter<'a> {
    file: &'a File,
    /// It is never reallocated, so `start` stays aligned. The bytes to write begin there.
    buffer: Vec<u8>,
    start: usize,
}

impl<'a> DirectWriter<'a> {
    /// The file is empty.
    pub fn new(file: &'a File) -> Self {
        let mut buffer = Vec::<u8>::with_capacity(ALIGNMENT + WRITE_BYTES);
        let start = buffer.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        buffer.resize(start, 0);
        skip_cache(file, true);
        Self { file, buffer, start }
    }

    pub fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let Some(part) = bytes.split_off(..self.start + WRITE_BYTES - self.buffer.len()) {
            self.buffer.extend_from_slice(part);
            self.drain()?;
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        skip_cache(self.file, false);
        self.drain()
    }

    fn drain(&mut self) -> io::Result<()> {
        let bytes = &self.buffer[self.start..];
        let written = self.file.write(bytes).unwrap_or(0);
        // The disk may want another alignment, so the rest goes through the cache. Any other
        // failure happens again there, and is reported.
        if written < bytes.len() {
            skip_cache(self.file, false);
            self.file.write_all(&bytes[written..])?;
        }
        self.buffer.truncate(self.start);
        Ok(())
    }
}

/// Errors are ignored, since a file system that refuses this only makes the write slower.
#[cfg(target_os = "linux")]
fn skip_cache(file: &File, skips: bool) {
    use rustix::fs::{OFlags, fcntl_setfl};
    let _ = fcntl_setfl(file, if skips { OFlags::DIRECT } else { OFlags::empty() });
}

#[cfg(not(target_os = "linux"))]
fn skip_cache(_: &File, _: bool) {}
