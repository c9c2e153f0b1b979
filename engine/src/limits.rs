//! The largest input that a store takes. Anything larger is refused before it is copied.

use crate::{Error, Result};

/// Values in one vector.
pub const WIDTH_MAX: usize = 16_384;
/// The magnitude of a vector's value or a coordinate, which keeps every distance finite.
pub const VALUE_MAX: f32 = 1e15;
/// Modalities in one store.
pub const MODALITIES_MAX: usize = 64;
/// Bytes in a tag, a media type, or the name of a modality, an encoder or a state.
pub const NAME_BYTES_MAX: usize = 256;
/// Bytes in a key or a source.
pub const KEY_BYTES_MAX: usize = 4096;
/// Tags on one memory.
pub const TAGS_MAX: usize = 256;
/// Bytes in a note.
pub const NOTE_BYTES_MAX: usize = 1 << 20;
/// Bytes in a payload.
pub const PAYLOAD_BYTES_MAX: usize = 64 << 20;
/// Bytes in a state.
pub const STATE_BYTES_MAX: usize = 1 << 30;
/// Values in a step's observation.
pub const OBSERVATION_MAX: usize = 1 << 20;
/// Bytes of catalog entries in one transaction: some ten million memories.
pub const TRANSACTION_CATALOG_BYTES_MAX: usize = 1 << 30;
/// The highest that a score or a rule about scores may be set.
pub const SCORE_MAX: f64 = 1000.0;
/// The smallest byte budget.
pub const BUDGET_BYTES_MIN: u64 = 500_000;

pub(crate) fn check(what: &'static str, size: usize, limit: usize) -> Result<()> {
    if size > limit { Err(Error::TooLarge { what, size, limit }) } else { Ok(()) }
}
