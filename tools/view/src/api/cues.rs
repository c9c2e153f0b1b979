//! Words and pictures as vectors to search with.
//!
//! The page repeats its search whenever the store or a filter changes, and a model takes seconds to
//! load and tenths of one to run. So the models stay loaded, and the latest cues keep their vectors.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use dormouse::{Modality, Payload, Snapshot};
use dormouse_encoders::{Catalogue, Choices, Input, PictureReader, Purpose, WordReader, pictures};
use serde::Deserialize;

use super::{Answer, Context};
use crate::http::HttpError;

pub(crate) const PICTURE_BYTES_MAX: usize = 16_000_000;
const PICTURES_KEPT: usize = 16;
/// A JPEG is shrunk to about this side as it is decoded for its thumbnail.
const THUMBNAIL_SIDE_MIN: usize = 320;

/// A vector, or why an encoder could not make it.
pub(super) type Encoded = Result<Vec<f32>, String>;

/// All its maps go by the encoder's name, which stays when a modality is renamed.
#[derive(Default)]
pub(super) struct Cues {
    word_readers: BTreeMap<String, Arc<WordReader>>,
    picture_readers: BTreeMap<String, Arc<PictureReader>>,
    last_words: BTreeMap<String, (String, Encoded)>,
    /// The latest first.
    pictures: VecDeque<Picture>,
}

struct Picture {
    number: u64,
    thumbnail: Vec<u8>,
    vectors: BTreeMap<String, Encoded>,
}

#[derive(Deserialize)]
pub(crate) struct PictureQuery {
    picture: u64,
}

/// Encodes a picture for each modality that it could search, and returns its number.
pub(crate) fn receive_picture(context: &Context<'_>, bytes: &[u8]) -> Answer<u64> {
    let snapshot = &context.snapshot;
    let decoded = pictures::decode(bytes, THUMBNAIL_SIDE_MIN);
    let thumbnail = decoded.and_then(|(pixels, _)| pictures::thumbnail(&pixels));
    let thumbnail = thumbnail.map_err(HttpError::invalid)?;

    let mut cues = context.opened.caches.cues.lock();
    let mut vectors = BTreeMap::new();
    for modality in snapshot.modalities() {
        if Input::Pictures.is_read_by(&modality.encoder) {
            let vector = cues.encode_picture(snapshot, modality, bytes);
            vectors.insert(modality.encoder.clone(), vector.map_err(|error| format!("{error:#}")));
        }
    }
    let number = cues.pictures.front().map_or(1, |latest| latest.number + 1);
    cues.pictures.push_front(Picture { number, thumbnail, vectors });
    cues.pictures.truncate(PICTURES_KEPT);
    Ok(number)
}

pub(crate) fn thumbnail(context: &Context<'_>, query: &PictureQuery) -> Answer<Payload> {
    let bytes = context.opened.caches.cues.lock().picture(query.picture)?.thumbnail.clone();
    Ok(Payload { media_type: "image/jpeg".into(), bytes })
}

impl Cues {
    pub fn of_words(&mut self, snapshot: &Snapshot, modality: &Modality, text: &str) -> Encoded {
        if let Some((last, vector)) = self.last_words.get(&modality.encoder)
            && last == text
        {
            return vector.clone();
        }
        let vector =
            self.encode_words(snapshot, modality, text).map_err(|error| format!("{error:#}"));
        self.last_words.insert(modality.encoder.clone(), (text.into(), vector.clone()));
        vector
    }

    pub fn of_picture(&self, modality: &Modality, number: u64) -> Answer<Encoded> {
        let vector = self.picture(number)?.vectors.get(&modality.encoder).cloned();
        Ok(vector.unwrap_or_else(|| Err("it is newer than the picture, so drop that again".into())))
    }

    fn picture(&self, number: u64) -> Answer<&Picture> {
        let picture = self.pictures.iter().find(|picture| picture.number == number);
        picture
            .ok_or_else(|| HttpError::missing("that picture is no longer kept, so drop it again"))
    }

    fn encode_words(
        &mut self,
        snapshot: &Snapshot,
        modality: &Modality,
        text: &str,
    ) -> Result<Vec<f32>> {
        let load = || Ok(catalogue(snapshot, modality)?.reader_of_words()?.map(Arc::new));
        Ok(load_once(&mut self.word_readers, modality, load)?.read(text)?)
    }

    fn encode_picture(
        &mut self,
        snapshot: &Snapshot,
        modality: &Modality,
        bytes: &[u8],
    ) -> Result<Vec<f32>> {
        let load = || catalogue(snapshot, modality)?.reader_of_pictures();
        let reader = load_once(&mut self.picture_readers, modality, load)?;
        let (pixels, _) = pictures::decode(bytes, reader.side_min())?;
        Ok(reader.read(&pixels)?.vectors.swap_remove(0).values)
    }
}

fn catalogue(snapshot: &Snapshot, modality: &Modality) -> dormouse_encoders::Result<Catalogue> {
    let choices = Choices { modality: Some(modality.name.clone()), ..Choices::default() };
    Catalogue::new(choices, Purpose::Recall, Some(snapshot))
}

fn load_once<T>(
    loaded: &mut BTreeMap<String, Arc<T>>,
    modality: &Modality,
    load: impl FnOnce() -> dormouse_encoders::Result<Option<Arc<T>>>,
) -> Result<Arc<T>> {
    if let Some(encoder) = loaded.get(&modality.encoder) {
        return Ok(Arc::clone(encoder));
    }
    let encoder = load()?.context("its encoder does not read this")?;
    loaded.insert(modality.encoder.clone(), Arc::clone(&encoder));
    Ok(encoder)
}
