//! Adding another robot's memories to a store.
//!
//! Each copy gets a key that names its origin: `dormouse.fleet/ROBOT/IDENTITY/ID`, and then any key
//! that it has there. So a merge that is cut and run again doubles nothing. A state holds how far
//! the last merge came, so what was forgotten here does not come back.

use std::collections::HashMap;

use dormouse::{
    Attribute, Change, Filter, Memory, MemoryId, Restore, Snapshot, Store, Summary, limits,
};

use super::Source;
use crate::checksum::has_checksum;
use crate::error::if_sound;
use crate::manifest::Manifest;
use crate::row::{Entry, Row};
use crate::{Fleet, Result};

/// Starts the keys of merged memories, and the names of the states.
const PREFIX: &str = "dormouse.fleet/";

/// What a merge added.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Merged {
    /// The other robot's name.
    pub robot: String,
    /// Memories that are new to the store.
    pub added: usize,
    /// Memories that were merged before, and have been written again.
    pub updated: usize,
}

impl Fleet {
    /// Adds the memories of a robot's last push under new ids, each tagged `robot:NAME`, and
    /// updates those that were merged before and have changed since. Left out are its dreams, steps
    /// and states, what it merged from others, and what this store has merged and then forgotten.
    ///
    /// # Errors
    /// As for [`pull`](Self::pull), or if the two stores define a modality differently.
    pub fn merge(&self, store: &Store, robot: Option<&str>) -> Result<Merged> {
        let source = Source::choose(self, robot)?;
        // Two merges at once would each add the same memories.
        let _claim = store.claim("merges")?;
        let (manifest, robot) = (&source.head.manifest, &source.head.robot);
        let origin = format!("{PREFIX}{robot}/{:016x}", manifest.store);
        let before = store.snapshot().state_unless_lost(&origin)?;
        let before = before.and_then(|bytes| Mark::from_bytes(&bytes));
        let copies = find_copies(&store.snapshot(), &origin)?;

        let mut restore = Restore::merge(store);
        for modality in &manifest.life.schema.modalities {
            restore.transaction().define(modality.clone());
        }
        let (mut updated, mut batch_bytes) = (0, 0);
        source.read(|row, is_newest| {
            let (Row::Memory(entry, memory), true) = (row, is_newest) else { return Ok(()) };
            let snapshot = store.snapshot();
            if !is_wanted(&snapshot, &entry, &memory)? {
                return Ok(());
            }
            let has_changed = before.is_none_or(|before| entry.revision > before.revision);
            let was_merged = before.is_some_and(|before| entry.id <= before.last_id)
                && twin(&snapshot, &entry, &memory).is_none();
            let memory = marked(memory, entry.id, &origin, robot);
            // A copy whose record is damaged can only be found by its whole key.
            let key = &memory.key.clone().unwrap_or_default();
            match copies.get(&entry.id).copied().or(snapshot.find(key)?) {
                Some(id) if snapshot.contains(id) => match if_sound(snapshot.memory(id))? {
                    Some(copy) => {
                        let Some(change) = change_of(&copy, memory, has_changed) else {
                            return Ok(());
                        };
                        (updated, batch_bytes) = (updated + 1, batch_bytes + change.set.bytes());
                        restore.transaction().skip_missing().update(id, change);
                        // A restore does not weigh what is added to its transaction.
                        if batch_bytes > snapshot.settings().batch_bytes() {
                            restore.finish()?;
                            batch_bytes = 0;
                        }
                    }
                    None if snapshot.find(key)? == Some(id) => restore.remember(memory)?,
                    None => log::warn!("memory {id} is damaged, and cannot follow its original"),
                },
                None if has_changed && !was_merged => {
                    let score = entry.standing.score(manifest.faded);
                    restore.remember(memory.score(score).pinned(entry.standing.pinned()))?;
                }
                // It was forgotten here, or has just made way under the budget.
                _ => {}
            }
            Ok(())
        })?;
        if before.is_none_or(|before| manifest.revision > before.revision) {
            // Twice, since falling back on an older mark would bring forgotten memories back.
            restore.transaction().put_state_twice(&origin, Mark::of(manifest).to_bytes());
        }
        let restored = restore.finish()?;
        Ok(Merged {
            robot: robot.clone(),
            added: restored.added,
            updated: updated + restored.updated,
        })
    }
}

