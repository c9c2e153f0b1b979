//! Pushing a store that has damaged records.
//!
//! A damaged record is never sent, and never costs the destination its copy. Say that memory 7 is
//! pushed, and then a bit of it flips. Later pushes treat it as unchanged, so it is not taken for
//! forgotten. A whole push replaces all earlier ones, so it first fetches that copy and sends it
//! again. The same goes for steps and for versions of states.
//!
//! A record that was damaged before it was ever sent is listed in the manifest as left out. A pull
//! then expects the gap, and a later push does not take the record for the sign of another copy.
//! Memories and steps must reach the destination by rising number, so once such a gap can be
//! filled, as when the memory's key is written again, the push is whole.

use std::collections::{BTreeMap, BTreeSet};

use dormouse::{Memory, MemoryId, Snapshot, Step, if_sound};

use crate::Result;
use crate::manifest::Manifest;
use crate::row::read_step;

/// The memories and steps of a store that are known to be damaged.
pub(crate) struct Damage {
    pub memories: BTreeSet<u64>,
    pub steps: BTreeSet<u64>,
}

impl Damage {
    /// The store learns of damage only by reading. So this first reads the records that the plan
    /// depends on: all that the `old` push left out, its last step, and the store's last step.
    pub fn find(snapshot: &Snapshot, old: &Manifest) -> Result<Self> {
        for &id in &old.left_out.memories {
            if snapshot.contains(MemoryId(id)) {
                if_sound(snapshot.memory(MemoryId(id)))?;
            }
        }
        let kept = snapshot.step_range();
        let last_steps = [old.info.steps.end, kept.end].map(|end| end.saturating_sub(1));
        for &number in old.left_out.steps.iter().chain(&last_steps) {
            if kept.contains(&number) {
                if_sound(read_step(snapshot, number))?;
            }
        }
        let memories = snapshot.damaged_memories().map(|id| id.0).collect();
        Ok(Self { memories, steps: snapshot.damaged_steps().collect() })
    }
}

/// The destination's copies of damaged records, which a whole push sends in their place.
#[derive(Default)]
pub(crate) struct Copies {
    pub memories: BTreeMap<u64, Memory>,
    pub steps: BTreeMap<u64, Step>,
    /// By checksum.
    pub versions: BTreeMap<u64, Vec<u8>>,
}

/// The checksums of a state's versions for a manifest, newest first. `stored` has `None` for a
/// damaged version, and `pushed` is what the destination has.
pub(super) fn versions_to_keep(stored: &[Option<u64>], pushed: &[u64]) -> Vec<u64> {
    let then_newest_pushed = |sound| [sound].into_iter().chain(pushed.first().copied()).collect();
    match *stored {
        [Some(newest), None] if pushed.first() != Some(&newest) => then_newest_pushed(newest),
        [None, Some(previous)] if !pushed.contains(&previous) => then_newest_pushed(previous),
        _ if stored.contains(&None) => pushed.to_vec(),
        _ => stored.iter().flatten().copied().collect(),
    }
}
