//! A memory as it is printed.

use dormouse::{Details, Dream, Memory, MemoryId, Place};
use serde::Serialize;

use super::values::{Base64, ByModality, Moment};

/// A memory as it is printed.
#[derive(Serialize)]
pub struct Shown {
    id: u64,
    key: Option<String>,
    time: Option<Moment>,
    score: Option<f64>,
    pinned: Option<bool>,
    tags: Vec<String>,
    place: Option<Vec<f64>>,
    note: Option<String>,
    source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    episode: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dreamt: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    has_slept: Option<bool>,
    #[serde(flatten)]
    dream: Option<DreamFields>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vectors: Option<ByModality<Vec<f32>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    payload: Option<PayloadField>,
}

#[derive(Serialize)]
struct DreamFields {
    sources: ByModality<u64>,
    reaction: f32,
    night: u64,
}

#[derive(Serialize)]
struct PayloadField {
    media_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<Base64>,
}

impl Shown {
    /// Without its vectors and its payload's bytes.
    pub fn brief(details: Details) -> Self {
        Self {
            id: details.id.0,
            key: details.key,
            time: Some(Moment(details.time)),
            score: Some(details.score),
            pinned: Some(details.pinned),
            tags: details.tags,
            place: details.place.map(coordinates),
            note: details.note,
            source: details.source,
            episode: details.episode,
            dreamt: None,
            has_slept: None,
            dream: details.dream.map(dream_fields),
            vectors: None,
            payload: details.media_type.map(|media_type| PayloadField { media_type, base64: None }),
        }
    }

    /// With what sleep has done to it, as an export needs it.
    pub(crate) fn with_sleep(self, dreamt: u8, has_slept: bool) -> Self {
        let (dreamt, has_slept) = ((dreamt > 0).then_some(dreamt), has_slept.then_some(true));
        Self { dreamt, has_slept, ..self }
    }

    /// With all that it has.
    pub fn whole(id: MemoryId, memory: Memory) -> Self {
        let vectors = memory.vectors.into_iter().map(|vector| (vector.modality, vector.values));
        Self {
            id: id.0,
            key: memory.key,
            time: memory.time.map(Moment),
            score: memory.score,
            pinned: memory.pinned,
            tags: memory.tags.unwrap_or_default(),
            place: memory.place.map(coordinates),
            note: memory.note,
            source: memory.source,
            episode: memory.episode,
            dreamt: None,
            has_slept: None,
            dream: memory.dream.map(dream_fields),
            vectors: Some(ByModality(vectors.collect())),
            payload: memory.payload.map(|payload| PayloadField {
                media_type: payload.media_type,
                base64: Some(Base64(payload.bytes)),
            }),
        }
    }
}

fn coordinates(Place { x, y, z }: Place) -> Vec<f64> {
    [x, y].into_iter().chain(z).collect()
}

fn dream_fields(Dream { sources, reaction, night }: Dream) -> DreamFields {
    let sources = ByModality(sources.into_iter().map(|(name, id)| (name, id.0)).collect());
    DreamFields { sources, reaction, night }
}
