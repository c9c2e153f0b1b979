//! Putting an export into a store.
//!
//! Its ids are all raised by the last id that the store has used, which is 0 in a new store. That
//! keeps their order, and a dream's sources follow even if they are long forgotten. A memory whose
//! key the store has already updates that one.

use std::collections::HashMap;

use anyhow::Result;
use dormouse::{Memory, MemoryId, Settings, Snapshot, Transaction};

use super::marks::Mark;

pub struct Restore {
    /// The store's, as it was before this run. No snapshot is kept, since it would hold space.
    last_id_before: u64,
    exported_last_id: u64,
    /// The exported ids of memories that the store has under their keys.
    merged: HashMap<MemoryId, MemoryId>,
    has_steps: bool,
    pub exported_settings: Settings,
}

impl Restore {
    pub fn new(
        snapshot: &Snapshot,
        exported_last_id: MemoryId,
        exported_settings: Settings,
    ) -> Self {
        Self {
            last_id_before: snapshot.stats().last_id.0,
            exported_last_id: exported_last_id.0,
            merged: HashMap::new(),
            has_steps: false,
            exported_settings,
        }
    }

    pub fn begin(&self, sleeps: u64, evicted: u64, mark: &mut Mark, transaction: &mut Transaction) {
        mark.shifts = vec![(0, self.last_id_before)];
        if self.last_id_before == 0 {
            transaction.restore_history(MemoryId(0), sleeps).restore_evicted(evicted);
        }
    }

    /// Notes whether the store has a memory's key. This is due also for those done in a past run.
    pub fn meet(&mut self, id: MemoryId, memory: &Memory, snapshot: &Snapshot) -> Result<()> {
        if let Some(key) = memory.key.as_ref().filter(|_| self.last_id_before > 0) {
            self.merged.extend(snapshot.find(key)?.map(|known| (id, known)));
        }
        Ok(())
    }

    pub fn memory(
        &self,
        id: MemoryId,
        mut memory: Memory,
        dreamt: u8,
        mark: &mut Mark,
        transaction: &mut Transaction,
    ) {
        for (_, source) in memory.dream.iter_mut().flat_map(|dream| &mut dream.sources) {
            *source = self.merged.get(source).copied().unwrap_or_else(|| shifted(*source, mark));
        }
        if self.merged.contains_key(&id) {
            transaction.remember(memory);
            return;
        }
        // Others have written to the store since this import was cut.
        if shifted(id, mark).0 <= self.last_id_before {
            mark.shifts.push((id.0, self.last_id_before + 1 - id.0));
        }
        transaction.restore(shifted(id, mark), memory);
        if dreamt > 0 {
            transaction.restore_dreamt(shifted(id, mark), dreamt);
        }
    }

    /// Whether the store is to be the export's equal, having had no memories of its own.
    pub fn is_copy(mark: &Mark) -> bool {
        mark.shifts == [(0, 0)]
    }

    /// Whether this is the export's first step, which must not carry on an episode of the store's.
    pub fn is_first_step(&mut self) -> bool {
        !std::mem::replace(&mut self.has_steps, true)
    }

    pub fn end(&self, mark: &Mark, transaction: &mut Transaction) {
        transaction.restore_history(shifted(MemoryId(self.exported_last_id), mark), 0);
    }
}

fn shifted(id: MemoryId, mark: &Mark) -> MemoryId {
    let shift = mark.shifts.iter().rfind(|(from, _)| *from <= id.0);
    MemoryId(id.0.saturating_add(shift.map_or(0, |(_, shift)| *shift)))
}

/// A state of the store's, such as its robot's brain, is never replaced.
pub fn state(
    name: &str,
    versions: Vec<Vec<u8>>,
    snapshot: &Snapshot,
    transaction: &mut Transaction,
) {
    if snapshot.state_names().any(|own| own == name) {
        return log::info!("the store keeps its own state {name:?}");
    }
    versions.into_iter().fold(transaction, |all, bytes| all.put_state(name, bytes));
}

/// The export's scores may have been reached under a higher ceiling.
pub fn cap_score(memory: &mut Memory, settings: &Settings) {
    memory.score = memory.score.map(|score| score.min(settings.score_max));
}
