//! Reading a store as it was at one commit.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use dormouse::{MemoryId, Snapshot, Step};

use crate::input::{Text, required};
use crate::output::{copy_ids, copy_if_any, handle, output, to_json};
use crate::status::{dormouse_status, free, guard};
use crate::step::dormouse_step;
use crate::store::dormouse_store;

/// A store at one commit. It never changes, and any number of threads may read it at once. The text
/// and the arrays that its functions return are the caller's, to pass to `dormouse_free`.
pub struct dormouse_snapshot(pub(crate) Snapshot);

/// Takes a snapshot, which is cheap and never waits for a writer.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_snapshot_new(
    store: Option<&dormouse_store>,
    snapshot: Option<&mut MaybeUninit<*mut dormouse_snapshot>>,
) -> dormouse_status {
    guard(|| {
        let snapshot = output(snapshot, "snapshot")?;
        *snapshot = handle(dormouse_snapshot(required(store, "store")?.0.snapshot()));
        Ok(())
    })
}

/// Frees a snapshot. Until then, the space of what has since been forgotten is not given back.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_snapshot_free(snapshot: Option<Box<dormouse_snapshot>>) {
    free(snapshot);
}

/// All of a memory but its vectors and its payload's bytes, as JSON.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_snapshot_details(
    snapshot: Option<&dormouse_snapshot>,
    id: u64,
    json: Option<&mut MaybeUninit<*mut c_char>>,
) -> dormouse_status {
    guard(|| {
        let json = output(json, "json")?;
        *json = to_json(&required(snapshot, "snapshot")?.0.details(MemoryId(id))?)?;
        Ok(())
    })
}

/// A memory's vector, exactly as it was given. `values` is NULL if it has none in this modality.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_snapshot_vector(
    snapshot: Option<&dormouse_snapshot>,
    id: u64,
    modality: Text,
    values: Option<&mut MaybeUninit<*mut f32>>,
    width: Option<&mut MaybeUninit<usize>>,
) -> dormouse_status {
    guard(|| {
        let (values, width) = (output(values, "values")?, output(width, "width")?);
        let modality = modality.required("modality")?;
        (*values, *width) =
            copy_if_any(required(snapshot, "snapshot")?.0.vector(MemoryId(id), modality)?);
        Ok(())
    })
}

/// A memory's payload. `bytes` is NULL if it has none. Its media type is among the details.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_snapshot_payload(
    snapshot: Option<&dormouse_snapshot>,
    id: u64,
    bytes: Option<&mut MaybeUninit<*mut u8>>,
    size: Option<&mut MaybeUninit<usize>>,
) -> dormouse_status {
    guard(|| {
        let (bytes, size) = (output(bytes, "bytes")?, output(size, "size")?);
        let payload = required(snapshot, "snapshot")?.0.payload(MemoryId(id))?;
        (*bytes, *size) = copy_if_any(payload.map(|payload| payload.bytes));
        Ok(())
    })
}

/// The id of the memory that has this key, or 0 if none has.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_snapshot_find(
    snapshot: Option<&dormouse_snapshot>,
    key: Text,
    id: Option<&mut MaybeUninit<u64>>,
) -> dormouse_status {
    guard(|| {
        let id = output(id, "id")?;
        *id = required(snapshot, "snapshot")?.0.find(key.required("key")?)?.map_or(0, |id| id.0);
        Ok(())
    })
}

/// The ids that a listing asks for, in its order. `listing` is NULL for all memories, or JSON such
/// as {"filter":{"tags":["dock"]},"order":"time","descending":true,"limit":10}.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_snapshot_list(
    snapshot: Option<&dormouse_snapshot>,
    listing: Text,
    ids: Option<&mut MaybeUninit<*mut u64>>,
    count: Option<&mut MaybeUninit<usize>>,
) -> dormouse_status {
    guard(|| {
        let (ids, count) = (output(ids, "ids")?, output(count, "count")?);
        let listed = required(snapshot, "snapshot")?.0.ids(&listing.json_or_default("listing")?)?;
        (*ids, *count) = copy_ids(&listed);
        Ok(())
    })
}

