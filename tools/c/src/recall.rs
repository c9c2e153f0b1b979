//! Recall, into the caller's own array.

use std::mem::MaybeUninit;

use dormouse::{Result, Snapshot};

use crate::input::{check_array, required};
use crate::model::dormouse_query;
use crate::output::output;
use crate::snapshot::dormouse_snapshot;
use crate::status::{dormouse_status, guard};
use crate::store::dormouse_store;

/// A memory that a query found.
#[repr(C)]
pub struct dormouse_hit {
    id: u64,
    /// How far it is from the query, in the modality's metric.
    distance: f32,
}

/// Puts up to `limit` of the best matches into `hits`, best first, and their number into `count`.
///
/// # Safety
/// `hits` must have room for `limit`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dormouse_recall(
    store: Option<&dormouse_store>,
    query: Option<&dormouse_query>,
    hits: *mut dormouse_hit,
    limit: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> dormouse_status {
    guard(|| {
        let count = output(count, "count")?;
        // SAFETY: the caller promises the room.
        *count = unsafe { recall(&required(store, "store")?.0.snapshot(), query, hits, limit) }?;
        Ok(())
    })
}

/// As `dormouse_recall`, in a snapshot, where every hit's details can still be read.
///
/// # Safety
/// `hits` must have room for `limit`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dormouse_snapshot_recall(
    snapshot: Option<&dormouse_snapshot>,
    query: Option<&dormouse_query>,
    hits: *mut dormouse_hit,
    limit: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> dormouse_status {
    guard(|| {
        let count = output(count, "count")?;
        // SAFETY: the caller promises the room.
        *count = unsafe { recall(&required(snapshot, "snapshot")?.0, query, hits, limit) }?;
        Ok(())
    })
}

/// # Safety
/// Unless `hits` is null, it must have room for `limit`.
unsafe fn recall(
    snapshot: &Snapshot,
    query: Option<&dormouse_query>,
    hits: *mut dormouse_hit,
    limit: usize,
) -> Result<usize> {
    if limit > 0 {
        check_array(hits, limit, isize::MAX as usize / size_of::<dormouse_hit>(), "hits")?;
    }
    let found = snapshot.recall(required(query, "query")?.read(limit)?)?;
    assert!(found.len() <= limit, "recall gave more hits than its limit");
    for (at, hit) in found.iter().enumerate() {
        // SAFETY: `at` is below `limit`, so the pointer has been checked and there is room.
        unsafe { hits.add(at).write(dormouse_hit { id: hit.id.0, distance: hit.distance }) };
    }
    Ok(found.len())
}
