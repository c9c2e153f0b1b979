//! Several programs in one store: following their commits, and claiming a job.

use std::mem::MaybeUninit;

use dormouse::{Changes, Claim, Follower};

use crate::input::{Text, duration, required};
use crate::output::{copy_ids, dormouse_free, handle, output};
use crate::snapshot::dormouse_snapshot;
use crate::status::{dormouse_status, free, guard};
use crate::store::dormouse_store;

/// Tells of each change to a store, whichever process makes it. It is for one thread at a time.
pub struct dormouse_follower(Follower);

/// The sole right to a job in a store, until it is freed or its process ends.
pub struct dormouse_claim {
    _claim: Claim,
}

/// The ids of the memories that were added, changed and removed, each in rising order. Pass it to
/// `dormouse_changes_free`.
#[repr(C)]
#[derive(Default)]
pub struct dormouse_changes {
    added: *mut u64,
    added_count: usize,
    changed: *mut u64,
    changed_count: usize,
    removed: *mut u64,
    removed_count: usize,
}

impl From<Changes> for dormouse_changes {
    fn from(changes: Changes) -> Self {
        let (added, added_count) = copy_ids(&changes.added);
        let (changed, changed_count) = copy_ids(&changes.changed);
        let (removed, removed_count) = copy_ids(&changes.removed);
        Self { added, added_count, changed, changed_count, removed, removed_count }
    }
}

/// Starts to follow the commits after the last one that the store has taken in.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_follower_new(
    store: Option<&dormouse_store>,
    follower: Option<&mut MaybeUninit<*mut dormouse_follower>>,
) -> dormouse_status {
    guard(|| {
        let follower = output(follower, "follower")?;
        *follower = handle(dormouse_follower(required(store, "store")?.0.follow()));
        Ok(())
    })
}

/// Frees a follower.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_follower_free(follower: Option<Box<dormouse_follower>>) {
    free(follower);
}

/// Waits for a commit, for up to so many seconds, which may be INFINITY. `changes` tells what all
/// commits since the last call did. If the time runs out, it is empty and `arrived` is false.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_follower_wait(
    follower: Option<&mut dormouse_follower>,
    seconds: f64,
    changes: Option<&mut MaybeUninit<dormouse_changes>>,
    arrived: Option<&mut MaybeUninit<bool>>,
) -> dormouse_status {
    guard(|| {
        let (changes, arrived) = (output(changes, "changes")?, output(arrived, "arrived")?);
        let timeout = duration(seconds, "the time to wait")?;
        if let Some(seen) = required(follower, "follower")?.0.wait(timeout)? {
            (*changes, *arrived) = (seen.into(), true);
        }
        Ok(())
    })
}

/// A new snapshot of the store as the follower last saw it, which has all that was added.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_follower_snapshot(
    follower: Option<&dormouse_follower>,
    snapshot: Option<&mut MaybeUninit<*mut dormouse_snapshot>>,
) -> dormouse_status {
    guard(|| {
        let snapshot = output(snapshot, "snapshot")?;
        *snapshot = handle(dormouse_snapshot(required(follower, "follower")?.0.snapshot().clone()));
        Ok(())
    })
}

/// What has changed since an older snapshot of the same store.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_snapshot_changes_since(
    snapshot: Option<&dormouse_snapshot>,
    older: Option<&dormouse_snapshot>,
    changes: Option<&mut MaybeUninit<dormouse_changes>>,
) -> dormouse_status {
    guard(|| {
        let changes = output(changes, "changes")?;
        let older = &required(older, "older")?.0;
        *changes = required(snapshot, "snapshot")?.0.changes_since(older).into();
        Ok(())
    })
}

/// Frees the three arrays, and leaves the struct empty.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_changes_free(changes: Option<&mut dormouse_changes>) {
    let changes = changes.map(std::mem::take).unwrap_or_default();
    for ids in [changes.added, changes.changed, changes.removed] {
        // SAFETY: each is null or has come from `copy_ids`, and the struct no longer points to it.
        unsafe { dormouse_free(ids.cast()) };
    }
}

/// Takes the claim of this name, or fails at once with DORMOUSE_CLAIMED. It stops no write.
/// Programs use it to agree on who does a job, such as keeping a state. A name has up to 64
/// lower-case letters, digits and hyphens, and is not "writer" or "indexer".
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_claim_new(
    store: Option<&dormouse_store>,
    name: Text,
    claim: Option<&mut MaybeUninit<*mut dormouse_claim>>,
) -> dormouse_status {
    guard(|| {
        let claim = output(claim, "claim")?;
        let taken = required(store, "store")?.0.claim(name.required("name")?)?;
        *claim = handle(dormouse_claim { _claim: taken });
        Ok(())
    })
}

/// Gives a claim up.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_claim_free(claim: Option<Box<dormouse_claim>>) {
    free(claim);
}
