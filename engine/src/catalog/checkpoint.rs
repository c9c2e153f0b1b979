//! Checkpoints: writing the catalog out as the deltas that rebuild it, and estimating their size.

use super::{Catalog, Edit, Row};
use crate::format::{self, Delta, EditEntry, Extent, Labels, RowEntry, StateEntry};
use crate::{MemoryId, Result};

/// What one entry of a delta's list takes.
const fn entry_bytes<T: rkyv::Archive>() -> u64 {
    size_of::<T::Archived>() as u64
}

pub(crate) const ROW_BYTES: u64 = entry_bytes::<RowEntry>();
pub(crate) const PLACE_BYTES: u64 = entry_bytes::<(MemoryId, [f64; 3])>();
pub(crate) const ORIENTATION_BYTES: u64 = entry_bytes::<(MemoryId, [f64; 4])>();
pub(crate) const EDIT_BYTES: u64 = entry_bytes::<EditEntry>();
pub(crate) const AMENDMENT_BYTES: u64 = entry_bytes::<(MemoryId, Extent)>();
pub(crate) const KEY_BYTES: u64 = entry_bytes::<(u64, MemoryId)>();
/// The most that a step's packed entry takes.
pub(crate) const STEP_BYTES_MAX: u64 = 32;
/// Covers the frames that every checkpoint has, apart from their schema and states.
const FIXED_BYTES: usize = 3072;
/// Covers a modality in both copies of the schema, apart from its name and encoder.
const MODALITY_BYTES: usize = 96;
/// How often a modality's name can occur in the two copies.
const NAME_COPIES: usize = 6;
const SEGMENT_BYTES: usize = 32;
/// The frames around the deltas take at most one byte for this many of their contents.
const BYTES_PER_FRAME_BYTE: u64 = 64;
/// Damage to one delta loses no more than this many entries.
const ENTRIES_PER_DELTA: usize = 1024;

impl Catalog {
    /// About how long the checkpoint would be, erring high.
    pub fn checkpoint_bytes(&self) -> u64 {
        let modalities = self.schema.modalities.iter();
        let schema: usize = modalities
            .map(|modality| {
                MODALITY_BYTES + NAME_COPIES * modality.name.len() + 2 * modality.encoder.len()
            })
            .sum();
        let states = 2 * self.states.entry_bytes as usize;
        let schema =
            schema + 2 * self.schema.step_layout.as_deref().map_or(0, format::step::layout_bytes);
        let rest = FIXED_BYTES + schema + states + SEGMENT_BYTES * self.segments.len();
        let lists = [
            (self.rows.len(), ROW_BYTES),
            (self.places.len(), PLACE_BYTES),
            (self.orientations.len(), ORIENTATION_BYTES),
            (self.edits.len(), EDIT_BYTES),
            (self.amendments.len(), AMENDMENT_BYTES),
            (self.keyed, KEY_BYTES),
        ];
        let lists: u64 = lists.into_iter().map(|(count, bytes)| count as u64 * bytes).sum();
        let bytes =
            lists + self.step_entry_bytes + self.value_bytes + self.label_bytes() + rest as u64;
        bytes + bytes / BYTES_PER_FRAME_BYTE
    }

    /// How many deltas of a checkpoint hold rows.
    pub fn checkpoint_row_deltas(&self) -> usize {
        self.rows.len().div_ceil(ENTRIES_PER_DELTA)
    }

    /// The most that labels take in a checkpoint. Each delta lists the labels that its rows have,
    /// once each.
    fn label_bytes(&self) -> u64 {
        let deltas = self.checkpoint_row_deltas() as u64;
        self.row_label_bytes.min(deltas * self.distinct_label_bytes)
    }

    /// About what one memory adds to the checkpoint, with its share of the labels.
    pub fn row_checkpoint_bytes(&self, id: MemoryId, row: &Row) -> u64 {
        let parts = [
            (self.places.get(id.0).is_some(), PLACE_BYTES),
            (self.orientations.get(id.0).is_some(), ORIENTATION_BYTES),
            (self.edits.get(id.0).is_some(), EDIT_BYTES),
            (self.amendments.get(id.0).is_some(), AMENDMENT_BYTES),
            (row.labels.keyed, KEY_BYTES),
        ];
        let parts: u64 = parts.into_iter().map(|(has, bytes)| u64::from(has) * bytes).sum();
        let labels = self.label_bytes() / self.rows.len() as u64;
        ROW_BYTES + parts + labels + self.fields(id, row).values.len() as u64
    }

    /// Adds a row for a stored memory, with the values that it has.
    pub fn add_row(&self, delta: &mut Delta, entry: RowEntry, labels: &Labels) {
        let values = self.values.get(entry.id.0).map_or(&[][..], |values| values);
        delta.add_row(entry, labels, values);
    }

    /// Hands `emit` the deltas that build this catalog from an empty one.
    pub fn checkpoint(&self, mut emit: &mut dyn FnMut(&Delta) -> Result<()>) -> Result<()> {
        // The schema and the states are written twice, so that salvage finds them even if one frame
        // is damaged.
        let mut first =
            Delta { schema: Some(format::schema::encode(&self.schema)), ..self.blank() };
        emit(&first)?;
        first.new_segments = self.segments.iter().map(|segment| segment.entry).collect();
        emit(&first)?;
        self.emit_states(&mut emit)?;

        self.in_pieces(self.memories(), &mut emit, |delta, (id, row)| {
            self.add_row(delta, row.entry(id), &row.labels);
            delta.add_pose(id, self.place(id), self.orientation(id));
            if let Some(&Edit { revision, is_head_stale }) = self.edits.get(id.0) {
                delta.edits.push(EditEntry { id, revision, is_head_stale });
            }
            delta.amendments.extend(self.amendments.get(id.0).map(|extent| (id, *extent)));
        })?;
        let keys = self.keys.iter().filter(|(_, id)| self.contains(*id));
        self.in_pieces(keys, &mut emit, |delta, key| delta.keys.push(key))?;
        self.in_pieces(self.steps.iter(), &mut emit, |delta, (number, step)| {
            delta.steps.push(number, *step);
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

    /// Emits the entries in deltas of [`ENTRIES_PER_DELTA`] each.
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
