//! Choosing the encoder of pictures that suits a store.

use std::sync::Arc;

use dormouse::{Modality, VISUAL};

use super::stored::{encoder_of, names, only};
use super::{Catalogue, PictureReader, Purpose, Recipe};
use crate::error::fail;
use crate::input::is_pretrained;
use crate::{Encoder, Input, Look, Result};

impl Catalogue {
    /// Chooses the encoder and the modality for pictures, or returns the earlier choice. Returns
    /// `None` if the pictures are queries and no modality holds pictures.
    pub fn reader_of_pictures(&mut self) -> Result<Option<Arc<PictureReader>>> {
        if self.picture_reader.is_none() {
            self.picture_reader = Some(self.choose_picture_reader()?.map(Arc::new));
        }
        Ok(self.picture_reader.clone().flatten())
    }

    /// Has a pretrained model's reader give placeholders for its vectors, so that an import can
    /// check all its pictures before the slow work begins.
    pub fn postpone_models(&mut self) {
        self.postpones_models = true;
    }

    /// The modality whose vectors are placeholders, if there is one.
    pub fn postponed_modality(&self) -> Option<&str> {
        let reader = self.picture_reader.as_ref()?.as_ref()?;
        reader.is_postponed.then_some(&reader.modality)
    }

    /// Has the reader give the real vectors from now on. It makes no thumbnails, since the first
    /// pass has made them.
    pub fn resume_models(&mut self) {
        if let Some(Some(reader)) = &mut self.picture_reader {
            *reader = Arc::new(PictureReader {
                encoder: reader.encoder.clone(),
                modality: reader.modality.clone(),
                keeps_thumbnails: false,
                is_postponed: false,
            });
        }
    }

    /// The encoder that the user named, or else the store's, or else the built-in one.
    fn choose_picture_reader(&mut self) -> Result<Option<PictureReader>> {
        let encoder = match (&self.choices.encoder, self.purpose) {
            (Some(model), _) => Encoder::load(model)?,
            (None, purpose) => {
                let fitting = self.fitting(may_hold_pictures);
                let chosen = match purpose {
                    Purpose::Import => usual_of(&fitting),
                    Purpose::Recall => only(&fitting, Input::Pictures)?,
                };
                match chosen {
                    Some((modality, recipe)) => encoder_of(modality, recipe)?,
                    None => Encoder::load(Look::ENCODER)?,
                }
            }
        };
        let usual = encoder.modality(VISUAL);
        let of_encoder = self.fitting(|name, _| name == encoder.name());
        if self.purpose == Purpose::Recall {
            only(&of_encoder, Input::Pictures)?;
        }
        // An encoder that is new to the store may be a mistake, so the user must name its modality.
        if self.choices.encoder.is_some()
            && self.choices.modality.is_none()
            && !self.choices.adds_modality
            && of_encoder.is_empty()
            && let Some((visual, _)) = self.find(VISUAL)
        {
            fail!(
                Modality,
                "modality {VISUAL:?} holds vectors of encoder {:?}, not {:?}; name another with \
                 the option `modality`, or give the stored pictures this encoder's vectors with \
                 `dormouse encode`",
                visual.encoder,
                usual.encoder
            );
        }
        encoder.prepare(Input::Pictures)?;
        let recipe = encoder.recipe();
        let Some(modality) = self.modality_for(usual, "pictures", recipe.clone())? else {
            return Ok(None);
        };
        // If the model has moved, the store learns where it is now.
        let moved = |(known, old): &(Modality, Recipe)| known.name == modality && *old != recipe;
        if let Some(at) = self.modalities.iter().position(moved) {
            self.modalities[at].1 = recipe;
            self.changed.push(at);
        }
        Ok(Some(PictureReader {
            is_postponed: self.postpones_models && is_pretrained(encoder.name()),
            keeps_thumbnails: self.purpose == Purpose::Import,
            encoder: encoder.into(),
            modality,
        }))
    }
}

/// A modality whose recipe is damaged counts too, so that the user gets an error about it.
fn may_hold_pictures(encoder: &str, recipe: &Recipe) -> bool {
    Input::Pictures.is_read_by(encoder) || (recipe.is_lost && !encoder.is_empty())
}

/// The modality that imported pictures go to: the usual one if it fits, or else the oldest.
fn usual_of<'a>(fitting: &[&'a (Modality, Recipe)]) -> Option<&'a (Modality, Recipe)> {
    let chosen = *fitting.iter().min_by_key(|(modality, _)| modality.name != VISUAL)?;
    if fitting.len() > 1 {
        log::info!(
            "the modalities {} all hold pictures, and these go only to {:?}; \
             the option `modality` chooses another, and `dormouse encode` fills the others",
            names(fitting),
            chosen.0.name
        );
    }
    Some(chosen)
}