/// How many memories pass a filter, which is NULL, or JSON such as {"conditions":["score > 2"]}.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_snapshot_count(
    snapshot: Option<&dormouse_snapshot>,
    filter: Text,
    count: Option<&mut MaybeUninit<usize>>,
) -> dormouse_status {
    guard(|| {
        let count = output(count, "count")?;
        *count = required(snapshot, "snapshot")?.0.count(&filter.json_or_default("filter")?)?;
        Ok(())
    })
}

/// The newest version of a state. `bytes` is NULL if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_snapshot_state(
    snapshot: Option<&dormouse_snapshot>,
    name: Text,
    bytes: Option<&mut MaybeUninit<*mut u8>>,
    size: Option<&mut MaybeUninit<usize>>,
) -> dormouse_status {
    guard(|| {
        let (bytes, size) = (output(bytes, "bytes")?, output(size, "size")?);
        let name = name.required("name")?;
        (*bytes, *size) = copy_if_any(required(snapshot, "snapshot")?.0.state(name)?);
        Ok(())
    })
}

/// The version before the newest, to fall back on. `bytes` is NULL if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_snapshot_previous_state(
    snapshot: Option<&dormouse_snapshot>,
    name: Text,
    bytes: Option<&mut MaybeUninit<*mut u8>>,
    size: Option<&mut MaybeUninit<usize>>,
) -> dormouse_status {
    guard(|| {
        let (bytes, size) = (output(bytes, "bytes")?, output(size, "size")?);
        let name = name.required("name")?;
        (*bytes, *size) = copy_if_any(required(snapshot, "snapshot")?.0.previous_state(name)?);
        Ok(())
    })
}

/// The steps that are kept have the numbers from `first` up to, but without, `end`.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_snapshot_step_range(
    snapshot: Option<&dormouse_snapshot>,
    first: Option<&mut MaybeUninit<u64>>,
    end: Option<&mut MaybeUninit<u64>>,
) -> dormouse_status {
    guard(|| {
        let (first, end) = (output(first, "first")?, output(end, "end")?);
        let range = required(snapshot, "snapshot")?.0.step_range();
        (*first, *end) = (range.start, range.end);
        Ok(())
    })
}

/// Reads one step that has a vector of floats and an integer action. Pass its
/// observation to `dormouse_free`.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_snapshot_step(
    snapshot: Option<&dormouse_snapshot>,
    number: u64,
    step: Option<&mut MaybeUninit<dormouse_step>>,
) -> dormouse_status {
    guard(|| {
        let step = output(step, "step")?;
        let mut steps = [Step::default()];
        required(snapshot, "snapshot")?.0.read_steps(number, &mut steps)?;
        *step = dormouse_step::copy_of(&steps[0])?;
        Ok(())
    })
}

/// How many memories, dreams and steps there are, and other counts, as JSON.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_snapshot_stats(
    snapshot: Option<&dormouse_snapshot>,
    json: Option<&mut MaybeUninit<*mut c_char>>,
) -> dormouse_status {
    guard(|| {
        let json = output(json, "json")?;
        *json = to_json(&required(snapshot, "snapshot")?.0.stats())?;
        Ok(())
    })
}

/// The modalities and the settings, as JSON.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_snapshot_schema(
    snapshot: Option<&dormouse_snapshot>,
    json: Option<&mut MaybeUninit<*mut c_char>>,
) -> dormouse_status {
    guard(|| {
        let json = output(json, "json")?;
        *json = to_json(required(snapshot, "snapshot")?.0.schema())?;
        Ok(())
    })
}

/// What an NREM would merge and forget now, as JSON.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_snapshot_forecast(
    snapshot: Option<&dormouse_snapshot>,
    json: Option<&mut MaybeUninit<*mut c_char>>,
) -> dormouse_status {
    guard(|| {
        let json = output(json, "json")?;
        *json = to_json(&required(snapshot, "snapshot")?.0.forecast(None)?)?;
        Ok(())
    })
}
