//! The bytes on disk, as `docs/format.md` describes them. Nothing is decoded before its checksum
//! has passed, and nothing that passes is trusted to be well formed.
//!
//! The structs here are private, and are converted from and to the [model](crate::model), so that
//! the model can change while the bytes stay.

pub(crate) mod codec;
pub(crate) mod correction;
mod delta;
mod erasure;
mod head;
mod header;
mod item;
mod labels;
pub(crate) mod names;
mod parts;
pub(crate) mod record;
pub(crate) mod schema;
pub(crate) mod step;
mod step_list;
pub(crate) mod v1;

use rkyv::api::high::{HighDeserializer, HighSerializer, HighValidator};
use rkyv::rancor::Failure;
use rkyv::ser::allocator::{Arena, ArenaHandle};
use rkyv::util::AlignedVec;
/// Makes a [`checksum`] of bytes that come in pieces.
pub(crate) use twox_hash::XxHash3_64 as Hasher;

pub(crate) use delta::{
    Counters, Delta, EditEntry, Extent, LOG_FILE, RowEntry, SegmentEntry, StateEntry, stored_place,
};
pub(crate) use erasure::Erasure;
pub(crate) use head::{Head, Stamp};
pub(crate) use header::{BadHeader, FileHeader, FileKind, Glimpse, HEADER_BYTES};
pub(crate) use labels::{Labels, encode_values};
pub(crate) use parts::Wanted;
pub(crate) use step_list::{StepEntry, StepList};

/// The version of the file format that this release writes.
pub const FORMAT_VERSION: u64 = 2;

#[cfg(target_endian = "big")]
compile_error!("Dormouse stores numbers as little-endian CPUs hold them");

/// The length of the checksum that opens a sealed part.
pub(crate) const SEAL_BYTES: usize = 8;

/// XXH3, in the widest SIMD that the library finds in this CPU.
pub(crate) fn checksum(bytes: &[u8], seed: u64) -> u64 {
    Hasher::oneshot_with_seed(seed, bytes)
}

/// Appends a sealed part: a checksum, then what `fill` appends. The seed says what the part is, so
/// that sound bytes from the wrong place fail too.
pub(crate) fn seal(out: &mut Vec<u8>, seed: u64, fill: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend_from_slice(&[0; SEAL_BYTES]);
    fill(out);
    let (sum, content) = out[start..].split_at_mut(SEAL_BYTES);
    sum.copy_from_slice(&checksum(content, seed).to_le_bytes());
}

/// The content of a sealed part, if it is sound.
pub(crate) fn unseal(part: &[u8], seed: u64) -> Option<&[u8]> {
    let (sum, content) = part.split_first_chunk()?;
    (u64::from_le_bytes(*sum) == checksum(content, seed)).then_some(content)
}

/// The first `N` 64-bit numbers of `bytes`, which must be long enough.
pub(crate) fn words<const N: usize>(bytes: &[u8]) -> [u64; N] {
    std::array::from_fn(|at| bytemuck::pod_read_unaligned(&bytes[8 * at..][..8]))
}

pub(crate) fn encode<T>(value: &T) -> AlignedVec
where
    T: for<'a> rkyv::Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, Failure>>,
{
    // rkyv's own arena is thread-local, and is gone by the time that a global store is closed at
    // exit.
    let mut arena = Arena::new();
    rkyv::api::high::to_bytes_in_with_alloc(value, AlignedVec::new(), arena.acquire())
        .expect("the limits keep every value within 32-bit offsets")
}

pub(crate) fn decode<T>(bytes: &[u8]) -> Option<T>
where
    T: rkyv::Archive,
    T::Archived: for<'a> rkyv::bytecheck::CheckBytes<HighValidator<'a, Failure>>
        + rkyv::Deserialize<T, HighDeserializer<Failure>>,
{
    let mut aligned = AlignedVec::<16>::with_capacity(bytes.len());
    aligned.extend_from_slice(bytes);
    rkyv::from_bytes(&aligned).ok()
}
