//! Writing the catalog out as the deltas that rebuild it.

use std::collections::HashMap;

use super::Catalog;
use crate::Result;
use crate::format::{Delta, RowEntry, StateEntry};

pub(crate) const STEP_CHECKPOINT_BYTES: u64 = 32;
/// Damage to one delta loses no more than this many entries.
const ENTRIES_PER_DELTA: usize = 1024;

impl Catalog {
    /// About how long the checkpoint would be, erring high.
    pub fn checkpoint_bytes(&self) -> u64 {
        let modalities = self.schema.modalities.iter();
        let schema: usize = modalities.map(|m| 64 + 2 * (m.name.len() + m.encoder.len())).sum();
        let states = 2 * self.states.entry_bytes as usize;
        let rest = 2048 + schema + states + 32 * self.segments.len();
        let steps = STEP_CHECKPOINT_BYTES * self.steps.len() as u64;
        let places = 32 * self.places.len() as u64;
        (self.row_checkpoint_bytes + places + steps + rest as u64) * 65 / 64
    }

    pub fn checkpoint(&self, mut emit: &mut dyn FnMut(&Delta) -> Result<()>) -> Result<()> {
        // The schema and the states go twice, because salvage has no other way to them.
        let mut first = Delta { schema: Some((*self.schema).clone()), ..self.blank() };
        emit(&first)?;
        first.new_segments = self.segments.iter().map(|segment| segment.entry).collect();
        emit(&first)?;
        self.emit_states(&mut emit)?;

        let mut known_labels = HashMap::new();
        self.in_pieces(self.memories(), &mut emit, |delta, (id, row)| {
            if delta.rows.is_empty() {
                known_labels.clear();
            }
            let labels = delta.intern(&row.labels, &mut known_labels);
            let place = delta.add_place(self.place(id));
            let super::Row { revision, time, extent, standing, .. } = *row;
            delta.rows.push(RowEntry { id, revision, time, extent, standing, labels, place });
        })?;
        let keys = self.keys.iter().filter(|(_, id)| self.contains(*id));
        self.in_pieces(keys, &mut emit, |delta, key| delta.keys.push(key))?;
        self.in_pieces(self.steps.iter(), &mut emit, |delta, (number, step)| {
            delta.steps.push((number, *step));
        })?;
        self.emit_states(&mut emit)
    }

    fn emit_states(&self, emit: &mut impl FnMut(&Delta) -> Result<()>) -> Result<()> {
        self.in_pieces(self.states.iter(), emit, |delta, (name, versions)| {
            delta.states.push(StateEntry { name: name.clone(), versions: versions.clone() });
        })
    }

    fn blank(&self) -> Delta {
        Delta { counters: self.counters, ..Delta::default() }
    }

    fn in_pieces<T>(
        &self,
        entries: impl Iterator<Item = T>,
        emit: &mut impl FnMut(&Delta) -> Result<()>,
        mut add: impl FnMut(&mut Delta, T),
    ) -> Result<()> {
        let mut entries = entries.peekable();
        while entries.peek().is_some() {
            let mut delta = self.blank();
            entries.by_ref().take(ENTRIES_PER_DELTA).for_each(|entry| add(&mut delta, entry));
            emit(&delta)?;
        }
        Ok(())
    }
}
