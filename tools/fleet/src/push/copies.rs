//! Fetching the destination's copies of damaged records, before a whole push replaces them.

use dormouse::{MemoryId, Snapshot};
use xxhash_rust::xxh3::xxh3_64;

use crate::checksum::has_checksum;
use crate::destination::{Destination, Head};
use crate::outgoing::{Copies, Plan};
use crate::row::Row;
use crate::{Result, renaming};

/// Adds the copies that the plan needs, if it needs any. What has been added by the time of an
/// error can still be used.
pub(super) fn fetch(
    copies: &mut Copies,
    destination: &dyn Destination,
    head: &Head,
    snapshot: &Snapshot,
    plan: &Plan,
) -> Result<()> {
    let Plan { damage, entries, manifest, sound_versions, .. } = plan;
    for checksum in manifest.info.versions() {
        if !sound_versions.contains_key(&checksum) {
            copies.versions.insert(checksum, Vec::new());
        }
    }
    let needs_memory = entries.iter().any(|entry| damage.memories.contains(&entry.id));
    let needs_step = damage.steps.iter().any(|number| head.manifest.has_step(*number));
    if !needs_memory && !needs_step && copies.versions.is_empty() {
        return Ok(());
    }
    let read = destination.read_rows(head, &mut |row| {
        match row {
            Row::Memory(sent, mut memory) if damage.memories.contains(&sent.id) => {
                let entry = plan.entry(sent.id);
                if entry.is_some_and(|entry| has_checksum(sent.id, &memory, entry.checksum)) {
                    if plan.renames_modalities {
                        let summary = snapshot.summary(MemoryId(sent.id))?;
                        let old = &head.manifest.info.schema.modalities;
                        renaming::update_copy(&mut memory, &summary, old, snapshot.modalities());
                    }
                    copies.memories.insert(sent.id, memory);
                }
            }
            Row::Step(number, step) if damage.steps.contains(&number) => {
                copies.steps.insert(number, step);
            }
            Row::StateChunk { checksum, offset, bytes } => {
                if let Some(version) = copies.versions.get_mut(&checksum) {
                    // A version may have been sent twice.
                    version.truncate(offset as usize);
                    version.extend(bytes);
                }
            }
            _ => {}
        }
        Ok(())
    });
    copies.versions.retain(|checksum, bytes| xxh3_64(bytes) == *checksum);
    read
}
