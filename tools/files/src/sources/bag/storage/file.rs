//! Reading a file that a power cut may have left unfinished.

use std::fs::File;
use std::io::{self, BufReader, Read, Take};
use std::os::unix::fs::FileExt;

pub const BUFFER_BYTES: usize = 256 << 10;
/// A disk's smallest block. A shorter run of zeros at the end of a file belongs to its last record.
pub const FILL_BYTES_MIN: u64 = 512;

/// A file without the zeros that a file system may leave at its end after a power cut.
pub struct WrittenPart {
    reader: BufReader<Take<File>>,
    pub length: u64,
}

impl WrittenPart {
    pub fn of(file: File) -> io::Result<Self> {
        let length = written_length(&file)?;
        Ok(Self { reader: BufReader::with_capacity(BUFFER_BYTES, file.take(length)), length })
    }

    /// Whether its last bytes are these, and other bytes come before them.
    pub fn ends_with(&self, suffix: &[u8]) -> io::Result<bool> {
        if self.length <= suffix.len() as u64 {
            return Ok(false);
        }
        let mut end = vec![0; suffix.len()];
        self.reader
            .get_ref()
            .get_ref()
            .read_exact_at(&mut end, self.length - suffix.len() as u64)?;
        Ok(end == suffix)
    }

    /// How many bytes are left.
    pub fn unread(&self) -> u64 {
        self.reader.get_ref().limit() + self.reader.buffer().len() as u64
    }

    /// How much has been read, from 0 to 1.
    pub fn progress(&self) -> f32 {
        1.0 - self.unread() as f32 / self.length.max(1) as f32
    }
}

impl Read for WrittenPart {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer)
    }
}

pub fn written_length(file: &File) -> io::Result<u64> {
    let length = file.metadata()?.len();
    let (mut end, mut block) = (length, [0; 4096]);
    while end > 0 {
        let block = &mut block[..end.min(4096) as usize];
        end -= block.len() as u64;
        file.read_exact_at(block, end)?;
        if let Some(last) = block.iter().rposition(|byte| *byte != 0) {
            let written = end + last as u64 + 1;
            let is_filled =
                length - written >= FILL_BYTES_MIN || block[..=last].ends_with(::mcap::MAGIC);
            return Ok(if is_filled { written } else { length });
        }
    }
    Ok(0)
}
