//! A memory as it is written, and as it is read back.

use crate::error::require;
use crate::{Fields, MemoryId, Orientation, Place, Result, Schema, Time, Value, limits};

/// One moment, to be remembered. Every part is optional.
///
/// If its key is already in the store, that memory is updated: the parts that are given replace
/// the old ones, and the others stay.
///
/// Code that copies a memory part by part should destructure it, so that the compiler finds that
/// code when a part is added.
///
/// ```
/// # use dormouse::Memory;
/// let memory = Memory::new().vector("visual", [0.6, 0.8]).place(2.0, 1.5).tag("kitchen");
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory {
    /// At most one for each modality.
    pub vectors: Vec<Vector>,
    /// A name of the user's choice, unique in the store.
    pub key: Option<String>,
    /// When it happened. Default: when it is handed to the store.
    pub time: Option<Time>,
    /// Where it happened.
    pub place: Option<Place>,
    /// Which way the robot faced.
    pub orientation: Option<Orientation>,
    /// The coordinate frame of the place and the orientation, such as `map` or `floor1`.
    pub frame: Option<String>,
    /// Named values to filter and order by.
    pub fields: Fields,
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
    /// A pinned memory does not fade, and is not evicted by a budget. Default: false.
    pub pinned: Option<bool>,
    /// Set if it was dreamt.
    pub dream: Option<Dream>,
}

/// What one modality made of a moment.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Vector {
    /// The modality's name.
    pub modality: String,
    /// The values, which are stored and read back exactly.
    pub values: Vec<f32>,
    /// If set, it must be the modality's encoder.
    pub encoder: Option<String>,
}

/// Media that is kept with a memory, on disk alone.
#[derive(Clone, Debug, PartialEq)]
pub struct Payload {
    /// Such as `image/jpeg`.
    pub media_type: String,
    /// The content.
    pub bytes: Vec<u8>,
}

/// How a dream came about.
#[derive(Clone, Debug, PartialEq)]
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
#[allow(missing_docs, reason = "documented on Memory")]
pub struct Details {
    pub id: MemoryId,
    pub key: Option<String>,
    pub time: Time,
    pub place: Option<Place>,
    pub orientation: Option<Orientation>,
    pub frame: Option<String>,
    pub fields: Fields,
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

/// The parts of [`Details`] that only a memory's record holds, and so a `Summary` lacks.
#[derive(Clone, Debug, Default, PartialEq)]
#[allow(missing_docs, reason = "documented on Details and Memory")]
pub struct OnDisk {
    pub key: Option<String>,
    pub note: Option<String>,
    pub source: Option<String>,
    pub media_type: Option<String>,
    pub dream: Option<Dream>,
}

impl From<&Memory> for OnDisk {
    fn from(Memory { key, note, source, payload, dream, .. }: &Memory) -> Self {
        let media_type = payload.as_ref().map(|payload| payload.media_type.clone());
        Self {
            key: key.clone(),
            note: note.clone(),
            source: source.clone(),
            media_type,
            dream: dream.clone(),
        }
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

    /// Sets the orientation.
    pub fn orientation(self, orientation: Orientation) -> Self {
        Self { orientation: Some(orientation), ..self }
    }

    /// Sets the frame.
    pub fn frame(self, frame: impl Into<String>) -> Self {
        Self { frame: Some(frame.into()), ..self }
    }

    /// Sets a field.
    pub fn field(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.fields.insert(name, value);
        self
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
        self.vectors
            .iter()
            .find(|vector| vector.modality == modality)
            .map(|vector| &vector.values[..])
    }

    /// Roughly the bytes that it takes, in RAM or on disk: a guide for sizing batches.
    pub fn bytes(&self) -> usize {
        let texts = [&self.key, &self.note, &self.source, &self.frame].into_iter().flatten();
        size_of::<Self>()
            + self.vectors.iter().map(|vector| 4 * vector.values.len()).sum::<usize>()
            + texts.chain(self.tags.iter().flatten()).map(String::len).sum::<usize>()
            + (self.fields.bytes() + self.fields.len() * size_of::<(String, Value)>())
            + self.payload.as_ref().map_or(0, |payload| payload.bytes.len())
    }

    /// Checks that a store with this schema would take it.
    pub fn check(&self, schema: &Schema) -> Result<()> {
        self.check_not_empty()?;
        self.check_with(std::iter::empty(), schema)
    }

    pub(crate) fn check_not_empty(&self) -> Result<()> {
        let is_empty = self.vectors.is_empty() && *self == Self::default();
        require!(!is_empty, "the memory is empty; give it a vector, a field or any other part");
        Ok(())
    }

    /// Whether it has no part but its key, score and pin.
    pub(crate) fn is_only_standing(&self) -> bool {
        let (score, pinned) = (self.score, self.pinned);
        self.vectors.is_empty()
            && *self == Self { key: self.key.clone(), score, pinned, ..Self::default() }
    }

    /// Takes over all that `given` has, apart from its vectors.
    pub(crate) fn overlay(&mut self, given: &Self) {
        fn take<T: Clone>(own: &mut Option<T>, given: &Option<T>) {
            if given.is_some() {
                own.clone_from(given);
            }
        }
        let Self {
            vectors: _,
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
        } = given;
        take(&mut self.key, key);
        take(&mut self.time, time);
        take(&mut self.place, place);
        take(&mut self.orientation, orientation);
        take(&mut self.frame, frame);
        take(&mut self.episode, episode);
        take(&mut self.tags, tags);
        take(&mut self.note, note);
        take(&mut self.source, source);
        take(&mut self.payload, payload);
        take(&mut self.score, score);
        take(&mut self.pinned, pinned);
        take(&mut self.dream, dream);
        for (name, value) in fields.iter() {
            self.fields.insert(name, value.clone());
        }
    }

    /// A copy without the vectors and the bytes of the payload.
    pub(crate) fn without_bulk(&self) -> Self {
        let payload = self.payload.as_ref().map(|Payload { media_type, .. }| Payload {
            media_type: media_type.clone(),
            bytes: Vec::new(),
        });
        Self {
            vectors: Vec::new(),
            payload,
            key: self.key.clone(),
            frame: self.frame.clone(),
            fields: self.fields.clone(),
            tags: self.tags.clone(),
            note: self.note.clone(),
            source: self.source.clone(),
            dream: self.dream.clone(),
            ..*self
        }
    }

    /// The memories that lent their vectors, if it is a dream.
    pub(crate) fn dream_sources(&self) -> impl Iterator<Item = MemoryId> {
        self.dream.iter().flat_map(|dream| &dream.sources).map(|(_, id)| *id)
    }

    /// Its vectors and then the `borrowed` ones, each with its modality.
    pub(crate) fn vectors_with<'a>(
        &'a self,
        borrowed: impl Iterator<Item = (&'a str, &'a [f32])>,
    ) -> impl Iterator<Item = (&'a str, &'a [f32])> {
        self.vectors.iter().map(|vector| (&vector.modality[..], &vector.values[..])).chain(borrowed)
    }

