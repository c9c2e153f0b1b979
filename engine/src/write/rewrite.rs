//! A memory on its way to a new record: what is stored, with what was given laid over it.

use std::borrow::Cow;

use crate::contents::Contents;
use crate::error::require;
use crate::format::record::{self, Extras, Head};
use crate::format::{Labels, SEAL_BYTES};
use crate::model::{Schema, Score, Standing};
use crate::{Dream, Error, Memory, MemoryId, Payload, Place, Result, Time};

/// Vectors and payloads are borrowed from the transaction, so a bulk load copies them only once.
pub(super) struct Rewrite<'a> {
    pub standing: Standing,
    time: Time,
    place: Option<Place>,
    tags: Cow<'a, [String]>,
    extras: Option<Box<Extras>>,
    payload: Option<Cow<'a, [u8]>>,
    /// By rising modality.
    vectors: Vec<(usize, Cow<'a, [f32]>)>,
}

impl<'a> Rewrite<'a> {
    pub fn blank(time: Time, standing: Standing) -> Box<Self> {
        let (place, tags, extras, payload, vectors) = Default::default();
        Box::new(Self { standing, time, place, tags, extras, payload, vectors })
    }

    /// The stored memory that has this key. Its damaged parts are left out, so that writing it
    /// again mends it.
    pub fn stored(contents: &Contents, id: MemoryId) -> Result<Box<Self>> {
        let (catalog, row) = (&contents.catalog, contents.catalog.row(id)?);
        let mut vectors = Vec::new();
        for (number, _) in catalog.schema.among(row.labels.modalities) {
            let values = if_sound(contents.vector(id, number))?;
            vectors.extend(values.map(|values| (number, values.into())));
        }
        let (mut extras, mut payload) = (Extras::default(), None);
        if let Some(head) = if_sound(contents.head(id))? {
            payload = if_sound(contents.payload(&head))?.flatten();
            extras = head.extras.map(|extras| *extras).unwrap_or_default();
            extras.payload.take_if(|_| payload.is_none());
        } else if row.labels.dream {
            // Whatever else is lost, it must not become a fact.
            extras.dream = Some(Dream { sources: Vec::new(), reaction: 0.0, night: 0 }.into());
        }
        Ok(Box::new(Self {
            standing: row.standing,
            time: row.time,
            place: catalog.place(id),
            tags: row.labels.tags.clone().into(),
            extras: Some(extras.into()),
            payload: payload.map(|payload| payload.bytes.into()),
            vectors,
        }))
    }

    pub fn overlay(
        &mut self,
        memory: &'a Memory,
        borrowed: impl Iterator<Item = (&'a str, &'a [f32])>,
        schema: &Schema,
        decay: Score,
    ) -> Result<()> {
        let vectors = memory.vectors_with(borrowed);
        self.vectors.reserve_exact(vectors.size_hint().0);
        for (modality, values) in vectors {
            let (number, values) = (schema.number(modality)?, Cow::from(values));
            match self.vectors.binary_search_by_key(&number, |(number, _)| *number) {
                Ok(at) => self.vectors[at].1 = values,
                Err(at) => self.vectors.insert(at, (number, values)),
            }
        }
        require!(!self.vectors.is_empty(), "a new memory needs a vector");
        let score = memory.score.map_or(self.standing.score(decay), Score::new);
        let pinned = memory.pinned.unwrap_or(self.standing.pinned);
        self.standing = Standing::new(score, pinned, self.standing.dreamt, decay);
        self.time = memory.time.unwrap_or(self.time);
        self.place = memory.place.or(self.place);
        if let Some(tags) = &memory.tags {
            self.tags = tags.into();
        }
        if let Some(Payload { bytes, .. }) = &memory.payload {
            self.payload = Some(bytes.into());
        }
        let old = self.extras.take().map(|extras| *extras).unwrap_or_default();
        let payload =
            memory.payload.as_ref().map(|it| (it.media_type.clone(), it.bytes.len() as u32));
        let extras = Extras {
            key: memory.key.clone().or(old.key),
            note: memory.note.clone().or(old.note),
            source: memory.source.clone().or(old.source),
            episode: memory.episode.or(old.episode),
            payload: payload.or(old.payload),
            dream: memory.dream.clone().map(Box::new).or(old.dream),
        };
        self.extras = (extras != Extras::default()).then(|| Box::new(extras));
        Ok(())
    }

    pub fn is_dream(&self) -> bool {
        self.extras.as_ref().is_some_and(|extras| extras.dream.is_some())
    }

    pub fn dream_sources(&self) -> impl Iterator<Item = MemoryId> {
        self.extras.iter().flat_map(|extras| extras.dream_sources())
    }

    pub fn vector(&self, modality: usize) -> &[f32] {
        let found = self.vectors.iter().find(|(number, _)| *number == modality);
        &found.expect("the catalog's row was made from these vectors").1
    }

    /// At most what [`Rewrite::encode`] appends.
    pub fn record_bytes(&self) -> usize {
        let extras = self.extras.as_deref().map_or(0, |extras| {
            let Extras { key, note, source, payload, dream, .. } = extras;
            let texts =
                [key, note, source].into_iter().flatten().chain(payload.iter().map(|it| &it.0));
            let sources = dream.iter().flat_map(|dream| &dream.sources);
            136 + texts.map(String::len).sum::<usize>()
                + sources.map(|it| 16 + it.0.len()).sum::<usize>()
        });
        let vectors = self.vectors.iter().map(|(_, values)| SEAL_BYTES + 4 * values.len());
        let payload = self.payload.as_ref().map_or(0, |bytes| SEAL_BYTES + bytes.len());
        self.catalog_bytes() + extras + payload + vectors.sum::<usize>()
    }

    /// At most what it adds to a delta.
    pub fn catalog_bytes(&self) -> usize {
        128 + self.tags.iter().map(|tag| 12 + tag.len()).sum::<usize>()
    }

    /// Appends the record, and returns what the catalog keeps of it.
    pub fn encode(
        &self,
        id: MemoryId,
        revision: u64,
        decay: Score,
        out: &mut Vec<u8>,
    ) -> (Time, Option<Place>, Labels) {
        let head = Head {
            id,
            revision,
            modalities: self.vectors.iter().fold(0, |bits, (number, _)| bits | 1 << number),
            time: self.time,
            score: self.standing.score(decay),
            pinned: self.standing.pinned,
            tags: self.tags.to_vec(),
            place: self.place.map(Box::new),
            extras: self.extras.clone(),
        };
        head.encode(out);
        if let Some(bytes) = &self.payload {
            record::encode_payload(out, id, bytes);
        }
        for (number, values) in &self.vectors {
            record::encode_vector(out, id, *number, values);
        }
        let (keyed, dream) = (head.key().is_some(), self.is_dream());
        (
            self.time,
            self.place,
            Labels { tags: head.tags, modalities: head.modalities, dream, keyed },
        )
    }
}

fn if_sound<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(Error::Damaged { .. }) => Ok(None),
        read => read.map(Some),
    }
}