/// How far the last merge of a robot came.
#[derive(Clone, Copy)]
struct Mark {
    revision: u64,
    /// The memories up to this id have been merged. Release 0.1.0 did not note it.
    last_id: u64,
}

impl Mark {
    fn of(manifest: &Manifest) -> Self {
        // A memory that was left out of the push may still come.
        let first_gap = manifest.left_out.memories.first();
        let last_id = first_gap.map_or(manifest.life.last_id, |id| id.saturating_sub(1));
        Self { revision: manifest.revision, last_id }
    }

    fn to_bytes(self) -> Vec<u8> {
        [self.revision, self.last_id].map(u64::to_le_bytes).concat()
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut numbers = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes);
        Some(Self { revision: numbers.next()?, last_id: numbers.next().unwrap_or(0) })
    }
}

/// The store's id for each id of the other robot. The end of a copy's key may be outdated.
fn find_copies(snapshot: &Snapshot, origin: &str) -> Result<HashMap<u64, MemoryId>> {
    let (mut copies, prefix) = (HashMap::new(), format!("{origin}/"));
    for summary in snapshot.list(&Filter::new())? {
        let key = if_sound(snapshot.details(summary.id))?.and_then(|details| details.key);
        let id = key.and_then(|key| key.strip_prefix(&prefix)?.split('/').next()?.parse().ok());
        copies.extend(id.map(|id: u64| (id, summary.id)));
    }
    Ok(copies)
}

/// A copy of the same store has the memories from before they parted under the same ids.
fn twin<'a>(snapshot: &'a Snapshot, entry: &Entry, memory: &Memory) -> Option<Summary<'a>> {
    snapshot.summary(MemoryId(entry.id)).ok().filter(|own| Some(own.time) == memory.time)
}

fn is_wanted(snapshot: &Snapshot, entry: &Entry, memory: &Memory) -> Result<bool> {
    let is_own = twin(snapshot, entry, memory).is_some()
        && if_sound(snapshot.memory(MemoryId(entry.id)))?
            .is_some_and(|own| has_checksum(entry.id, &own, entry.checksum));
    let key = memory.key.as_deref().unwrap_or_default();
    Ok(!is_own && memory.dream.is_none() && !key.starts_with(PREFIX))
}

/// What makes a copy like its original again, apart from its score and its pin. It leaves out the
/// vectors and the payload that are the same, so that they are not written again.
fn change_of(copy: &Memory, mut original: Memory, has_changed: bool) -> Option<Change> {
    original.vectors.retain(|vector| copy.values(&vector.modality) != Some(&vector.values));
    if !has_changed {
        // Renaming a modality changes a memory without raising its revision.
        let renamed = Memory { vectors: original.vectors, ..Memory::default() };
        return (!renamed.vectors.is_empty()).then(|| renamed.into());
    }
    let mut unset = removable_parts(copy);
    if original.payload == copy.payload {
        unset.retain(|attribute| *attribute != Attribute::Payload);
        original.payload = None;
    }
    Some(Change { unset, ..original.into() })
}

fn removable_parts(memory: &Memory) -> Vec<Attribute> {
    let needed = [Attribute::Id, Attribute::Time, Attribute::Score, Attribute::Pinned];
    let is_removable = |attribute: &&Attribute| !needed.contains(attribute);
    let fields = memory.fields.iter().map(|(name, _)| Attribute::Field(name.into()));
    Attribute::BUILT_IN.iter().filter(is_removable).cloned().chain(fields).collect()
}

fn marked(mut memory: Memory, id: u64, origin: &str, robot: &str) -> Memory {
    let mark = format!("robot:{robot}");
    let plain = format!("{origin}/{id}");
    let with_key = memory.key.take().map(|key| format!("{plain}/{key}"));
    memory.key = with_key.filter(|key| key.len() <= limits::KEY_BYTES_MAX).or(Some(plain));
    memory.source.get_or_insert_with(|| mark.clone());
    let tags = memory.tags.get_or_insert_default();
    if tags.len() < limits::TAGS_MAX {
        tags.push(mark);
    }
    memory
}
