//! The largest input that a store takes. Anything larger is refused before it is copied.

use crate::{Error, Result};

/// Values in one vector.
pub const WIDTH_MAX: usize = 16_384;
/// The magnitude of a vector's value or a coordinate, which keeps every distance finite.
pub const VALUE_MAX: f32 = 1e15;
/// Modalities in one store, counting those that were dropped.
pub const MODALITIES_MAX: usize = 64;
/// Bytes in a tag, a media type, or the name of a modality, an encoder, a state, a field or a
/// frame.
pub const NAME_BYTES_MAX: usize = 256;
/// Bytes in a key or a source.
pub const KEY_BYTES_MAX: usize = 4096;
/// Tags on one memory.
pub const TAGS_MAX: usize = 256;
/// Fields on one memory.
pub const FIELDS_MAX: usize = 256;
/// Bytes in the names and values of one memory's fields, which are held in RAM.
pub const FIELDS_BYTES_MAX: usize = 64 << 10;
/// Different names of fields in one store.
pub const FIELD_NAMES_MAX: usize = 10_000;
/// Bytes in a condition's text.
pub const CONDITION_BYTES_MAX: usize = 64 << 10;
/// Bytes in the values that a condition takes from its parameters.
pub const CONDITION_PARAMETER_BYTES_MAX: usize = 16 << 20;
/// Tests in a condition. One `in` is one test, however long its list.
pub const CONDITION_TESTS_MAX: usize = 1024;
/// Brackets within brackets in a condition.
pub const CONDITION_DEPTH_MAX: usize = 64;
/// Bytes in a note.
pub const NOTE_BYTES_MAX: usize = 1 << 20;
/// Bytes in a payload.
pub const PAYLOAD_BYTES_MAX: usize = 64 << 20;
/// Bytes in a state.
pub const STATE_BYTES_MAX: usize = 1 << 30;
/// Values in an observation that is one vector of floats.
pub const OBSERVATION_MAX: usize = 1 << 20;
/// Bytes in all the arrays of one step.
pub const STEP_BYTES_MAX: usize = 32 << 20;
/// Named arrays in an observation.
pub const ARRAYS_MAX: usize = 64;
/// Axes of an array.
pub const ARRAY_AXES_MAX: usize = 8;
/// Bytes of catalog entries in one transaction: some ten million memories.
pub const TRANSACTION_CATALOG_BYTES_MAX: usize = 1 << 30;
/// Bytes that one update sets, times the number of its memories.
pub const UPDATE_BYTES_MAX: usize = 1 << 30;
/// Memories in one sample of a night.
pub const SAMPLE_MAX: usize = 1 << 20;
/// The highest that a score or a rule about scores may be set.
pub const SCORE_MAX: f64 = 1000.0;
/// The smallest byte budget.
pub const BUDGET_BYTES_MIN: u64 = 500_000;

pub(crate) fn check(what: &'static str, size: usize, limit: usize) -> Result<()> {
    if size > limit { Err(Error::TooLarge { what, size, limit }) } else { Ok(()) }
}
