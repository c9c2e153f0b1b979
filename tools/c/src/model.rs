//! The structs that C fills in, and the engine's values that they stand for.

use std::ffi::c_void;

use dormouse::{Change, Error, Memory, Query, Result, Snapshot, limits};

use crate::input::{Text, array, required};

/// The most values that a vector can have.
pub const DORMOUSE_WIDTH_MAX: usize = 16_384;
/// The most bytes that a payload can have.
pub const DORMOUSE_PAYLOAD_BYTES_MAX: usize = 64 << 20;
// cbindgen needs the numbers spelt out.
const _: () = assert!(DORMOUSE_WIDTH_MAX == limits::WIDTH_MAX);
const _: () = assert!(DORMOUSE_PAYLOAD_BYTES_MAX == limits::PAYLOAD_BYTES_MAX);

/// A vector in one modality.
#[repr(C)]
pub struct dormouse_vector {
    modality: Text,
    values: *const f32,
    width: usize,
}

/// A memory to be stored. Any part may be left as zero.
#[repr(C)]
pub struct dormouse_memory {
    /// All its other parts, such as {"place":[2,1.5],"fields":{"room":"hall"},"tags":["dock"]}.
    json: Text,
    vectors: *const dormouse_vector,
    vector_count: usize,
    /// The payload's type, such as "image/jpeg". NULL if there is no payload.
    media_type: Text,
    payload: *const c_void,
    payload_size: usize,
}

/// What a recall asks for.
#[repr(C)]
pub struct dormouse_query {
    /// At least one. Only memories that have all their modalities match.
    vectors: *const dormouse_vector,
    vector_count: usize,
    /// NULL, or the filter and other options, such as {"filter":{"conditions":["score > 2"]}}.
    json: Text,
    /// NULL to weigh the vectors equally, or a weight for each. The first must be 1.
    weights: *const f32,
}

impl dormouse_vector {
    fn read(&self) -> Result<(&str, &[f32])> {
        let modality = self.modality.required("a vector's modality")?;
        // SAFETY: only C makes this struct, and it promises the length.
        let values = unsafe { array(self.values, self.width, DORMOUSE_WIDTH_MAX, "a vector") }?;
        Ok((modality, values))
    }
}

impl dormouse_memory {
    pub(crate) fn read(&self, snapshot: &Snapshot) -> Result<Memory> {
        // SAFETY: only C makes this struct, and it promises the lengths.
        let (vectors, payload) = unsafe {
            let payload = self.payload.cast::<u8>();
            (
                array(self.vectors, self.vector_count, limits::MODALITIES_MAX, "vectors")?,
                array(payload, self.payload_size, DORMOUSE_PAYLOAD_BYTES_MAX, "the payload")?,
            )
        };
        let mut given = Memory::new();
        for vector in vectors {
            let (name, values) = vector.read()?;
            // Copying a vector whose width is too great could read past the caller's array. A
            // modality that is unknown here may yet be defined by the transaction.
            if let Ok(modality) = snapshot.modality(name) {
                modality.check_vector(values)?;
            }
            given = given.vector(name, values);
        }
        let memory = match self.json.optional("the memory's JSON")? {
            Some(json) => Memory::from_json(json, given.vectors)?,
            None => given,
        };
        match self.media_type.optional("media_type")? {
            None if payload.is_empty() => Ok(memory),
            _ if memory.payload.is_some() => {
                Err(Error::Invalid("the memory's JSON has a payload too; give only one".into()))
            }
            media_type => Ok(memory.payload(required(media_type, "media_type")?, payload)),
        }
    }
}

/// An update's change, whose `set` may be given apart so that its vectors need not be JSON.
pub fn read_change(
    json: &Text,
    set: Option<&dormouse_memory>,
    snapshot: &Snapshot,
) -> Result<Change> {
    let change: Change = json.json_or_default("change")?;
    let Some(set) = set else { return Ok(change) };
    if change.set != Memory::new() {
        return Err(Error::Invalid("the change's JSON has `set` too; give only one".into()));
    }
    Ok(Change { set: set.read(snapshot)?, ..change })
}

impl dormouse_query {
    /// It allocates nothing for one vector and no JSON.
    pub(crate) fn read(&self, limit: usize) -> Result<Query<'_>> {
        let weight_count = if self.weights.is_null() { 0 } else { self.vector_count };
        // SAFETY: only C makes this struct, and it promises the length.
        let (vectors, weights) = unsafe {
            (
                array(self.vectors, self.vector_count, limits::MODALITIES_MAX, "vectors")?,
                array(self.weights, weight_count, limits::MODALITIES_MAX, "weights")?,
            )
        };
        let weight = |at: usize| weights.get(at).copied().unwrap_or(1.0);
        if vectors.is_empty() || weight(0) != 1.0 {
            return Err(Error::Invalid("a query needs a first vector, whose weight is 1".into()));
        }
        let (modality, values) = vectors[0].read()?;
        let mut query = Query::new(modality, values).limit(limit);
        for (at, vector) in vectors.iter().enumerate().skip(1) {
            let (modality, values) = vector.read()?;
            query = query.and(modality, values, weight(at));
        }
        match self.json.optional("the query's JSON")? {
            Some(json) => query.with_json(json),
            None => Ok(query),
        }
    }
}
