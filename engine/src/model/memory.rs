//! A memory as it is written, and as it is read back.

use super::Schema;
use crate::error::require;
use crate::{MemoryId, Result, Time, limits};

/// One moment, to be remembered. A new memory needs a vector; all else is optional.
///
/// If its key is already in the store, that memory is updated: the fields and vectors that are
/// given replace the old ones, and the others stay.
///
/// ```
/// # use dormouse::Memory;
/// let memory = Memory::new().vector("visual", [0.6, 0.8]).place(2.0, 1.5).tag("kitchen");
/// ```
#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[non_exhaustive]
pub struct Memory {
    /// At most one for each modality.
    pub vectors: Vec<Vector>,
    /// A name of the user's choice, unique in the store.
    pub key: Option<String>,
    /// When it happened. Default: when it is handed to the store.
    pub time: Option<Time>,
    /// Where it happened.
    pub place: Option<Place>,
    /// The episode that it belongs to.
    pub episode: Option<u64>,
    /// Words to filter by.
    pub tags: Option<Vec<String>>,
    /// Free text.
    pub note: Option<String>,
    /// Where it came from, such as a file or a topic.
    pub source: Option<String>,
    /// The picture or sound itself.
    pub payload: Option<Payload>,
    /// Default: the store's [`score_initial`](crate::Settings::score_initial).
    pub score: Option<f64>,
    /// A pinned memory neither fades nor gives way to a budget. Default: false.
    pub pinned: Option<bool>,
    /// Set if it was dreamt.
    pub dream: Option<Dream>,
}

/// What one modality made of a moment.
#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[non_exhaustive]
pub struct Vector {
    /// The modality's name.
    pub modality: String,
    /// The values, which are stored and read back exactly.
    pub values: Vec<f32>,
    /// If set, it must be the modality's encoder.
    pub encoder: Option<String>,
}

/// A position, in metres.
#[derive(Clone, Copy, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Place {
    /// East, or along the map's first axis.
    pub x: f64,
    /// North, or along its second.
    pub y: f64,
    /// Height. It counts in a distance only where both places have one.
    pub z: Option<f64>,
}

/// Media that is kept with a memory, on disk alone.
#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Payload {
    /// Such as `image/jpeg`.
    pub media_type: String,
    /// The content.
    pub bytes: Vec<u8>,
}

/// How a dream came about.
#[derive(Clone, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Dream {
    /// For each modality, the memory that lent its vector. It may have been forgotten since.
    pub sources: Vec<(String, MemoryId)>,
    /// What the dreamer made of the scene.
    pub reaction: f32,
    /// How many times the store had slept.
    pub night: u64,
}

/// A stored memory without its vectors and payload. See [`Memory`] for the fields they share.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "documented on Memory")]
pub struct Details {
    pub id: MemoryId,
    pub key: Option<String>,
    pub time: Time,
    pub place: Option<Place>,
    pub episode: Option<u64>,
    pub tags: Vec<String>,
    pub note: Option<String>,
    pub source: Option<String>,
    pub score: f64,
    pub pinned: bool,
    pub dream: Option<Dream>,
    /// The modalities that it has a vector in.
    pub modalities: Vec<String>,
    /// The media type of its payload, if it has one.
    pub media_type: Option<String>,
}

impl Place {
    /// A place on a flat map.
    pub fn new(x: f64, y: f64) -> Self {
        Self { x, y, z: None }
    }

    pub(crate) fn check(&self) -> Result<()> {
        for value in [self.x, self.y, self.z.unwrap_or(0.0)] {
            let most = limits::VALUE_MAX;
            require!(
                value.abs() <= most.into(),
                "a place holds {value}; it must be within ±{most:e}"
            );
        }
        Ok(())
    }
}

#[allow(clippy::return_self_not_must_use, reason = "a memory that is built is always passed on")]
impl Memory {
    /// A memory with nothing in it yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a vector.
    pub fn vector(mut self, modality: impl Into<String>, values: impl AsRef<[f32]>) -> Self {
        let values = values.as_ref().to_vec();
        self.vectors.push(Vector { modality: modality.into(), values, encoder: None });
        self
    }

    /// Names the encoder that made the vector added last.
    pub fn encoder(mut self, encoder: impl Into<String>) -> Self {
        if let Some(vector) = self.vectors.last_mut() {
            vector.encoder = Some(encoder.into());
        }
        self
    }

    /// Sets the key.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Sets the time.
    pub fn time(self, time: Time) -> Self {
        Self { time: Some(time), ..self }
    }

    /// Sets a place on a flat map.
    pub fn place(self, x: f64, y: f64) -> Self {
        Self { place: Some(Place::new(x, y)), ..self }
    }

