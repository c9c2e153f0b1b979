//! The catalog: what the store holds at one commit, and where each record lies.
//!
//! It lives in RAM and changes only by [`Catalog::apply`], alike for the writer, for recovery and
//! for a reader in another process. A clone costs about a microsecond.

mod apply;
mod block;
mod changes;
pub(crate) mod checkpoint;
mod column;
mod fields;
mod id_map;
mod keys;
mod labels;
mod row;
mod rows;
mod states;
mod steps;
mod vocabulary;

use std::sync::Arc;

pub(crate) use block::Block;
pub use changes::Changes;
pub(crate) use column::{Bitmap, Column, Sought};
pub use fields::StoredFields;
use id_map::IdMap;
pub(crate) use id_map::{BRANCH_IDS, PAGE_IDS};
pub(crate) use keys::Keys;
use labels::SharedLabels;
pub(crate) use row::{Edit, Row, Space, Zone};
pub(crate) use states::States;
use vocabulary::Vocabulary;

use crate::format::{Counters, Extent, SegmentEntry, Stamp, StepEntry, stored_place};
use crate::model::{NumberedSchema, Score};
use crate::{Error, Memory, MemoryId, Modality, Orientation, Place, Result};

pub(crate) type RowPage = id_map::Page<Row, Zone>;

#[derive(Clone, Default)]
pub(crate) struct Catalog {
    pub counters: Counters,
    pub schema: Arc<NumberedSchema>,
    pub rows: IdMap<Row, Zone>,
    // These five lie apart from the rows, so that a memory pays only for what it has.
    places: IdMap<[f64; 3]>,
    orientations: IdMap<Orientation>,
    values: IdMap<Arc<[u8]>>,
    pub edits: IdMap<Edit>,
    /// Where a head lies that takes the place of the one in the memory's record.
    pub amendments: IdMap<Extent>,
    pub vocabulary: Vocabulary,
    /// Whether rows of format 1 have come, whose heads have not been read yet.
    pub has_incomplete_rows: bool,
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
    /// The bytes of the live records that are steps.
    pub step_bytes: u64,
    // Sums from which the size of a checkpoint follows.
    keyed: usize,
    value_bytes: u64,
    step_entry_bytes: u64,
    row_label_bytes: u64,
    distinct_label_bytes: u64,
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
        stored_place(*self.places.get(id.0)?)
    }

    pub fn orientation(&self, id: MemoryId) -> Option<Orientation> {
        self.orientations.get(id.0).copied()
    }

    pub fn fields<'a>(&'a self, id: MemoryId, row: &'a Row) -> StoredFields<'a> {
        StoredFields { labels: &row.labels, values: self.values.get(id.0).map_or(&[], Arc::as_ref) }
    }

    /// The last commit that wrote or updated a memory. Reinforcing, pinning and decay do not count.
    pub fn updated(&self, id: MemoryId, row: &Row) -> u64 {
        self.edits.get(id.0).map_or(row.revision, |edit| edit.revision)
    }

    pub fn has_slept(&self, id: MemoryId, row: &Row) -> bool {
        self.updated(id, row) <= self.counters.slept_at
    }

    /// What a head that is written now says of a memory, apart from its payload.
    pub fn stamp(&self, id: MemoryId, row: &Row) -> Stamp {
        Stamp {
            id,
            revision: row.revision,
            updated: self.updated(id, row),
            modalities: row.labels.stored_modalities(),
            payload_bytes: 0,
            time: row.time,
            score: self.score(row),
            pinned: row.standing.pinned,
            is_amendment: false,
        }
    }

    /// Whether a copy of the memory's record should get a new head.
    pub fn is_head_stale(&self, id: MemoryId) -> bool {
        self.edits.get(id.0).is_some_and(|edit| edit.is_head_stale)
    }

    /// Gives a memory all the parts that RAM holds.
    pub fn copy_to(&self, id: MemoryId, row: &Row, memory: &mut Memory) {
        self.fields(id, row).copy_to(memory);
        (memory.place, memory.orientation) = (self.place(id), self.orientation(id));
        (memory.score, memory.pinned) = (Some(self.score(row).value()), Some(row.standing.pinned));
        memory.time = Some(row.time);
    }

    /// By rising id.
    pub fn memories(&self) -> impl Iterator<Item = (MemoryId, &Row)> {
        self.rows.iter().map(|(id, row)| (MemoryId(id), row))
    }

    pub fn facts(&self) -> usize {
        self.rows.len() - self.dreams
    }

    pub fn score(&self, row: &Row) -> Score {
        row.standing.score(self.counters.decay)
    }

    pub fn lasts_the_night(&self, row: &Row, decay: Score) -> bool {
        row.standing.pinned || self.score(row) > decay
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
