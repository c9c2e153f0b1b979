//! The 64 bytes that open every file. Their first 16 and last 8 mean the same in every format.
//!
//! This file has their bytes. `disk::header` reads them from a file.

use super::{FORMAT_VERSION, SEAL_BYTES, checksum, correction, words};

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

/// Why some bytes are not the header that was expected.
pub(crate) enum BadHeader {
    Damaged(&'static str),
    /// It has this format version, which is newer than ours.
    NewerFormat(u64),
}

/// What a header says, unchecked.
#[derive(PartialEq)]
pub(crate) struct Glimpse {
    pub looks_ours: bool,
    pub store_id: u64,
    /// This means something only in a log.
    pub generation: u64,
}

impl Glimpse {
    /// How many of a header's bytes it needs.
    pub const BYTES: usize = 40;

    pub fn parse(bytes: &[u8; Self::BYTES]) -> Self {
        let [magic, version, _, store_id, generation] = words(bytes);
        let looks_ours = magic == MAGIC || (1..=FORMAT_VERSION).contains(&version);
        Self { looks_ours, store_id, generation }
    }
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

    pub fn parse(bytes: &[u8], kind: FileKind) -> Result<Self, BadHeader> {
        let [_, version, found, store_id, a, b, c] = words(bytes);
        if !is_sound(bytes) {
            Err(BadHeader::Damaged("its header fails its checksum"))
        } else if version > FORMAT_VERSION {
            Err(BadHeader::NewerFormat(version))
        } else if found != kind as u64 {
            Err(BadHeader::Damaged("it is another kind of file"))
        } else {
            Ok(Self { store_id, fields: [a, b, c] })
        }
    }

    /// Undoes one flipped bit, and returns whether it did.
    pub fn correct(bytes: &mut [u8; HEADER_BYTES]) -> bool {
        !is_sound(bytes) && correction::of_short_part(bytes, is_sound)
    }
}
