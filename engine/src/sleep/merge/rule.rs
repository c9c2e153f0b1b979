//! When two memories are of the same thing.
//!
//! 1. They have the same modalities, and `merge_within` gives a distance for at least one.
//! 2. In each they are within its distance. Where none is given, their vectors are equal.
//! 3. They have the same frame, lie within `merge_radius`, and face within 20° of each other. A
//!    place or an orientation that one of them lacks, the other must lack too.
//! 4. They have the same tags, fields, note and type of payload.
//!
//! The index only proposes pairs. Merging cannot be undone, so the rule reads the originals.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::Sightings;
use crate::catalog::Row;
use crate::index::{self, Cost, Index, Search};
use crate::model::NumberedSchema;
use crate::{Memory, MemoryId, Orientation, Place, Result, StoredFields, Value, Vector};

const TURN_DEGREES_MAX: f64 = 20.0;

/// A search for the same thing asks for so many near memories, and then for more if they were all
/// near enough. Giving up after that bounds the reads where a crowd of look-alikes all say
/// something else.
pub(crate) const SEARCH_LIMITS: [usize; 2] = [8, 64];
/// The index's distances can be this much too long.
const SEARCH_MARGIN: f64 = 1.02;
const SEARCH_RECALL: f32 = 0.99;

#[derive(Clone, Copy)]
pub(crate) struct Rule<'a>(pub &'a NumberedSchema);

/// The vector by which the memories that may be the same are looked for.
#[derive(Clone, Copy)]
pub(crate) struct Cue<'a> {
    pub modality: usize,
    vector: &'a Vector,
    distance_max: f32,
}

impl Rule<'_> {
    /// A bit for each modality that has a distance.
    pub fn modalities(self) -> u64 {
        let names = self.0.settings().merge_within.keys();
        names.filter_map(|name| self.0.number(name).ok()).fold(0, |bits, number| bits | 1 << number)
    }

    /// A hash that two memories of the same thing share. It needs only RAM.
    pub fn digest(fields: &StoredFields<'_>, row: &Row) -> u64 {
        let mut hasher = DefaultHasher::new();
        (row.labels.modalities, &row.labels.frame).hash(&mut hasher);
        for (name, value) in fields.iter().filter(|(name, _)| !Sightings::FIELDS.contains(name)) {
            name.hash(&mut hasher);
            match value {
                Value::Text(text) => text.hash(&mut hasher),
                Value::Texts(texts) => texts.hash(&mut hasher),
                Value::Integer(integer) => integer.hash(&mut hasher),
                // Adding 0 makes the two zeros one.
                other => other.as_f64().map(|number| (number + 0.0).to_bits()).hash(&mut hasher),
            }
        }
        // The order of tags does not count.
        let tags = row.labels.tags.iter().map(|tag| xxhash_rust::xxh3::xxh3_64(tag.as_bytes()));
        tags.fold(hasher.finish(), u64::wrapping_add)
    }

    /// `None` if the memory can merge with no other.
    pub fn cue(self, memory: &Memory) -> Option<Cue<'_>> {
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
        Some(Cue { modality, vector, distance_max: index::reach(metric, &vector.values, gap) })
    }

    /// If the two are of the same thing, their distance in the modality of the cue. Both need
    /// their times, and their payloads need no bytes.
    pub fn distance_if_same(self, cue: Cue<'_>, own: &Memory, other: &Memory) -> Option<f32> {
        let is_comparable = own.vectors.len() == other.vectors.len()
            && other.dream.is_none()
            && Sightings::of(own).and(Sightings::of(other)).is_some();
        if !(is_comparable && self.is_same_pose(own, other) && say_the_same(own, other)) {
            return None;
        }
        let mut cue_distance = None;
        for vector in &own.vectors {
            let metric = self.0.modalities[self.0.number(&vector.modality).ok()?].metric;
            let others = other.values(&vector.modality)?;
            let distance = index::distance(metric.for_likeness(), &vector.values, others);
            if distance > self.within(vector).unwrap_or(0.0) {
                return None;
            }
            if vector.modality == cue.vector.modality {
                cue_distance = Some(distance);
            }
        }
        cue_distance
    }

    fn within(self, vector: &Vector) -> Option<f32> {
        self.0.settings().merge_within.get(&vector.modality).map(|distance| *distance as f32)
    }

    fn is_same_pose(self, own: &Memory, other: &Memory) -> bool {
        let is_near = |a: Place, b: Place| a.distance(b) <= self.0.settings().merge_radius;
        let faces_alike =
            |a: Orientation, b: Orientation| a.angle_to(b).to_degrees() <= TURN_DEGREES_MAX;
        own.frame == other.frame
            && agree(own.place, other.place, is_near)
            && agree(own.orientation, other.orientation, faces_alike)
    }
}

impl Cue<'_> {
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
    fn tags(memory: &Memory) -> &[String] {
        memory.tags.as_deref().unwrap_or_default()
    }
    fn fields(memory: &Memory) -> impl Iterator<Item = (&str, &Value)> {
        memory.fields.iter().filter(|(name, _)| !Sightings::FIELDS.contains(name))
    }
    let has_all = |a: &[String], b: &[String]| b.iter().all(|tag| a.contains(tag));
    own.note == other.note
        && agree(own.payload.as_ref(), other.payload.as_ref(), |a, b| a.media_type == b.media_type)
        && has_all(tags(own), tags(other))
        && has_all(tags(other), tags(own))
        && fields(own).eq(fields(other))
}
