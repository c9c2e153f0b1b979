//! Adding another robot's memories to a store.
//!
//! Each gets a key that names its origin, so a merge that is cut and run again doubles nothing. A
//! state holds the revision that was last merged, so what was forgotten here does not come back.

use dormouse::{Memory, MemoryId, Restore, Snapshot, Store, limits};

use super::Source;
use crate::error::if_sound;
use crate::row::{Entry, Row, memory_checksum};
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
    /// Adds the memories of a robot's last push under new ids, each tagged `robot:NAME`. Left out
    /// are its dreams, steps and states, what it merged from others, and what was merged before.
    ///
    /// # Errors
    /// As for [`pull`](Self::pull), or if the two stores define a modality differently.
    pub fn merge(&self, store: &Store, robot: Option<&str>) -> Result<Merged> {
        let source = Source::choose(self, robot)?;
        let (manifest, robot) = (&source.head.manifest, &source.head.robot);
        let origin = format!("{PREFIX}{robot}/{:016x}", manifest.store);
        let before = store.snapshot().state_unless_lost(&origin)?;
        let before = before.and_then(|bytes| bytes.try_into().ok()).map(u64::from_le_bytes);

        let mut restore = Restore::merge(store);
        for modality in &manifest.life.schema.modalities {
            restore.transaction().define(modality.clone());
        }
        source.read(|row, is_newest| {
            let (Row::Memory(entry, memory), true) = (row, is_newest) else { return Ok(()) };
            let snapshot = store.snapshot();
            if Some(entry.revision) <= before || !is_wanted(&snapshot, &entry, &memory)? {
                return Ok(());
            }
            let mut memory = marked(memory, entry.id, &origin, robot);
            if snapshot.find(memory.key.as_deref().unwrap_or_default())?.is_none() {
                let score = entry.standing.score(manifest.faded);
                memory = memory.score(score).pinned(entry.standing.pinned());
            }
            Ok(restore.remember(memory)?)
        })?;
        if Some(manifest.revision) > before {
            // Twice, since falling back on an older revision would bring forgotten memories back.
            restore.transaction().put_state_twice(&origin, manifest.revision.to_le_bytes());
        }
        let restored = restore.finish()?;
        Ok(Merged { robot: robot.clone(), added: restored.added, updated: restored.updated })
    }
}

/// A copy of the same store has the memories from before they parted under the same ids.
fn is_wanted(snapshot: &Snapshot, entry: &Entry, memory: &Memory) -> Result<bool> {
    let (id, key) = (MemoryId(entry.id), memory.key.as_deref().unwrap_or_default());
    let is_own = snapshot.summary(id).is_ok_and(|own| Some(own.time) == memory.time)
        && if_sound(snapshot.memory(id))?
            .is_some_and(|own| memory_checksum(entry.id, &own) == entry.checksum);
    Ok(!is_own && memory.dream.is_none() && !key.starts_with(PREFIX))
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
