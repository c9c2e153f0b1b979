//! The JSON form of a memory. Writing borrows the memory's parts and reading owns them, so each has
//! a struct of its own.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::collections::{Base64, ByModality, List};
use crate::{
    Details, Dream, Fields, Memory, MemoryId, Orientation, Payload, Place, Time, Vector, limits,
};

/// A stored memory with its id, its vectors and its payload. It is written as [`Details`] are, as
/// one object, so either can be flattened into a larger one.
#[derive(Clone, Copy, Debug)]
pub struct WithId<'a>(pub MemoryId, pub &'a Memory);

#[derive(Serialize)]
struct Written<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<MemoryId>,
    key: &'a Option<String>,
    time: Option<Time>,
    score: Option<f64>,
    pinned: Option<bool>,
    tags: Option<&'a [String]>,
    place: &'a Option<Place>,
    orientation: &'a Option<Orientation>,
    frame: &'a Option<String>,
    fields: &'a Fields,
    note: &'a Option<String>,
    source: &'a Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    episode: &'a Option<u64>,
    #[serde(flatten)]
    dream: Option<WrittenDream<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vectors: Option<ByModality<&'a [f32], &'a str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    encoders: Option<ByModality<&'a str, &'a str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    payload: Option<WrittenPayload<'a>>,
}

#[derive(Serialize)]
struct WrittenDream<'a> {
    sources: ByModality<MemoryId, &'a str>,
    reaction: f32,
    night: u64,
}

#[derive(Serialize)]
struct WrittenPayload<'a> {
    media_type: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<Base64<&'a [u8]>>,
}

impl<'a> From<&'a Dream> for WrittenDream<'a> {
    fn from(Dream { sources, reaction, night }: &'a Dream) -> Self {
        let sources = ByModality(sources.iter().map(|(name, id)| (name.as_str(), *id)).collect());
        Self { sources, reaction: *reaction, night: *night }
    }
}

impl<'a> From<&'a Memory> for Written<'a> {
    fn from(memory: &'a Memory) -> Self {
        let Memory {
            vectors,
            key,
            time,
            place,
            orientation,
            frame,
            fields,
            episode,
            tags,
            note,
            source,
            payload,
            score,
            pinned,
            dream,
        } = memory;
        let values = vectors.iter().map(|vector| (&*vector.modality, &*vector.values));
        let encoders: Vec<_> = (vectors.iter())
            .filter_map(|vector| Some((&*vector.modality, vector.encoder.as_deref()?)))
            .collect();
        Self {
            id: None,
            key,
            time: *time,
            score: *score,
            pinned: *pinned,
            tags: tags.as_deref(),
            place,
            orientation,
            frame,
            fields,
            note,
            source,
            episode,
            dream: dream.as_ref().map(Into::into),
            vectors: Some(ByModality(values.collect())),
            encoders: (!encoders.is_empty()).then_some(ByModality(encoders)),
            payload: payload.as_ref().map(|Payload { media_type, bytes }| WrittenPayload {
                media_type,
                base64: Some(Base64(bytes)),
            }),
        }
    }
}

impl Serialize for Memory {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Written::from(self).serialize(serializer)
    }
}

impl Serialize for WithId<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(id, memory) = *self;
        let tags = Some(memory.tags.as_deref().unwrap_or_default());
        // A store names its encoders once, in its schema.
        Written { id: Some(id), tags, encoders: None, ..memory.into() }.serialize(serializer)
    }
}

impl Serialize for Details {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self {
            id,
            key,
            time,
            place,
            orientation,
            frame,
            fields,
            episode,
            tags,
            note,
            source,
            score,
            pinned,
            dream,
            modalities: _,
            media_type,
        } = self;
        let payload =
            media_type.as_deref().map(|media_type| WrittenPayload { media_type, base64: None });
        let written = Written {
            id: Some(*id),
            key,
            time: Some(*time),
            score: Some(*score),
            pinned: Some(*pinned),
            tags: Some(tags),
            place,
            orientation,
            frame,
            fields,
            note,
            source,
            episode,
            dream: dream.as_ref().map(Into::into),
            vectors: None,
            encoders: None,
            payload,
        };
        written.serialize(serializer)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a memory, as an object")]
struct Read {
    vectors: Option<ByModality<List<f32, { limits::WIDTH_MAX }>>>,
    key: Option<String>,
    time: Option<Time>,
    place: Option<Place>,
    orientation: Option<Orientation>,
    frame: Option<String>,
    fields: Option<Fields>,
    tags: Option<List<String, { limits::TAGS_MAX }>>,
    score: Option<f64>,
    pinned: Option<bool>,
    note: Option<String>,
    source: Option<String>,
    episode: Option<u64>,
    payload: Option<ReadPayload>,
    encoders: Option<ByModality<String>>,
    sources: Option<ByModality<MemoryId>>,
    reaction: Option<f32>,
    night: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `media_type` and `base64`")]
struct ReadPayload {
    media_type: String,
    base64: Base64,
}

impl<'de> Deserialize<'de> for Memory {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Read::deserialize(deserializer)?.into_memory(Vec::new()).map_err(D::Error::custom)
    }
}

impl Memory {
    /// Reads the JSON form, for a caller that has the vectors as numbers. The text's `encoders` may
    /// name what made them.
    ///
    /// # Errors
    /// If the text is not such a form.
    pub fn from_json(text: &str, vectors: Vec<Vector>) -> crate::Result<Self> {
        let read = serde_json::from_str::<Read>(text).map_err(|error| error.to_string());
        read.and_then(|read| read.into_memory(vectors))
            .map_err(|fault| crate::Error::Invalid(format!("the memory's JSON: {fault}")))
    }
}

impl Read {
    /// `more` are vectors that were passed beside the text. They replace those of the same
    /// modality.
    fn into_memory(self, more: Vec<Vector>) -> Result<Memory, String> {
        let dream = match (self.sources, self.reaction, self.night) {
            (None, None, None) => None,
            (Some(ByModality(sources)), Some(reaction), night) => {
                Some(Dream { sources, reaction, night: night.unwrap_or(0) })
            }
            _ => return Err("a dream needs both `sources` and `reaction`".into()),
        };
        let mut vectors: Vec<_> =
            (self.vectors.into_iter().flat_map(|ByModality(vectors)| vectors))
                .map(|(modality, List(values))| Vector { modality, values, encoder: None })
                .collect();
        for vector in more {
            vectors.retain(|other| other.modality != vector.modality);
            vectors.push(vector);
        }
        for (name, encoder) in self.encoders.into_iter().flat_map(|encoders| encoders.0) {
            let Some(vector) = vectors.iter_mut().find(|vector| vector.modality == name) else {
                return Err(format!("{name:?} has an encoder but no vector"));
            };
            vector.encoder = Some(encoder);
        }
        let payload = (self.payload)
            .map(|ReadPayload { media_type, base64 }| Payload { media_type, bytes: base64.0 });
        Ok(Memory {
            vectors,
            key: self.key,
            time: self.time,
            place: self.place,
            orientation: self.orientation,
            frame: self.frame,
            fields: self.fields.unwrap_or_default(),
            episode: self.episode,
            tags: self.tags.map(|List(tags)| tags),
            note: self.note,
            source: self.source,
            payload,
            score: self.score,
            pinned: self.pinned,
            dream,
        })
    }
}
