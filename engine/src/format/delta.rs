//! A change to the catalog. A commit is one delta; a checkpoint is a series of them that builds
//! the catalog from nothing.

use std::collections::HashMap;

use rkyv::with::Skip;
use rkyv::{Archive, Deserialize, Serialize};

use super::codec::Encoder;
use super::{Erasure, Labels, StepList, encode_values};
use crate::model::{Score, Standing};
use crate::{Memory, MemoryId, Orientation, Place, Time};

/// The file number that means the log. Segments count from 1.
pub(crate) const LOG_FILE: u32 = 0;

/// Where a record lies.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Archive, Serialize, Deserialize,
)]
pub(crate) struct Extent {
    pub file: u32,
    pub bytes: u32,
    pub offset: u64,
}

impl Extent {
    pub fn end(&self) -> u64 {
        self.offset.saturating_add(self.bytes.into())
    }

    pub fn is_followed_by(&self, next: &Self) -> bool {
        (self.file, self.end()) == (next.file, next.offset)
    }
}

/// The store's counters after a delta. Every delta holds all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
pub(crate) struct Counters {
    /// The number of the last commit.
    pub revision: u64,
    pub last_id: u64,
    pub first_step: u64,
    pub next_step: u64,
    pub sleeps: u64,
    /// The commit of the last NREM.
    pub slept_at: u64,
    /// The sum of all nights' decay, modulo 2³².
    pub decay: Score,
    pub last_segment: u32,
    /// How many memories a budget has ever removed. It is stored in the frame's trailer.
    #[rkyv(with = Skip)]
    pub evicted: u64,
    /// What is left to erase. It is stored in the frame's trailer.
    #[rkyv(with = Skip)]
    pub erasure: Erasure,
}

/// A memory's row. If the catalog has the memory with the same revision already, this is an update.
/// Otherwise it comes with a new record, and starts without a pose, an edit or an amendment.
#[derive(Clone, Debug, Archive, Serialize, Deserialize)]
pub(crate) struct RowEntry {
    pub id: MemoryId,
    /// The commit that wrote its vectors.
    pub revision: u64,
    pub time: Time,
    pub extent: Extent,
    pub standing: Standing,
    /// A position in the delta's `labels`.
    pub labels: u32,
    /// How many of the delta's `values` are its own. They follow those of the row before.
    pub value_bytes: u32,
}

/// Says that a memory has been updated since its vectors were written.
#[derive(Clone, Copy, Debug, Archive, Serialize, Deserialize)]
pub(crate) struct EditEntry {
    pub id: MemoryId,
    pub revision: u64,
    /// Whether the head in its record still shows it as it was before.
    pub is_head_stale: bool,
}

/// The versions of a state that are kept, newest first. An empty list removes the state.
#[derive(Clone, Debug, Archive, Serialize, Deserialize)]
pub(crate) struct StateEntry {
    pub name: String,
    pub versions: Vec<Extent>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
pub(crate) struct SegmentEntry {
    pub number: u32,
    pub records: u32,
    pub record_bytes: u64,
    pub bytes: u64,
    /// The checksum of the whole file, so that `verify` covers its garbage too.
    pub checksum: u64,
}

/// The fields take effect in the order in which they stand here.
#[derive(Debug, Default, Archive, Serialize, Deserialize)]
pub(crate) struct Delta {
    pub counters: Counters,
    /// As [`super::schema`] encodes it.
    pub schema: Option<Vec<u8>>,
    pub new_segments: Vec<SegmentEntry>,
    pub forgotten: Vec<MemoryId>,
    pub labels: Vec<Labels>,
    pub rows: Vec<RowEntry>,
    pub values: Vec<u8>,
    /// An x of NaN removes the place, and a z of NaN means no height.
    pub places: Vec<(MemoryId, [f64; 3])>,
    /// Zeros remove an orientation.
    pub orientations: Vec<(MemoryId, [f64; 4])>,
    pub edits: Vec<EditEntry>,
    /// An extent of zeros removes an amendment.
    pub amendments: Vec<(MemoryId, Extent)>,
    /// The hash of each key that a memory gives up.
    pub old_keys: Vec<(u64, MemoryId)>,
    /// The hash of each new key.
    pub keys: Vec<(u64, MemoryId)>,
    pub standings: Vec<(MemoryId, Standing)>,
    /// The new places of records that were copied unchanged.
    pub moves: Vec<(MemoryId, Extent)>,
    pub steps: StepList,
    pub states: Vec<StateEntry>,
    pub dropped_segments: Vec<u32>,
    /// The position of each of `labels`, while the delta is being made.
    #[rkyv(with = Skip)]
    pub label_positions: HashMap<Labels, u32>,
}

impl Delta {
    /// A commit after `counters` that changes nothing yet.
    pub fn after(counters: Counters) -> Self {
        Self {
            counters: Counters { revision: counters.revision + 1, ..counters },
            ..Self::default()
        }
    }

