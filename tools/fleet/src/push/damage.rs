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

use dormouse::{Memory, MemoryId, Snapshot, Step};
use xxhash_rust::xxh3::xxh3_64;

use super::plan::{Plan, read_step};
use super::renaming;
use crate::Result;
use crate::checksum::{has_checksum, step_checksum};
use crate::destination::{Destination, Head};
use crate::error::if_sound;
use crate::manifest::Manifest;
use crate::row::Row;

/// The memories and steps of a store that are known to be damaged.
pub(crate) struct Damage {
    pub memories: BTreeSet<u64>,
    pub steps: BTreeSet<u64>,
}

impl Damage {
    /// First reads those whose state the plan depends on: all that the `old` push left out, its
    /// last step, and the store's last step.
    pub fn find(snapshot: &Snapshot, old: &Manifest) -> Result<Self> {
        for &id in &old.left_out.memories {
            if snapshot.contains(MemoryId(id)) {
                if_sound(snapshot.memory(MemoryId(id)))?;
            }
        }
        let kept = snapshot.step_range();
        let last_steps = [old.life.steps.end, kept.end].map(|end| end.saturating_sub(1));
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

impl Copies {
    /// Adds the copies that the plan needs, if it needs any. What has been added by the time of an
    /// error can still be used.
    pub fn fetch(
        &mut self,
        destination: &dyn Destination,
        head: &Head,
        snapshot: &Snapshot,
        plan: &Plan,
    ) -> Result<()> {
        let Plan { damage, entries, manifest, sound_versions, .. } = plan;
        for checksum in manifest.life.versions() {
            if !sound_versions.contains_key(&checksum) {
                self.versions.insert(checksum, Vec::new());
            }
        }
        let needs_memory = entries.iter().any(|entry| damage.memories.contains(&entry.id));
        let needs_step = damage.steps.iter().any(|number| head.manifest.has_step(*number));
        if !needs_memory && !needs_step && self.versions.is_empty() {
            return Ok(());
        }
        let read = destination.read_rows(head, &mut |row| {
            match row {
                Row::Memory(sent, mut memory) if damage.memories.contains(&sent.id) => {
                    let entry = plan.entry(sent.id);
                    if entry.is_some_and(|entry| has_checksum(sent.id, &memory, entry.checksum)) {
                        if plan.renames_modalities {
                            let summary = snapshot.summary(MemoryId(sent.id))?;
                            let old = &head.manifest.life.schema.modalities;
                            renaming::update_copy(
                                &mut memory,
                                &summary,
                                old,
                                snapshot.modalities(),
                            );
                        }
                        self.memories.insert(sent.id, memory);
                    }
                }
                Row::Step(number, step) if damage.steps.contains(&number) => {
                    self.steps.insert(number, step);
                }
                Row::Piece { checksum, offset, bytes } => {
                    if let Some(version) = self.versions.get_mut(&checksum) {
                        // A version may have been sent twice.
                        version.truncate(offset as usize);
                        version.extend(bytes);
                    }
                }
                _ => {}
            }
            Ok(())
        });
        self.versions.retain(|checksum, bytes| xxh3_64(bytes) == *checksum);
        read
    }
}

impl Plan {
    /// Has a whole push send the copies, and leave out each damaged record that has none.
    pub(super) fn use_copies(&mut self, snapshot: &Snapshot, mut copies: Copies) {
        let Manifest { life, left_out, .. } = &mut self.manifest;
        let has_no_copy = |id: &u64| !copies.memories.contains_key(id);
        let lost: BTreeSet<u64> =
            self.damage.memories.iter().copied().filter(has_no_copy).collect();
        self.entries.retain(|entry| !lost.contains(&entry.id));
        left_out.memories.extend(lost);

        left_out.steps = self.damage.steps.clone();
        left_out.steps.retain(|number| !copies.steps.contains_key(number));
        for (&number, step) in &mut copies.steps {
            // A restart may have ended its episode since it was sent.
            step.end = snapshot.step_end(number);
        }
        if let Some(last) = life.steps.clone().next_back()
            && self.damage.steps.contains(&last)
        {
            life.last_step = copies.steps.get(&last).map(|step| step_checksum(last, step));
        }

        life.states.retain(|_, checksums| {
            checksums.retain(|checksum| {
                self.sound_versions.contains_key(checksum) || copies.versions.contains_key(checksum)
            });
            !checksums.is_empty()
        });
        self.copies = copies;
    }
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
