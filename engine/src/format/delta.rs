//! A change to the catalog. A commit is one delta; a checkpoint is a series of them that builds
//! the catalog from nothing.

use std::collections::HashMap;

use rkyv::with::Skip;
use rkyv::{Archive, Deserialize, Serialize};

use super::Erasure;
use crate::model::{Schema, Score, Standing};
use crate::{End, MemoryId, Place, Time};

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
    pub fn is_followed_by(&self, next: &Self) -> bool {
        (self.file, self.offset + u64::from(self.bytes)) == (next.file, next.offset)
    }
}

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
    /// What all nights have taken, modulo 2³².
    pub decay: Score,
    pub last_segment: u32,
    /// How many memories a budget has ever removed. It is stored in the frame's trailer.
    #[rkyv(with = Skip)]
    pub evicted: u64,
    /// It is stored in the frame's trailer.
    #[rkyv(with = Skip)]
    pub erasure: Erasure,
}

/// What many memories have in common, kept once.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub(crate) struct Labels {
    pub tags: Vec<String>,
    /// A bit for each modality that it has a vector in.
    pub modalities: u64,
    pub dream: bool,
    pub keyed: bool,
}

/// A new or rewritten memory.
#[derive(Clone, Debug, Archive, Serialize, Deserialize)]
pub(crate) struct RowEntry {
    pub id: MemoryId,
    /// The commit that wrote its record.
    pub revision: u64,
    pub time: Time,
    pub extent: Extent,
    pub standing: Standing,
    /// Positions in the delta's `labels` and `places`. Past the end means no place.
    pub labels: u32,
    pub place: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub(crate) struct StepEntry {
    pub extent: Extent,
    pub end: Option<End>,
}

/// The versions of a state that are kept, newest first. None means that it is removed.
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
    /// Of the whole file, so that forgotten records are under a checksum too.
    pub checksum: u64,
}

/// The fields take effect in this order.
#[derive(Debug, Default, Archive, Serialize, Deserialize)]
pub(crate) struct Delta {
    pub counters: Counters,
    pub schema: Option<Schema>,
    pub new_segments: Vec<SegmentEntry>,
    pub forgotten: Vec<MemoryId>,
    pub labels: Vec<Labels>,
    pub places: Vec<Place>,
    pub rows: Vec<RowEntry>,
    /// The hash of each new key.
    pub keys: Vec<(u64, MemoryId)>,
    pub standings: Vec<(MemoryId, Standing)>,
    pub moves: Vec<(MemoryId, Extent)>,
    pub steps: Vec<(u64, StepEntry)>,
    pub states: Vec<StateEntry>,
    pub dropped_segments: Vec<u32>,
}

impl Delta {
    /// A commit after `counters` that changes nothing yet.
    pub fn after(counters: Counters) -> Self {
        Self {
            counters: Counters { revision: counters.revision + 1, ..counters },
            ..Self::default()
        }
    }

    /// The position of these labels, which are added if `known` does not have them.
    pub fn intern(&mut self, labels: &Labels, known: &mut HashMap<Labels, u32>) -> u32 {
        match self.rows.last() {
            Some(last) if self.labels[last.labels as usize] == *labels => last.labels,
            _ => *known.entry(labels.clone()).or_insert_with(|| {
                self.labels.push(labels.clone());
                self.labels.len() as u32 - 1
            }),
        }
    }

    pub fn add_segments(&mut self, entries: impl Iterator<Item = SegmentEntry>) {
        for entry in entries {
            self.counters.last_segment = entry.number;
            self.new_segments.push(entry);
        }
    }

    /// The memories whose vectors come or go.
    pub fn touched(&self) -> impl Iterator<Item = MemoryId> {
        self.forgotten.iter().copied().chain(self.rows.iter().map(|row| row.id))
    }

    pub fn add_place(&mut self, place: Option<Place>) -> u32 {
        self.places.extend(place);
        place.map_or(u32::MAX, |_| self.places.len() as u32 - 1)
    }
}