    /// Adds a row with these labels and values, whatever the entry says of them.
    pub fn add_row(&mut self, entry: RowEntry, labels: &Labels, values: &[u8]) {
        self.values.extend_from_slice(values);
        let labels = self.intern(labels);
        self.rows.push(RowEntry { labels, value_bytes: values.len() as u32, ..entry });
    }

    /// Adds a row that has a memory's tags, frame, fields and episode, and otherwise these labels.
    pub fn add_row_of(&mut self, entry: RowEntry, labels: &Labels, memory: &Memory) {
        let start = self.values.len();
        encode_values(memory, &mut Encoder::new(&mut self.values));
        let labels = self.intern(&labels.with_columns_of(memory));
        let value_bytes = self.values.len() - start;
        self.rows.push(RowEntry { labels, value_bytes: value_bytes as u32, ..entry });
    }

    pub fn set_place(&mut self, id: MemoryId, place: Option<Place>) {
        let coordinates = |Place { x, y, z }| [x, y, z.unwrap_or(f64::NAN)];
        self.places.push((id, place.map_or([f64::NAN; 3], coordinates)));
    }

    pub fn set_orientation(&mut self, id: MemoryId, orientation: Option<Orientation>) {
        self.orientations.push((id, orientation.map_or([0.0; 4], Orientation::quaternion)));
    }

    /// Gives a new row its pose.
    pub fn add_pose(&mut self, id: MemoryId, place: Option<Place>, facing: Option<Orientation>) {
        if place.is_some() {
            self.set_place(id, place);
        }
        if facing.is_some() {
            self.set_orientation(id, facing);
        }
    }

    /// The position of these labels, which are added if they are new.
    fn intern(&mut self, labels: &Labels) -> u32 {
        if let Some(last) =
            self.rows.last().filter(|row| self.labels[row.labels as usize] == *labels)
        {
            return last.labels;
        }
        if let Some(position) = self.label_positions.get(labels) {
            return *position;
        }
        let position = self.labels.len() as u32;
        self.label_positions.insert(labels.clone(), position);
        self.labels.push(labels.clone());
        position
    }

    pub fn add_segments(&mut self, entries: impl Iterator<Item = SegmentEntry>) {
        for entry in entries {
            self.counters.last_segment = entry.number;
            self.new_segments.push(entry);
        }
    }

    /// The memories whose vectors come or go.
    pub fn touched(&self) -> impl Iterator<Item = MemoryId> {
        let written = self.rows.iter().filter(|row| row.revision == self.counters.revision);
        self.forgotten.iter().copied().chain(written.map(|row| row.id))
    }
}

/// The place that an entry of [`Delta::places`] stands for.
pub(crate) fn stored_place([x, y, z]: [f64; 3]) -> Option<Place> {
    (!x.is_nan()).then_some(Place { x, y, z: (!z.is_nan()).then_some(z) })
}
