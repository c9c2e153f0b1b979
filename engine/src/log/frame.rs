//! A frame of the log: one delta and the records that it brings, under checksums.
//!
//! ```text
//! sealed head | records | delta | sealed trailer | zeros
//! ```
//!
//! The head is five numbers: the delta's start and length, the frame's length, the delta's
//! checksum, and the checksum of the whole body. Its seal is seeded by the [`salt`] and the offset,
//! so neither stale blocks nor a payload can pass for a frame.
//!
//! The first number also holds two other things. Its top byte is the delta's format, or 0 for
//! format 1, so one log can hold both. The two bytes below that count the blocks before the frame
//! that may not have been durable yet, since another writer was still syncing them.
//!
//! The trailer holds the delta's [locator](correction), the count of evictions and the [`Erasure`].
//! Frames of format 1 have none.

use crate::Result;
use crate::disk::{BLOCK_BYTES, Handle};
use crate::format::{
    Delta, Erasure, Extent, FORMAT_VERSION, LOG_FILE, SEAL_BYTES, checksum, correction, decode,
    encode, seal, unseal, v1, words,
};

pub(crate) const HEAD_BYTES: usize = SEAL_BYTES + 5 * 8;
const TRAILER_BYTES: usize = SEAL_BYTES + 6 * 8;
const FORMAT_SHIFT: u32 = 56;
const UNSYNCED_SHIFT: u32 = 40;
/// The most unsynced blocks that a head can count. This value means that many or more.
const UNSYNCED_MAX: u64 = u16::MAX as u64;
/// Frames start at multiples of this.
pub(crate) const ALIGNMENT: u64 = 8;

/// The seed of a log's checksums. It differs between stores, and between the logs that one file
/// holds in turn.
pub(crate) fn salt(store_id: u64, generation: u64) -> u64 {
    store_id ^ generation.rotate_left(40)
}

/// A frame that is being put together.
pub(crate) struct FrameBuilder {
    offset: u64,
    unsynced_blocks: u64,
    bytes: Vec<u8>,
}

impl FrameBuilder {
    pub fn new(offset: u64) -> Self {
        let mut bytes = Vec::with_capacity(BLOCK_BYTES as usize);
        bytes.resize(HEAD_BYTES, 0);
        Self { offset, unsynced_blocks: 0, bytes }
    }

    /// Records in the frame that the log is known to be durable only up to `end`.
    pub fn after_durable(self, end: u64) -> Self {
        let unsynced_blocks = (self.offset - end).div_ceil(BLOCK_BYTES).min(UNSYNCED_MAX);
        Self { unsynced_blocks, ..self }
    }

    pub fn add_record(&mut self, parts: &[&[u8]]) -> Extent {
        let start = self.bytes.len();
        for part in parts {
            self.bytes.extend_from_slice(part);
        }
        let bytes = (self.bytes.len() - start) as u32;
        Extent { file: LOG_FILE, bytes, offset: self.offset + start as u64 }
    }

    /// The frame's bytes, which end at a multiple of `unit` in the file.
    pub fn finish(self, delta: &Delta, salt: u64, unit: u64) -> Vec<u8> {
        let Self { offset, unsynced_blocks, mut bytes } = self;
        let start = bytes.len() as u64;
        let counters = delta.counters;
        let delta = encode(delta);
        bytes.extend_from_slice(&delta);
        let delta_sum = checksum(&delta, 0);
        let locator = correction::locator(&delta);
        let Erasure { forgot_at, written_from, segments, modalities } = counters.erasure;
        let trailer = [locator, counters.evicted, forgot_at, written_from, segments, modalities];
        seal(&mut bytes, delta_sum, |out| out.extend(bytemuck::cast_slice(&trailer)));
        let length = (offset + bytes.len() as u64).next_multiple_of(unit) - offset;
        bytes.resize(length as usize, 0);
        let body_sum = checksum(&bytes[HEAD_BYTES..], 0);
        let numbers = [
            start | unsynced_blocks << UNSYNCED_SHIFT | FORMAT_VERSION << FORMAT_SHIFT,
            delta.len() as u64,
            length,
            delta_sum,
            body_sum,
        ];
        let mut head = Vec::with_capacity(HEAD_BYTES);
        seal(&mut head, salt ^ offset, |head| head.extend(bytemuck::cast_slice(&numbers)));
        bytes[..HEAD_BYTES].copy_from_slice(&head);
        bytes
    }
}

/// A frame whose head is sound.
pub(crate) struct Frame {
    pub end: u64,
    /// `None` if the delta is damaged.
    pub delta: Option<Delta>,
    /// Whether every byte of it is sound as it is stored.
    pub whole: bool,
    /// Whether it is of an earlier format.
    pub is_outdated: bool,
    /// The checksum of its body, which tells it from another frame that was written in its place.
    pub checksum: u64,
}

