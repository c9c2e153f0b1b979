//! When two memories are of the same thing.
//!
//! 1. They have the same modalities, and `merge_within` gives a distance for at least one.
//! 2. In each they are within its distance. Where none is given, their vectors are equal.
//! 3. They have the same frame, lie within `merge_radius`, and face within 20° of each other. A
//!    place or an orientation that one of them lacks, the other must lack too.
//! 4. They have the same tags, fields, note and type of payload.
//!
//! The index only proposes pairs. Merging cannot be undone, so the rule reads the originals.

use std::borrow::Borrow;

use super::Sightings;
use crate::catalog::Row;
use crate::format::Labels;
use crate::format::checksum;
use crate::index::{self, Cost, Index, Search};
use crate::model::NumberedSchema;
use crate::{Memory, MemoryId, Orientation, Place, Result, StoredFields, Value, Vector};

const TURN_DEGREES_MAX: f64 = 20.0;

/// A search for duplicates asks for the first number of hits, and for the second if they were all
/// near enough. Giving up after that bounds the reads where many memories look alike but differ in
/// their notes or fields.
pub(crate) const SEARCH_LIMITS: [usize; 2] = [8, 64];
/// The index may report distances that are too long by up to this factor.
const SEARCH_MARGIN: f64 = 1.02;
const SEARCH_RECALL: f32 = 0.99;

/// The rule under one store's settings.
#[derive(Clone, Copy)]
pub(crate) struct MergeRule<'a>(pub &'a NumberedSchema);

/// The search for a memory's possible duplicates, by one of its vectors.
#[derive(Clone, Copy)]
pub(crate) struct DuplicateSearch<'a> {
    pub modality: usize,
    vector: &'a Vector,
    distance_max: f32,
}

impl MergeRule<'_> {
    /// A bit for each modality to which `merge_within` gives a distance.
    pub fn modalities(self) -> u64 {
        let names = self.0.settings().merge_within.keys();
        names.filter_map(|name| self.0.number(name).ok()).fold(0, |bits, number| bits | 1 << number)
    }

    /// A hash that two memories of the same thing share. It needs only RAM.
    pub fn digest(fields: &StoredFields<'_>, row: &Row) -> u64 {
        let Labels { modalities, frame, tags, .. } = &*row.labels;
        checksum(&statement(frame.as_deref(), tags, fields.iter()), *modalities)
    }

    /// How to search for a memory's duplicates. `None` if it can merge with no other.
    pub fn search(self, memory: &Memory) -> Option<DuplicateSearch<'_>> {
        if memory.dream.is_some() || !Sightings::fit_beside(&memory.fields) {
            return None;
        }
        let with_distances = memory.vectors.iter().filter_map(|vector| {
            Some((vector, self.within(vector)?, self.0.number(&vector.modality).ok()?))
        });
        // The widest modality is likely to tell memories apart best.
        let (vector, within, modality) =
            with_distances.max_by_key(|(vector, _, number)| (vector.values.len(), *number))?;
        let metric = self.0.modalities[modality].metric;
        let gap = SEARCH_MARGIN * index::to_gap(metric.for_likeness(), within);
        Some(DuplicateSearch {
            modality,
            vector,
            distance_max: index::distance_within(metric, &vector.values, gap),
        })
    }

    /// If the two are of the same thing, their distance in the modality of `search`. Both must have
    /// their times, but their payloads need no bytes.
    pub fn distance_if_same(
        self,
        search: DuplicateSearch<'_>,
        own: &Memory,
        other: &Memory,
    ) -> Option<f32> {
        let is_comparable = own.vectors.len() == other.vectors.len()
            && other.dream.is_none()
            && Sightings::of(own).and(Sightings::of(other)).is_some();
        if !(is_comparable && self.is_same_pose(own, other) && say_the_same(own, other)) {
            return None;
        }
        let mut searched_distance = None;
        for vector in &own.vectors {
            let metric = self.0.modalities[self.0.number(&vector.modality).ok()?].metric;
            let others = other.values(&vector.modality)?;
            let distance = index::distance(metric.for_likeness(), &vector.values, others);
            if distance > self.within(vector).unwrap_or(0.0) {
                return None;
            }
            if vector.modality == search.vector.modality {
                searched_distance = Some(distance);
            }
        }
        searched_distance
    }

    fn within(self, vector: &Vector) -> Option<f32> {
        self.0.settings().merge_within.get(&vector.modality).map(|distance| *distance as f32)
    }

    fn is_same_pose(self, own: &Memory, other: &Memory) -> bool {
        let is_near = |a: Place, b: Place| a.distance(b) <= self.0.settings().merge_radius;
        let faces_alike =
            |a: Orientation, b: Orientation| a.angle_to(b).to_degrees() <= TURN_DEGREES_MAX;
        agree(own.place, other.place, is_near)
            && agree(own.orientation, other.orientation, faces_alike)
    }
}

impl DuplicateSearch<'_> {
    /// Up to `limit` memories that may be near enough, the nearest first.
    pub fn search(self, index: &Index, limit: usize) -> Result<Vec<MemoryId>> {
        let search = Search {
            vector: &self.vector.values,
            limit,
            recall: SEARCH_RECALL,
            distance_max: self.distance_max,
            subset: None,
            originals: None,
        };
        Ok(index.search(&search, &mut Cost::default())?.iter().map(|hit| hit.id).collect())
    }
}

/// Whether both are missing, or both are there and pass the test.
fn agree<T>(a: Option<T>, b: Option<T>, test: impl Fn(T, T) -> bool) -> bool {
    match (a, b) {
        (Some(a), Some(b)) => test(a, b),
        (a, b) => a.is_none() && b.is_none(),
    }
}

fn say_the_same(own: &Memory, other: &Memory) -> bool {
    let statement = |memory: &Memory| {
        let tags = memory.tags.as_deref().unwrap_or_default();
        statement(memory.frame.as_deref(), tags, memory.fields.iter())
    };
    own.note == other.note
        && agree(own.payload.as_ref(), other.payload.as_ref(), |a, b| a.media_type == b.media_type)
        && statement(own) == statement(other)
}

/// Encodes a frame, tags and fields so that equal ones give equal bytes. The order of the tags does
/// not count, and nor do the fields that merging itself writes.
fn statement<'a>(
    frame: Option<&str>,
    tags: &[String],
    fields: impl Iterator<Item = (&'a str, impl Borrow<Value>)>,
) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut put = |mark: u8, part: &[u8]| {
        bytes.push(mark);
        bytes.extend(part.len().to_le_bytes());
        bytes.extend(part);
    };
    if let Some(frame) = frame {
        put(b'@', frame.as_bytes());
    }
    let mut tags: Vec<_> = tags.iter().collect();
    tags.sort_by_cached_key(|tag| checksum(tag.as_bytes(), 0));
    tags.dedup();
    tags.iter().for_each(|tag| put(b'#', tag.as_bytes()));
    for (name, value) in fields.filter(|(name, _)| !Sightings::FIELDS.contains(name)) {
        put(value.borrow().kind() as u8, name.as_bytes());
        match value.borrow() {
            Value::Boolean(boolean) => put(b'=', &[u8::from(*boolean)]),
            Value::Integer(integer) => put(b'=', &integer.to_le_bytes()),
            // Adding zero turns -0.0 into 0.0.
            Value::Float(float) => put(b'=', &(float + 0.0).to_le_bytes()),
            Value::Text(text) => put(b'=', text.as_bytes()),
            Value::Texts(texts) => texts.iter().for_each(|text| put(b'=', text.as_bytes())),
        }
    }
    bytes
}
