//! What RAM holds of each memory, and of each page of 64 ids.

use std::sync::Arc;

use crate::bits::Ones;
use crate::format::{Extent, Labels, RowEntry};
use crate::model::{Score, Standing};
use crate::{MemoryId, Place, Time};

#[derive(Clone)]
pub(crate) struct Row {
    /// The commit that wrote its vectors, which decides the table that holds them.
    pub revision: u64,
    pub time: Time,
    pub extent: Extent,
    pub standing: Standing,
    pub labels: Arc<Labels>,
}

impl Row {
    pub fn has(&self, modality: usize) -> bool {
        self.labels.modalities >> modality & 1 == 1
    }

    pub fn is_in(&self, partition: Partition) -> bool {
        self.has(partition.modality()) && self.labels.dream == partition.is_dreams()
    }

    pub fn partitions(&self) -> impl Iterator<Item = Partition> + use<> {
        Partition::all_of(&self.labels)
    }

    /// The entry that would write this row again. The caller adds its labels and values.
    pub fn entry(&self, id: MemoryId) -> RowEntry {
        let Self { revision, time, extent, standing, .. } = *self;
        RowEntry { id, revision, time, extent, standing, labels: 0, value_bytes: 0 }
    }
}

/// The last update of a memory that left its vectors where they were.
#[derive(Clone, Copy)]
pub(crate) struct Edit {
    pub revision: u64,
    /// Whether the head in the memory's record is from before the update.
    pub is_head_stale: bool,
}

/// The facts, or the dreams, of one modality. Each partition has its own index, so leaving dreams
/// out of a recall costs nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Partition(pub usize);

impl Partition {
    pub fn new(modality: usize, dreams: bool) -> Self {
        Self(2 * modality + usize::from(dreams))
    }

    /// The partitions that a memory with these labels is in.
    pub fn all_of(
        &Labels { modalities, dream, .. }: &Labels,
    ) -> impl Iterator<Item = Self> + use<> {
        Ones(modalities).map(move |modality| Self::new(modality as usize, dream))
    }

    pub fn modality(self) -> usize {
        self.0 / 2
    }

    pub fn is_dreams(self) -> bool {
        self.0 % 2 == 1
    }
}

/// A zone map: bounds on the rows of a page. They never shrink, so they may be too wide but are
/// never wrong.
#[derive(Clone)]
pub(crate) struct Zone {
    pub time: (Time, Time),
    pub x: (f64, f64),
    pub y: (f64, f64),
    pub score_max: Score,
    pub revision_max: u64,
}

impl Default for Zone {
    fn default() -> Self {
        let nowhere = (f64::INFINITY, f64::NEG_INFINITY);
        let time = (Time(i64::MAX), Time(i64::MIN));
        Self { time, x: nowhere, y: nowhere, score_max: Score(0), revision_max: 0 }
    }
}

impl Zone {
    pub(super) fn widen(&mut self, row: &Row, decay: Score) {
        self.time = (self.time.0.min(row.time), self.time.1.max(row.time));
        self.score_max = self.score_max.max(row.standing.score(decay));
        self.revision_max = self.revision_max.max(row.revision);
    }

    pub(super) fn widen_to_place(&mut self, Place { x, y, .. }: Place) {
        self.x = (self.x.0.min(x), self.x.1.max(x));
        self.y = (self.y.0.min(y), self.y.1.max(y));
    }

    /// A lower bound on the distance from `from` to any place in the page.
    pub fn distance_min(&self, from: Place) -> f64 {
        let gap = |(low, high): (f64, f64), at: f64| (low - at).max(at - high).max(0.0);
        Place::new(gap(self.x, from.x), gap(self.y, from.y)).distance(Place::new(0.0, 0.0))
    }
}
