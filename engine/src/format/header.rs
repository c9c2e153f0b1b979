//! The 64 bytes that open every file. Their first 16 and last 8 mean the same in every format.

use super::{FORMAT_VERSION, SEAL_BYTES, checksum, correction, words};
use crate::disk::Handle;
use crate::{Error, Result};

pub(crate) const HEADER_BYTES: usize = 64;
const MAGIC: u64 = u64::from_le_bytes(*b"dormouse");

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FileKind {
    Log = 1,
    Receipt = 2,
    Segment = 3,
    Table = 4,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct FileHeader {
    /// Drawn when the store is made, so that another store's files are noticed.
    pub store_id: u64,
    /// Each kind of file gives these its own meaning.
    pub fields: [u64; 3],
}

/// What a header says, unchecked.
#[derive(PartialEq)]
pub(crate) struct Glimpse {
    pub looks_ours: bool,
    pub store_id: u64,
    /// This means something only in a log.
    pub generation: u64,
}

fn is_sound(bytes: &[u8]) -> bool {
    let [magic, .., sum] = words::<8>(bytes);
    magic == MAGIC && sum == checksum(&bytes[..HEADER_BYTES - SEAL_BYTES], 0)
}

impl FileHeader {
    pub fn encode(&self, kind: FileKind) -> [u8; HEADER_BYTES] {
        let [a, b, c] = self.fields;
        let mut words = [MAGIC, FORMAT_VERSION, kind as u64, self.store_id, a, b, c, 0];
        words[7] = checksum(bytemuck::cast_slice(&words[..7]), 0);
        bytemuck::cast(words)
    }

    pub fn read(file: &Handle, kind: FileKind) -> Result<Self> {
        let mut bytes = [0; HEADER_BYTES];
        file.read_at(0, &mut bytes)?;
        Self::decode(&bytes, file, kind)
    }

    /// As [`read`](Self::read), but undoes one flipped bit, and says whether it had to.
    pub fn read_correcting(file: &Handle, kind: FileKind) -> Result<(Self, bool)> {
        let mut bytes = [0; HEADER_BYTES];
        file.read_at(0, &mut bytes)?;
        let is_corrected = !is_sound(&bytes) && correction::of_short_part(&mut bytes, is_sound);
        Ok((Self::decode(&bytes, file, kind)?, is_corrected))
    }

    pub fn decode(bytes: &[u8], file: &Handle, kind: FileKind) -> Result<Self> {
        let [_, version, found, store_id, a, b, c] = words(bytes);
        if !is_sound(bytes) {
            Err(file.damaged("its header fails its checksum"))
        } else if version > FORMAT_VERSION {
            Err(Error::NewerFormat { path: file.folder().path().into(), found: version })
        } else if found != kind as u64 {
            Err(file.damaged("it is another kind of file"))
        } else {
            Ok(Self { store_id, fields: [a, b, c] })
        }
    }

    /// The fields of a file that must belong to the given store.
    pub fn fields_of(self, file: &Handle, store_id: u64) -> Result<[u64; 3]> {
        if self.store_id != store_id {
            return Err(file.damaged("it belongs to another store"));
        }
        Ok(self.fields)
    }

    /// Reads a header without checking it. `None` if the file is too short.
    pub fn glimpse(file: &Handle) -> Result<Option<Glimpse>> {
        let mut bytes = [0; 40];
        if file.bytes()? < bytes.len() as u64 {
            return Ok(None);
        }
        file.read_at(0, &mut bytes)?;
        let [magic, version, _, store_id, generation] = words(&bytes);
        Ok(Some(Glimpse {
            looks_ours: magic == MAGIC || (1..=FORMAT_VERSION).contains(&version),
            store_id,
            generation,
        }))
    }
}
