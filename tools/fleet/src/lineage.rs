//! Which robot's history a store continues, and how its commits are numbered in that history.
//!
//! A pulled store has a new identity and counts its commits afresh. So the pull leaves a state in
//! it that links the two counts, and its next push sends only what is new. Say that revision 500 is
//! pulled, and building the store takes 3 commits. The store's commit 4 is then pushed as revision
//! 501.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use dormouse::{Dreams, Filter, Snapshot, Store, Transaction};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Result;
use crate::manifest::Manifest;

/// The name of that state. It is never pushed.
pub(crate) const STATE: &str = "dormouse.fleet.origin";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Lineage {
    /// The identity of the store that began the history.
    pub identity: u64,
    /// The name that it was pulled by.
    pub robot: Option<String>,
    /// The revision that was pulled.
    pub pulled: u64,
    /// This store's own revision at the end of the pull.
    restored: u64,
    /// The revision up to which memories had slept: as it was pulled, and as this store counts.
    slept: (u64, u64),
    /// The saved priorities that the pull dropped, because it renumbered their steps.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped_states: Vec<String>,
    /// This store's own identity. An export and import can carry the state into another store,
    /// which must then ignore it.
    pub owner: u64,
    /// Tells this store from its copies, whose files are the same.
    #[serde(skip)]
    pub folder: u64,
}

impl Lineage {
    pub fn of(store: &Store, snapshot: &Snapshot) -> Result<Self> {
        let stored = snapshot.state_unless_lost(STATE)?;
        let stored = stored.and_then(|json| serde_json::from_slice(&json).ok());
        let own = Self { identity: store.identity(), owner: store.identity(), ..Self::default() };
        let lineage =
            stored.filter(|stored: &Self| stored.owner == store.identity()).unwrap_or(own);
        Ok(Self { folder: folder(store.path()), ..lineage })
    }

    /// Marks a store, whose memories are all restored, as carrying on from a push.
    pub fn record(
        store: &Store,
        robot: &str,
        push: &Manifest,
        dropped_states: Vec<String>,
        transaction: &mut Transaction,
    ) -> Result<()> {
        let (snapshot, everything) = (store.snapshot(), Filter::new().dreams(Dreams::With));
        let slept = snapshot.list(&everything)?.filter(|memory| memory.has_slept);
        let slept = slept.map(|memory| memory.revision).max().unwrap_or(0);
        let lineage = Self {
            identity: push.store,
            robot: Some(robot.into()),
            pulled: push.revision,
            restored: snapshot.stats().revision,
            slept: (push.slept, slept),
            dropped_states,
            owner: store.identity(),
            folder: 0,
        };
        let json = serde_json::to_vec(&lineage).expect("it is plain data");
        transaction.put_state_twice(STATE, json);
        Ok(())
    }

    /// Whether this store knows all that a push holds, because it made the push or was pulled after
    /// it.
    pub fn has_seen(&self, push: &Manifest) -> bool {
        (push.writer, push.folder) == (self.owner, self.folder) || push.revision <= self.pulled
    }

    /// Whether a commit of this store was part of the pull.
    pub fn is_inherited(&self, revision: u64) -> bool {
        revision <= self.restored
    }

    /// The lineage's number for a commit of this store, or the most that it can be if inherited.
    pub fn revision(&self, revision: u64) -> u64 {
        match self.slept {
            (pulled, own) if revision <= own => pulled,
            _ => self.pulled + revision.saturating_sub(self.restored),
        }
    }
}

/// Tells a store's folder from its copies, by when it was made. A rename keeps that time, and a
/// copy does not. A card's image keeps it too, so the serial number of a board such as the
/// Raspberry Pi is mixed in.
fn folder(path: &Path) -> u64 {
    let birth = path.metadata().map_or(0, |folder| {
        let since = folder.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        since.map_or(folder.ino(), |since| since.as_nanos() as u64)
    });
    xxh3_64_with_seed(&std::fs::read("/proc/device-tree/serial-number").unwrap_or_default(), birth)
}
