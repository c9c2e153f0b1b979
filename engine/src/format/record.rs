//! Records: the bytes of a memory, a step or a state. They do not depend on where they lie, so
//! compaction copies them as they are.
//!
//! A memory's record is a series of sealed parts, each of which can be read alone:
//!
//! ```text
//! head | payload, if any | one vector for each modality, by rising number
//! ```
//!
//! A state's is a head and then its bytes, and [`super::step`] describes a step's.

use rkyv::{Archive, Deserialize, Serialize};

use super::{SEAL_BYTES, checksum, decode, seal, unseal};
use crate::MemoryId;
use crate::model::NumberedSchema;

/// Follows the seal of a state's head, for salvage to find.
const STATE_MARK: &[u8; 4] = b"\xD0sta";
/// The seal, the mark and the length of the encoded head.
pub(crate) const HEAD_PREFIX_BYTES: usize = SEAL_BYTES + 8;

const HEAD_SEED: u64 = 0;
const PAYLOAD_PART: u64 = 64;
const STEP_PART: u64 = 65;

fn seed(owner: u64, part: u64) -> u64 {
    owner << 8 | part
}

pub(super) fn head_bytes(bytes: &[u8], mark: &[u8; 4]) -> Option<usize> {
    let length = bytes.get(SEAL_BYTES..)?.strip_prefix(mark)?.first_chunk()?;
    Some(HEAD_PREFIX_BYTES + u32::from_le_bytes(*length) as usize)
}

/// Appends a head: a seal, the mark, and the length of what `fill` appends after them.
pub(super) fn seal_head(out: &mut Vec<u8>, mark: &[u8; 4], fill: impl FnOnce(&mut Vec<u8>)) {
    seal(out, HEAD_SEED, |out| {
        out.extend_from_slice(mark);
        out.extend_from_slice(&[0; 4]);
        let start = out.len();
        fill(out);
        let length = (out.len() - start) as u32;
        out[start - 4..start].copy_from_slice(&length.to_le_bytes());
    });
}

/// The mark and the content of a sound head.
pub(super) fn unseal_head(part: &[u8]) -> Option<(&[u8; 4], &[u8])> {
    let (mark, rest) = unseal(part, HEAD_SEED)?.split_first_chunk()?;
    Some((mark, rest.get(4..)?))
}

/// The length of the vector parts of the given modalities.
pub(crate) fn vectors_bytes(schema: &NumberedSchema, modalities: u64) -> usize {
    schema.among(modalities).map(|(_, modality)| SEAL_BYTES + 4 * modality.width).sum()
}

pub(crate) fn encode_vector(out: &mut Vec<u8>, id: MemoryId, modality: usize, values: &[f32]) {
    seal(out, seed(id.0, modality as u64), |out| {
        out.extend_from_slice(bytemuck::cast_slice(values))
    });
}

pub(crate) fn decode_vector(part: &[u8], id: MemoryId, modality: usize) -> Option<&[u8]> {
    unseal(part, seed(id.0, modality as u64))
}

pub(crate) fn encode_payload(out: &mut Vec<u8>, id: MemoryId, bytes: &[u8]) {
    seal(out, seed(id.0, PAYLOAD_PART), |out| out.extend_from_slice(bytes));
}

pub(crate) fn decode_payload(part: &[u8], id: MemoryId) -> Option<&[u8]> {
    unseal(part, seed(id.0, PAYLOAD_PART))
}

pub(super) fn step_seed(number: u64) -> u64 {
    seed(number, STEP_PART)
}

/// What precedes a state's bytes. It holds their checksum, since sealing them would mean copying a
/// large state.
#[derive(Archive, Serialize, Deserialize)]
pub(crate) struct StateHead {
    pub name: String,
    /// Twice the commit's number, plus one for the newer of the two that a commit may write.
    pub version: u64,
    pub bytes: u32,
    pub checksum: u64,
}

impl StateHead {
    /// The most that a head takes, without its name.
    pub const BYTES_MAX: usize = HEAD_PREFIX_BYTES + 40;

    pub fn new(name: &str, version: u64, bytes: &[u8]) -> Self {
        Self { name: name.into(), version, bytes: bytes.len() as u32, checksum: checksum(bytes, 0) }
    }

    /// The length of the head that `bytes` start with, if they look like one.
    pub fn part_bytes(bytes: &[u8]) -> Option<usize> {
        head_bytes(bytes, STATE_MARK)
    }

    pub fn decode(part: &[u8]) -> Option<Self> {
        decode(unseal_head(part)?.1)
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut part = Vec::new();
        seal_head(&mut part, STATE_MARK, |out| out.extend_from_slice(&super::encode(self)));
        part
    }
}
