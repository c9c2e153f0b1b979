//! One delta, and the records that it brings, under checksums.
//!
//! ```text
//! sealed head | records | delta | zeros
//! ```
//!
//! The head is five numbers: the delta's start and length, the frame's length, the delta's
//! checksum, and that of the whole body. Its seal is seeded by the [`salt`] and the offset, so neither
//! stale blocks nor a payload can pass for a frame.

use crate::Result;
use crate::disk::Handle;
use crate::format::{
    Delta, Extent, LOG_FILE, SEAL_BYTES, checksum, decode, encode, seal, unseal, words,
};

pub(crate) const HEAD_BYTES: usize = SEAL_BYTES + 5 * 8;
/// Frames start at multiples of this.
pub(crate) const ALIGNMENT: u64 = 8;

/// Differs between stores, and between the logs that one file holds in turn.
pub(crate) fn salt(store_id: u64, generation: u64) -> u64 {
    store_id ^ generation.rotate_left(40)
}

/// A frame that is being put together.
pub(crate) struct Draft {
    offset: u64,
    bytes: Vec<u8>,
}

impl Draft {
    pub fn new(offset: u64) -> Self {
        let mut bytes = Vec::with_capacity(4096);
        bytes.resize(HEAD_BYTES, 0);
        Self { offset, bytes }
    }

    pub fn add_record(&mut self, parts: &[&[u8]]) -> Extent {
        let start = self.bytes.len();
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
        let bytes = (self.bytes.len() - start) as u32;
        Extent { file: LOG_FILE, bytes, offset: self.offset + start as u64 }
    }

    /// The frame's bytes, which end at a multiple of `unit` in the file.
    pub fn finish(self, delta: &Delta, salt: u64, unit: u64) -> Vec<u8> {
        let Self { offset, mut bytes } = self;
        let (start, delta) = (bytes.len() as u64, encode(delta));
        bytes.extend_from_slice(&delta);
        let length = (offset + bytes.len() as u64).next_multiple_of(unit) - offset;
        bytes.resize(length as usize, 0);
        let sums = [checksum(&delta, 0), checksum(&bytes[HEAD_BYTES..], 0)];
        let numbers = [start, delta.len() as u64, length, sums[0], sums[1]];
        let mut head = Vec::with_capacity(HEAD_BYTES);
        seal(&mut head, salt ^ offset, |head| head.extend(bytemuck::cast_slice(&numbers)));
        bytes[..HEAD_BYTES].copy_from_slice(&head);
        bytes
    }
}

/// A frame whose head is sound.
pub(crate) struct Frame {
    pub end: u64,
    /// `None` if it is damaged.
    pub delta: Option<Delta>,
    /// Whether the records and the padding are sound too.
    pub whole: bool,
    /// Tells it from another frame that was written in its place.
    pub checksum: u64,
}

pub(crate) fn head(bytes: &[u8], salt: u64, offset: u64) -> Option<[u64; 5]> {
    unseal(bytes.get(..HEAD_BYTES)?, salt ^ offset).map(words)
}

/// `None` if no sound head is at `offset`, or its frame runs past `file_bytes`.
pub(crate) fn read(
    file: &Handle,
    file_bytes: u64,
    salt: u64,
    offset: u64,
) -> Result<Option<Frame>> {
    let rest = file_bytes.saturating_sub(offset);
    let mut bytes = vec![0; rest.min(4096) as usize];
    file.read_at(offset, &mut bytes)?;
    let Some([start, delta_bytes, length, delta_sum, body_sum]) = head(&bytes, salt, offset) else {
        return Ok(None);
    };
    if !(HEAD_BYTES as u64..=rest).contains(&length) {
        return Ok(None);
    }
    let known = bytes.len();
    bytes.resize(length as usize, 0);
    if bytes.len() > known {
        file.read_at(offset + known as u64, &mut bytes[known..])?;
    }
    let whole = checksum(&bytes[HEAD_BYTES..], 0) == body_sum;
    let delta = (bytes.get(start as usize..).and_then(|rest| rest.get(..delta_bytes as usize)))
        .filter(|delta| whole || checksum(delta, 0) == delta_sum)
        .and_then(decode);
    Ok(Some(Frame { end: offset + length, delta, whole, checksum: body_sum }))
}

/// The offset of the first sound head from `from` on, trying multiples of `unit`.
pub(crate) fn find(
    file: &Handle,
    file_bytes: u64,
    salt: u64,
    from: u64,
    unit: u64,
) -> Result<Option<u64>> {
    const PIECE_BYTES: u64 = 64 << 10;
    for start in (from.next_multiple_of(unit)..file_bytes).step_by(PIECE_BYTES as usize) {
        let mut piece = vec![0; (file_bytes - start).min(PIECE_BYTES + HEAD_BYTES as u64) as usize];
        file.read_at(start, &mut piece)?;
        let mut places = (0..piece.len()).step_by(unit as usize);
        if let Some(at) = places.find(|&at| head(&piece[at..], salt, start + at as u64).is_some()) {
            return Ok(Some(start + at as u64));
        }
    }
    Ok(None)
}
