//! The catalog: what the store holds at one commit, and where each record lies.
//!
//! It lives in RAM and changes only by [`Catalog::apply`], alike for the writer, for recovery and
//! for a reader in another process. A clone costs about a microsecond.

mod apply;
mod block;
mod checkpoint;
mod id_map;
mod keys;
mod labels;
mod row;
mod states;

use std::sync::Arc;

pub(crate) use block::{Block, Tag, Tagged};
pub(crate) use checkpoint::STEP_CHECKPOINT_BYTES;
pub(crate) use id_map::BRANCH_IDS;
use id_map::IdMap;
pub(crate) use keys::Keys;
use labels::SharedLabels;
pub(crate) use row::{Row, Space, Zone};
pub(crate) use states::States;

use crate::format::{Counters, SegmentEntry, StepEntry};
use crate::model::{Schema, Score};
use crate::{Error, MemoryId, Modality, Place, Result};

#[derive(Clone, Default)]
pub(crate) struct Catalog {
    pub counters: Counters,
    pub schema: Arc<Schema>,
    pub rows: IdMap<Row, Zone>,
    /// Apart from the rows, so that a memory without one costs nothing. NaN is no height.
    places: IdMap<[f64; 3]>,
    /// By id divided by [`BRANCH_IDS`].
    pub blocks: IdMap<Block>,
    labels: SharedLabels,
    pub keys: Keys,
    pub steps: IdMap<StepEntry>,
    pub states: States,
    /// By rising number.
    pub segments: Vec<Segment>,
    /// The bytes of the records that lie in the log and are still wanted.
    pub log_live: u64,
    pub dreams: usize,
    /// The number of vectors in each [`Space`].
    pub vectors: Vec<usize>,
    row_checkpoint_bytes: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Segment {
    pub entry: SegmentEntry,
    /// The bytes of its records that are still wanted.
    pub live: u64,
}

impl Segment {
    pub fn garbage(&self) -> u64 {
        self.entry.record_bytes.saturating_sub(self.live)
    }

    pub fn garbage_share(&self) -> f64 {
        self.garbage() as f64 / self.entry.record_bytes.max(1) as f64
    }
}

impl Catalog {
    pub fn row(&self, id: MemoryId) -> Result<&Row> {
        self.rows.get(id.0).ok_or(Error::UnknownId(id))
    }

    pub fn contains(&self, id: MemoryId) -> bool {
        self.rows.get(id.0).is_some()
    }

    pub fn place(&self, id: MemoryId) -> Option<Place> {
        self.places.get(id.0).map(|&[x, y, z]| Place { x, y, z: (!z.is_nan()).then_some(z) })
    }

    /// By rising id.
    pub fn memories(&self) -> impl Iterator<Item = (MemoryId, &Row)> {
        self.rows.iter().map(|(id, row)| (MemoryId(id), row))
    }

    /// The memories that were written or forgotten since an older catalog of the same store.
    pub fn touched_since(&self, old: &Self) -> Vec<MemoryId> {
        let forgotten = old.memories().filter(|(id, _)| !self.contains(*id));
        let written = self.memories().filter(|(id, row)| {
            // A commit that could not be synced is taken back, and its number is used again.
            row.revision == old.counters.revision
                || old.row(*id).map_or(true, |old| old.revision != row.revision)
        });
        forgotten.chain(written).map(|(id, _)| id).collect()
    }

    pub fn facts(&self) -> usize {
        self.rows.len() - self.dreams
    }

    pub fn score(&self, row: &Row) -> Score {
        row.standing.score(self.counters.decay)
    }

    pub fn spaces(&self) -> impl Iterator<Item = Space> + use<> {
        (0..self.vectors.len()).map(Space)
    }

    pub fn modality(&self, space: Space) -> &Modality {
        &self.schema.modalities[space.modality()]
    }

    pub fn segment_position(&self, number: u32) -> Option<usize> {
        self.segments.binary_search_by_key(&number, |segment| segment.entry.number).ok()
    }

    /// The bytes of all records that are still wanted.
    pub fn live_bytes(&self) -> u64 {
        self.log_live + self.segments.iter().map(|segment| segment.live).sum::<u64>()
    }
}
