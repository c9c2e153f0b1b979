//! What RAM holds of each memory, and of each page of them.

use std::sync::Arc;

use super::Tag;
use crate::format::{Extent, Labels};
use crate::model::{Score, Standing};
use crate::{Place, Time};

#[derive(Clone)]
pub(crate) struct Row {
    /// The commit that wrote its record.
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

    pub fn is_in(&self, space: Space) -> bool {
        self.has(space.modality()) && self.labels.dream == space.is_dreams()
    }

    pub fn spaces(&self) -> impl Iterator<Item = Space> + use<> {
        let Labels { modalities, dream, .. } = *self.labels;
        let numbers = 0..(u64::BITS - modalities.leading_zeros()) as usize;
        numbers.filter(move |at| modalities >> at & 1 == 1).map(move |at| Space::new(at, dream))
    }

    /// At most what it adds to a checkpoint, its place left out.
    pub fn checkpoint_bytes(&self) -> u64 {
        let Labels { tags, keyed, .. } = &*self.labels;
        let tags: usize = tags.iter().map(|tag| 12 + tag.len()).sum();
        let optional = [(24, tags > 0), (16, *keyed)];
        (56 + tags + optional.iter().filter(|part| part.1).map(|part| part.0).sum::<usize>()) as u64
    }
}

/// The facts, or the dreams, of one modality. Each space has its own index, so leaving dreams out
/// of a recall costs nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Space(pub usize);

impl Space {
    pub fn new(modality: usize, dreams: bool) -> Self {
        Self(2 * modality + usize::from(dreams))
    }

    pub fn modality(self) -> usize {
        self.0 / 2
    }

    pub fn is_dreams(self) -> bool {
        self.0 % 2 == 1
    }
}

/// Bounds on the rows of a page. They only widen, so they may be loose but are never wrong.
#[derive(Clone)]
pub(crate) struct Zone {
    pub time: (Time, Time),
    pub x: (f64, f64),
    pub y: (f64, f64),
    /// The union of [`Zone::tag_bits`].
    pub tags: u64,
    pub score_max: Score,
}

impl Default for Zone {
    fn default() -> Self {
        let nowhere = (f64::INFINITY, f64::NEG_INFINITY);
        let time = (Time(i64::MAX), Time(i64::MIN));
        Self { time, x: nowhere, y: nowhere, tags: 0, score_max: Score(0) }
    }
}

impl Zone {
    /// A Bloom filter of the tags, with two bits for each.
    pub fn tag_bits(tags: &[String]) -> u64 {
        let hashes = tags.iter().map(|tag| Tag::new(tag).0);
        hashes.fold(0, |bits, hash| bits | 1 << (hash % 64) | 1 << (hash >> 58))
    }

    pub(super) fn widen(&mut self, row: &Row, place: Option<&Place>, decay: Score) {
        self.time = (self.time.0.min(row.time), self.time.1.max(row.time));
        if let Some(&Place { x, y, .. }) = place {
            self.x = (self.x.0.min(x), self.x.1.max(x));
            self.y = (self.y.0.min(y), self.y.1.max(y));
        }
        self.tags |= Self::tag_bits(&row.labels.tags);
        self.score_max = self.score_max.max(row.standing.score(decay));
    }
}