    /// Sets the episode.
    pub fn episode(self, episode: u64) -> Self {
        Self { episode: Some(episode), ..self }
    }

    /// Adds a tag.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.tags.get_or_insert_default().push(tag.into());
        self
    }

    /// Sets the note.
    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }

    /// Sets the source.
    pub fn source(self, source: impl Into<String>) -> Self {
        Self { source: Some(source.into()), ..self }
    }

    /// Sets the payload.
    pub fn payload(self, media_type: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        let payload = Payload { media_type: media_type.into(), bytes: bytes.into() };
        Self { payload: Some(payload), ..self }
    }

    /// Sets the score.
    pub fn score(self, score: f64) -> Self {
        Self { score: Some(score), ..self }
    }

    /// Pins or unpins it.
    pub fn pinned(self, pinned: bool) -> Self {
        Self { pinned: Some(pinned), ..self }
    }

    /// Its vector in a modality.
    pub fn values(&self, modality: &str) -> Option<&[f32]> {
        self.vectors.iter().find(|vector| vector.modality == modality).map(|v| &v.values[..])
    }

    /// Roughly the bytes that it takes, in RAM or on disk: a guide for sizing batches.
    pub fn bytes(&self) -> usize {
        let texts = [&self.key, &self.note, &self.source].into_iter().flatten();
        size_of::<Self>()
            + self.vectors.iter().map(|vector| 4 * vector.values.len()).sum::<usize>()
            + texts.chain(self.tags.iter().flatten()).map(String::len).sum::<usize>()
            + self.payload.as_ref().map_or(0, |payload| payload.bytes.len())
    }

    /// Checks that a store with this schema would take it, if any key that it updates is there.
    pub fn check(&self, schema: &Schema) -> Result<()> {
        self.check_with(std::iter::empty(), schema)
    }

    /// Its vectors and then the `borrowed` ones, each with its modality.
    pub(crate) fn vectors_with<'a>(
        &'a self,
        borrowed: impl Iterator<Item = (&'a str, &'a [f32])>,
    ) -> impl Iterator<Item = (&'a str, &'a [f32])> {
        self.vectors.iter().map(|vector| (&vector.modality[..], &vector.values[..])).chain(borrowed)
    }

    pub(crate) fn check_with<'a>(
        &'a self,
        borrowed: impl Iterator<Item = (&'a str, &'a [f32])>,
        schema: &Schema,
    ) -> Result<()> {
        for Vector { modality, encoder, .. } in &self.vectors {
            let modality = &schema.modalities[schema.number(modality)?];
            encoder.iter().try_for_each(|encoder| modality.check_encoder(encoder))?;
        }
        let mut seen = 0u64;
        for (modality, values) in self.vectors_with(borrowed) {
            let number = schema.number(modality)?;
            require!(seen >> number & 1 == 0, "a memory has two {modality:?} vectors");
            seen |= 1 << number;
            schema.modalities[number].check_vector(values)?;
        }
        require!(seen != 0 || self.key.is_some(), "a new memory needs a vector");
        self.place.iter().try_for_each(Place::check)?;
        if let Some(score) = self.score {
            let most = schema.settings.score_max;
            require!(
                (0.0..=most).contains(&score),
                "score is {score}, but must be from 0 to {most}"
            );
        }
        if let Some(Dream { sources, reaction, .. }) = &self.dream {
            require!(reaction.is_finite(), "a dream's reaction is {reaction}");
            limits::check(
                "the number of a dream's sources",
                sources.len(),
                limits::MODALITIES_MAX,
            )?;
            sources.iter().try_for_each(|(name, _)| schema.number(name).map(drop))?;
        }
        require!(self.key.as_deref() != Some(""), "a key must not be empty");
        self.check_sizes()
    }

    fn check_sizes(&self) -> Result<()> {
        let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        limits::check("a key's length", length(&self.key), limits::KEY_BYTES_MAX)?;
        limits::check("a source's length", length(&self.source), limits::KEY_BYTES_MAX)?;
        limits::check("a note's length", length(&self.note), limits::NOTE_BYTES_MAX)?;
        let tags = self.tags.as_deref().unwrap_or_default();
        limits::check("the number of tags", tags.len(), limits::TAGS_MAX)?;
        for tag in tags {
            limits::check("a tag's length", tag.len(), limits::NAME_BYTES_MAX)?;
        }
        if let Some(Payload { media_type, bytes }) = &self.payload {
            limits::check("a media type's length", media_type.len(), limits::NAME_BYTES_MAX)?;
            limits::check("a payload's size in bytes", bytes.len(), limits::PAYLOAD_BYTES_MAX)?;
        }
        Ok(())
    }
}