/// The numbers in the head that `bytes` start with, if it is sound and was written at `offset`.
pub(crate) fn head(bytes: &[u8], salt: u64, offset: u64) -> Option<[u64; 5]> {
    unseal(bytes.get(..HEAD_BYTES)?, salt ^ offset).map(words)
}

/// The [`Frame::checksum`] of a frame's bytes.
pub(super) fn body_checksum(frame: &[u8]) -> u64 {
    words::<5>(&frame[SEAL_BYTES..HEAD_BYTES])[4]
}

/// Whether a frame after `offset` shows that the one there had been synced.
pub(super) fn is_proven_synced(file: &Handle, salt: u64, offset: u64) -> Result<bool> {
    let (file_bytes, mut at) = (file.bytes()?, offset);
    while let Some((found, [start, ..])) = find(file, file_bytes, salt, at + 1, BLOCK_BYTES)? {
        let unsynced = start >> UNSYNCED_SHIFT & UNSYNCED_MAX;
        if unsynced < UNSYNCED_MAX && found.saturating_sub(unsynced * BLOCK_BYTES) > offset {
            return Ok(true);
        }
        at = found;
    }
    Ok(false)
}

/// Whether to look for a flipped bit. That is worth it only in a frame that was surely written
/// whole.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ReadMode {
    AsStored,
    Correcting,
}

/// Reads the frame at `offset`. `None` if no sound head is there, or if the frame runs past
/// `file_bytes`.
pub(crate) fn read(
    file: &Handle,
    file_bytes: u64,
    salt: u64,
    offset: u64,
    reading: ReadMode,
) -> Result<Option<Frame>> {
    let rest = file_bytes.saturating_sub(offset);
    let mut bytes = vec![0; rest.min(BLOCK_BYTES) as usize];
    file.read_at(offset, &mut bytes)?;
    let head_is_whole = head(&bytes, salt, offset).is_some();
    let Some([start, delta_bytes, length, delta_sum, body_sum]) =
        numbers(bytes.get_mut(..HEAD_BYTES), salt ^ offset, reading)
    else {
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
    let body_is_whole = checksum(&bytes[HEAD_BYTES..], 0) == body_sum;
    let whole = head_is_whole && body_is_whole;
    let mut frame =
        Frame { end: offset + length, delta: None, whole, is_outdated: false, checksum: body_sum };

    let format = start >> FORMAT_SHIFT;
    let start = start % (1 << UNSYNCED_SHIFT);
    let parts = bytes.get_mut(start as usize..);
    let Some((delta, after)) =
        parts.and_then(|rest| rest.split_at_mut_checked(delta_bytes as usize))
    else {
        return Ok(Some(frame));
    };
    let reading = if body_is_whole { ReadMode::AsStored } else { reading };
    let trailer = numbers::<6>(after.get_mut(..TRAILER_BYTES), delta_sum, reading);
    frame.is_outdated = format != FORMAT_VERSION;
    let mut is_sound = body_is_whole || checksum(delta, 0) == delta_sum;
    if !is_sound && reading == ReadMode::Correcting {
        is_sound = match trailer {
            Some([locator, ..]) => correction::by_locator(delta, delta_sum, locator),
            None => correction::by_search(delta, delta_sum),
        };
    }
    frame.delta = match format {
        0 if is_sound => v1::delta(delta),
        FORMAT_VERSION if is_sound => decode(delta),
        _ => None,
    };
    if let Some((delta, trailer)) = frame.delta.as_mut().zip(trailer) {
        let [_, evicted, forgot_at, written_from, segments, modalities] = trailer;
        delta.counters.evicted = evicted;
        delta.counters.erasure = Erasure { forgot_at, written_from, segments, modalities };
    }
    Ok(Some(frame))
}

/// The numbers in a head or a trailer, if it is there and sound.
fn numbers<const N: usize>(
    part: Option<&mut [u8]>,
    seed: u64,
    reading: ReadMode,
) -> Option<[u64; N]> {
    let part = part?;
    if reading == ReadMode::Correcting {
        correction::of_short_part(part, |part| unseal(part, seed).is_some());
    }
    unseal(part, seed).map(words)
}

/// The first sound head from `from` on and its offset, trying multiples of `unit`.
pub(crate) fn find(
    file: &Handle,
    file_bytes: u64,
    salt: u64,
    from: u64,
    unit: u64,
) -> Result<Option<(u64, [u64; 5])>> {
    const PIECE_BYTES: u64 = 64 << 10;
    for start in (from.next_multiple_of(unit)..file_bytes).step_by(PIECE_BYTES as usize) {
        let mut piece = vec![0; (file_bytes - start).min(PIECE_BYTES + HEAD_BYTES as u64) as usize];
        file.read_at(start, &mut piece)?;
        for (at, offset) in (0..piece.len()).zip(start..).step_by(unit as usize) {
            if let Some(head) = head(&piece[at..], salt, offset) {
                return Ok(Some((offset, head)));
            }
        }
    }
    Ok(None)
}
