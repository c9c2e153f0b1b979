//! One file of a zip archive.
//!
//! The `zip` crate reads one member at a time, but the arrays of a table are read side by side. So
//! it only finds them, and `flate2` unpacks each.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use flate2::CrcReader;
use flate2::bufread::DeflateDecoder;
use zip::CompressionMethod;
use zip::read::ZipFile;

use crate::Result;
use crate::error::{Context, require};

pub struct Member {
    archive: PathBuf,
    start: u64,
    is_deflated: bool,
    checksum: u32,
    /// When it is unpacked.
    pub bytes: u64,
}

impl Member {
    pub fn of(archive: &Path, entry: &ZipFile<'_, impl Read>) -> Result<Self> {
        let is_deflated = entry.compression() == CompressionMethod::DEFLATE;
        require!(
            (is_deflated || entry.compression() == CompressionMethod::STORE) && !entry.encrypted(),
            "it is not packed as NumPy packs it; save it with `numpy.savez`"
        );
        let start = entry.data_start().context("the archive is damaged")?;
        let (checksum, bytes) = (entry.crc32(), entry.size());
        Ok(Self { archive: archive.into(), start, is_deflated, checksum, bytes })
    }

    /// Reading its last byte fails if the checksum is wrong.
    pub fn open(&self) -> Result<impl Read + use<>> {
        let mut file = BufReader::new(File::open(&self.archive)?);
        file.seek(SeekFrom::Start(self.start))?;
        let unpacked: Box<dyn Read> =
            if self.is_deflated { Box::new(DeflateDecoder::new(file)) } else { Box::new(file) };
        Ok(Checked { reader: CrcReader::new(unpacked.take(self.bytes)), checksum: self.checksum })
    }
}

struct Checked {
    reader: CrcReader<io::Take<Box<dyn Read>>>,
    checksum: u32,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        if self.reader.get_ref().limit() == 0 && self.reader.crc().sum() != self.checksum {
            return Err(io::Error::other("an array does not match its checksum"));
        }
        Ok(count)
    }
}