    /// Checks the memory as if it also had the `borrowed` vectors.
    pub(crate) fn check_with<'a>(
        &'a self,
        borrowed: impl Iterator<Item = (&'a str, &'a [f32])>,
        schema: &Schema,
    ) -> Result<()> {
        for Vector { modality, encoder, .. } in &self.vectors {
            let modality = &schema.modalities[schema.position(modality)?];
            if let Some(encoder) = encoder {
                modality.check_encoder(encoder)?;
            }
        }
        let mut seen = 0u64;
        for (modality, values) in self.vectors_with(borrowed) {
            let number = schema.position(modality)?;
            require!(seen >> number & 1 == 0, "a memory has two {modality:?} vectors");
            seen |= 1 << number;
            schema.modalities[number].check_vector(values)?;
        }
        if let Some(score) = self.score {
            let most = schema.settings.score_max;
            require!(
                (0.0..=most).contains(&score),
                "score is {score}, but must be from 0 to {most}"
            );
        }
        if let Some(Dream { sources, reaction, .. }) = &self.dream {
            require!(reaction.is_finite(), "a dream's reaction is {reaction}, but must be finite");
            limits::check(
                "the number of a dream's sources",
                sources.len(),
                limits::MODALITIES_MAX,
            )?;
            sources.iter().try_for_each(|(name, _)| schema.position(name).map(drop))?;
        }
        self.check_limits()
    }

    /// Checks all that does not depend on a store.
    pub(crate) fn check_limits(&self) -> Result<()> {
        require!(self.key.as_deref() != Some(""), "a key must not be empty");
        require!(self.frame.as_deref() != Some(""), "a frame needs a name");
        if let Some(place) = &self.place {
            place.check()?;
        }
        self.fields.check()?;
        let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        limits::check("a key's length", length(&self.key), limits::KEY_BYTES_MAX)?;
        limits::check("a frame's name length", length(&self.frame), limits::NAME_BYTES_MAX)?;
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
