//! The catalog: what the store holds at one commit, and where each record lies.
//!
//! The catalog lives in RAM. For each memory it has a [`Row`] with the time, score, tags and the
//! [`Extent`] of its record, and beside that any pose and fields. So filters and sleep read no
//! file, except for a condition on a key, note, source or payload. The catalog also lists the
//! steps, the states and the segments.
//!
//! # Invariants
//!
//! - It changes only by [`Catalog::apply`], with a delta from the log. The writer, recovery and
//!   readers in other processes run the same code, so they agree.
//! - Every record that it names lies within the log or a listed segment.
//! - A segment's `live` is the sum of the records in it that the catalog names. The rest is
//!   garbage, and a segment can be dropped only when `live` is 0.
//! - A clone shares all that has not changed (see [`id_map`]), and costs about a microsecond. So
//!   each commit makes a new catalog, and snapshots keep the old ones without a lock.
//!
//! # A worked case
//!
//! | Delta | Rows afterwards | Live bytes |
//! | --- | --- | --- |
//! | Adds memories 1 and 2, of 100 bytes each, in the log | 1 and 2 in the log | log 200 |
//! | Adds segment 1, and moves both there | 1 and 2 in segment 1 | segment 1: 200 |
//! | Forgets memory 1 | 2 in segment 1 | segment 1: 100, and 100 of garbage |
//! | Adds segment 2, moves memory 2, and drops segment 1 | 2 in segment 2 | segment 2: 100 |
//!
//! A [`checkpoint`] is the catalog written out as deltas that build it from nothing.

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
pub(crate) use column::{Bitmap, Column, SearchKey};
pub use fields::StoredFields;
use id_map::IdMap;
pub(crate) use id_map::{BRANCH_IDS, PAGE_IDS};
pub(crate) use keys::Keys;
use labels::SharedLabels;
pub(crate) use row::{Edit, Partition, Row, Zone};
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
    // The next five maps are kept apart from the rows, so that a memory pays only for what it has.
    places: IdMap<[f64; 3]>,
    orientations: IdMap<Orientation>,
    /// The packed episode and field values. Their names are in the row's labels.
    values: IdMap<Arc<[u8]>>,
    pub edits: IdMap<Edit>,
    /// Where a newer head lies, which replaces the one in the memory's record.
    pub amendments: IdMap<Extent>,
    pub vocabulary: Vocabulary,
    /// Whether it has rows of format 1 whose episodes and fields have not been read from their
    /// heads yet.
    pub has_incomplete_rows: bool,
    /// By id divided by [`BRANCH_IDS`].
    pub blocks: IdMap<Block>,
    labels: SharedLabels,
    pub keys: Keys,
    pub steps: IdMap<StepEntry>,
    pub states: States,
    /// By rising number.
    pub segments: Vec<Segment>,
    /// The bytes of the live records in the log.
    pub log_live: u64,
    /// How many of the rows are dreams.
    pub dreams: usize,
    /// The number of vectors in each [`Partition`].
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
    /// The bytes of its live records, which are those that the catalog names.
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

    /// Whether a night has passed since the memory was last written or updated.
    pub fn has_slept(&self, id: MemoryId, row: &Row) -> bool {
        self.updated(id, row) <= self.counters.slept_at
    }

    /// The stamp for a new head of a memory. The caller fills in `payload_bytes`.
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

    /// Whether the memory has been updated since the head in its record was written.
    pub fn is_head_stale(&self, id: MemoryId) -> bool {
        self.edits.get(id.0).is_some_and(|edit| edit.is_head_stale)
    }

    /// Gives a memory all the parts that RAM holds.
    pub fn copy_to(&self, id: MemoryId, row: &Row, memory: &mut Memory) {
        self.fields(id, row).copy_to(memory);
        memory.place = self.place(id);
        memory.orientation = self.orientation(id);
        memory.score = Some(self.score(row).value());
        memory.pinned = Some(row.standing.pinned);
        memory.time = Some(row.time);
    }

    /// All memories and dreams, by rising id.
    pub fn memories(&self) -> impl Iterator<Item = (MemoryId, &Row)> {
        self.rows.iter().map(|(id, row)| (MemoryId(id), row))
    }

    /// How many memories are not dreams.
    pub fn facts(&self) -> usize {
        self.rows.len() - self.dreams
    }

    pub fn score(&self, row: &Row) -> Score {
        row.standing.score(self.counters.decay)
    }

    pub fn lasts_the_night(&self, row: &Row, decay: Score) -> bool {
        row.standing.pinned || self.score(row) > decay
    }

    pub fn partitions(&self) -> impl Iterator<Item = Partition> + use<> {
        (0..self.vectors.len()).map(Partition)
    }

    pub fn modality(&self, partition: Partition) -> &Modality {
        &self.schema.modalities[partition.modality()]
    }

    pub fn segment_position(&self, number: u32) -> Option<usize> {
        self.segments.binary_search_by_key(&number, |segment| segment.entry.number).ok()
    }

    /// The bytes of all live records.
    pub fn live_bytes(&self) -> u64 {
        self.log_live + self.segments.iter().map(|segment| segment.live).sum::<u64>()
    }
}
