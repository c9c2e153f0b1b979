//! Adding another robot's memories to a store.
//!
//! Each copy gets a key that names its origin: `dormouse.fleet/ROBOT/IDENTITY/ID`, and then any key
//! that it has there. So a merge that is interrupted and run again adds nothing twice. A state
//! holds a cursor of how far the last merge came, so a copy that was forgotten here does not come
//! back.

use std::collections::HashMap;

use dormouse::{
    Attribute, Change, Filter, Memory, MemoryId, Restore, Snapshot, Store, Summary, if_sound,
    limits,
};

use super::source::Source;
use crate::Result;
use crate::checksum::has_checksum;
use crate::manifest::Manifest;
use crate::row::{MemoryEntry, Row};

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

pub(crate) fn merge(source: &Source<'_>, store: &Store) -> Result<Merged> {
    // Two merges at once would each add the same memories.
    let _claim = store.claim("merges")?;
    let (manifest, robot) = (&source.head.manifest, &source.head.robot);
    let origin = format!("{PREFIX}{robot}/{:016x}", manifest.store);
    let cursor = store.snapshot().state_unless_lost(&origin)?;
    let mut merger = Merger {
        store,
        robot,
        manifest,
        cursor: cursor.and_then(|bytes| MergeCursor::from_bytes(&bytes)),
        copies: find_copies(&store.snapshot(), &origin)?,
        origin,
        restore: Restore::merge(store),
        updated: 0,
        update_bytes: 0,
    };
    for modality in &manifest.info.schema.modalities {
        merger.restore.transaction().define(modality.clone());
    }
    source.read(|row, is_newest| match row {
        Row::Memory(entry, memory) if is_newest => merger.take(&entry, memory),
        _ => Ok(()),
    })?;
    merger.finish()
}

struct Merger<'a> {
    store: &'a Store,
    robot: &'a str,
    manifest: &'a Manifest,
    /// Starts the key of each copy, and names the state that holds the cursor.
    origin: String,
    /// `None` if the robot has never been merged into this store.
    cursor: Option<MergeCursor>,
    /// The store's id for each id of the other robot that was merged before.
    copies: HashMap<u64, MemoryId>,
    restore: Restore<'a>,
    updated: usize,
    /// The size of the updates that are not committed yet, which `restore` does not count.
    update_bytes: usize,
}

impl Merger<'_> {
    /// Adds one of the other robot's memories, updates its copy, or skips it.
    fn take(&mut self, entry: &MemoryEntry, memory: Memory) -> Result<()> {
        let snapshot = self.store.snapshot();
        if !is_wanted(&snapshot, entry, &memory)? {
            return Ok(());
        }
        let has_changed = self.cursor.is_none_or(|cursor| entry.revision > cursor.revision);
        let was_merged = self.cursor.is_some_and(|cursor| entry.id <= cursor.last_id)
            && twin(&snapshot, entry, &memory).is_none();
        let memory = with_origin(memory, entry.id, &self.origin, self.robot);
        // `copies` lacks a copy whose record is damaged, but its whole key still finds it.
        let by_key = snapshot.find(memory.key.as_deref().unwrap_or_default())?;
        match self.copies.get(&entry.id).copied().or(by_key) {
            Some(id) if snapshot.contains(id) => match if_sound(snapshot.memory(id))? {
                Some(copy) => {
                    if let Some(change) = change_of(&copy, memory, has_changed) {
                        self.update(id, change, &snapshot)?;
                    }
                }
                // Writing its key again mends a damaged memory.
                None if by_key == Some(id) => self.restore.remember(memory)?,
                None => log::warn!("memory {id} is damaged, and cannot follow its original"),
            },
            None if has_changed && !was_merged => {
                let score = entry.score_state.score(self.manifest.faded);
                self.restore.remember(memory.score(score).pinned(entry.score_state.pinned()))?;
            }
            // The copy was forgotten here, or the budget has just evicted it.
            _ => {}
        }
        Ok(())
    }

    fn update(&mut self, id: MemoryId, change: Change, snapshot: &Snapshot) -> Result<()> {
        self.updated += 1;
        self.update_bytes += change.set.bytes();
        self.restore.transaction().skip_missing().update(id, change);
        if self.update_bytes > snapshot.settings().batch_bytes() {
            self.restore.finish()?;
            self.update_bytes = 0;
        }
        Ok(())
    }

    /// Commits the rest, together with the new cursor.
    fn finish(mut self) -> Result<Merged> {
        if self.cursor.is_none_or(|cursor| self.manifest.revision > cursor.revision) {
            // It is written twice, because after damage the store falls back on a state's previous
            // version, and an older cursor would bring forgotten memories back.
            let cursor = MergeCursor::of(self.manifest).to_bytes();
            self.restore.transaction().put_state_twice(&self.origin, cursor);
        }
        let restored = self.restore.finish()?;
        Ok(Merged {
            robot: self.robot.into(),
            added: restored.added,
            updated: self.updated + restored.updated,
        })
    }
}

/// How far the last merge of a robot came.
#[derive(Clone, Copy)]
struct MergeCursor {
    revision: u64,
    /// The memories up to this id have been merged. Release 0.1.0 did not note it.
    last_id: u64,
}

impl MergeCursor {
    fn of(manifest: &Manifest) -> Self {
        // A memory that was left out of the push may still come.
        let first_gap = manifest.left_out.memories.first();
        let last_id = first_gap.map_or(manifest.info.last_id, |id| id.saturating_sub(1));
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

/// The store's id for each id of the other robot. It goes by the start of each key alone, because
/// the original's own key, which follows, may have changed.
fn find_copies(snapshot: &Snapshot, origin: &str) -> Result<HashMap<u64, MemoryId>> {
    let (mut copies, prefix) = (HashMap::new(), format!("{origin}/"));
    for summary in snapshot.list(&Filter::new())? {
        let key = if_sound(snapshot.details(summary.id))?.and_then(|details| details.key);
        let id = key.and_then(|key| key.strip_prefix(&prefix)?.split('/').next()?.parse().ok());
        copies.extend(id.map(|id: u64| (id, summary.id)));
    }
    Ok(copies)
}

/// The store's own memory with the same id and time, if any. If the two stores are copies of one,
/// they share such memories from before they parted.
fn twin<'a>(snapshot: &'a Snapshot, entry: &MemoryEntry, memory: &Memory) -> Option<Summary<'a>> {
    snapshot.summary(MemoryId(entry.id)).ok().filter(|own| Some(own.time) == memory.time)
}

/// False for dreams, for the other robot's own copies, and for a memory that this store shares.
fn is_wanted(snapshot: &Snapshot, entry: &MemoryEntry, memory: &Memory) -> Result<bool> {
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

/// Gives a memory the key, the tag and the source that say where it came from.
fn with_origin(mut memory: Memory, id: u64, origin: &str, robot: &str) -> Memory {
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
