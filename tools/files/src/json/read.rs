//! A line of input.

use anyhow::{Result, bail, ensure};
use dormouse::{Dream, Memory, MemoryId, Payload, Place, limits};
use serde::Deserialize;

use super::export::{HeaderLine, StatePiece, StepLine, Trailer};
use super::values::{Base64, ByModality, List, Moment};

/// A memory, or one of the other parts of an export. A misspelt field is an error.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Line {
    vectors: Option<ByModality<List<f32, { limits::WIDTH_MAX }>>>,
    key: Option<String>,
    time: Option<Moment>,
    place: Option<List<f64, 3>>,
    tags: Option<List<String, { limits::TAGS_MAX }>>,
    score: Option<f64>,
    pinned: Option<bool>,
    note: Option<String>,
    source: Option<String>,
    episode: Option<u64>,
    payload: Option<PayloadField>,
    /// The id that it had where it was printed.
    pub id: Option<u64>,
    pub(crate) dreamt: Option<u8>,
    pub(crate) has_slept: Option<bool>,
    sources: Option<ByModality<u64>>,
    reaction: Option<f32>,
    night: Option<u64>,

    pub(crate) store: Option<Box<HeaderLine>>,
    pub(crate) slept: Option<bool>,
    pub(crate) updated: Option<String>,
    pub(crate) state: Option<StatePiece>,
    pub(crate) step: Option<StepLine>,
    pub(crate) end: Option<Trailer>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PayloadField {
    media_type: String,
    base64: Base64,
}

impl Line {
    pub(crate) fn is_memory(&self) -> bool {
        self.store.is_none()
            && self.state.is_none()
            && self.step.is_none()
            && self.end.is_none()
            && self.slept.is_none()
            && self.updated.is_none()
    }

    /// Fails for the other parts of an export.
    pub fn into_memory(self) -> Result<Memory> {
        ensure!(self.is_memory(), "this is part of an export, which `dormouse import` reads");
        let mut memory = Memory::new();
        for (name, List(values)) in self.vectors.into_iter().flat_map(|vectors| vectors.0) {
            memory = memory.vector(name, values);
        }
        memory.time = self.time.map(|Moment(time)| time);
        memory.place = self.place.map(|List(coordinates)| place_of(&coordinates)).transpose()?;
        memory.tags = self.tags.map(|List(tags)| tags);
        (memory.key, memory.note, memory.source) = (self.key, self.note, self.source);
        (memory.score, memory.pinned, memory.episode) = (self.score, self.pinned, self.episode);
        memory.payload = (self.payload)
            .map(|PayloadField { media_type, base64 }| Payload { media_type, bytes: base64.0 });
        memory.dream = match (self.sources, self.reaction, self.night) {
            (None, None, None) => None,
            (Some(ByModality(sources)), Some(reaction), night) => {
                let sources = sources.into_iter().map(|(name, id)| (name, MemoryId(id))).collect();
                Some(Dream { sources, reaction, night: night.unwrap_or(0) })
            }
            _ => bail!("a dream needs both `sources` and `reaction`"),
        };
        Ok(memory)
    }
}

/// From two or three coordinates.
pub fn place_of(coordinates: &[f64]) -> Result<Place> {
    match *coordinates {
        [x, y] => Ok(Place::new(x, y)),
        [x, y, z] => Ok(Place { x, y, z: Some(z) }),
        _ => bail!("a place has 2 or 3 coordinates, not {}", coordinates.len()),
    }
}
