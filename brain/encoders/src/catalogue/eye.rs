//! The encoder of pictures that suits a store, and the memories that it makes.

use std::sync::Arc;

use anyhow::{Result, bail};
use dormouse::{Memory, Modality, VISUAL};

use super::stored::{encoder_of, names, only};
use super::{Catalogue, Purpose, Recipe};
use crate::encoder::is_pretrained;
use crate::{Encoder, Input, Look, Pixels, pictures};

/// Makes memories of pictures.
pub struct Eye {
    encoder: Arc<Encoder>,
    modality: String,
    keeps_thumbnails: bool,
    /// Whether it gives a stand-in for each vector.
    is_postponed: bool,
}

impl Eye {
    /// The modality that its vectors go to.
    pub fn modality(&self) -> &str {
        &self.modality
    }

    /// How far a picture's shorter side may be shrunk while it is [decoded](pictures::decode).
    pub fn side_min(&self) -> usize {
        self.encoder.side_min()
    }

    /// A memory with the picture's vector and, unless it is a query, its thumbnail.
    pub fn see(&self, pixels: &Pixels) -> Result<Memory> {
        self.see_sparingly(pixels, |_| true)
    }

    /// As [`see`](Self::see), but makes the thumbnail only if `is_kept` says so of the vector.
    pub fn see_sparingly(
        &self,
        pixels: &Pixels,
        is_kept: impl FnOnce(&[f32]) -> bool,
    ) -> Result<Memory> {
        let values = if self.is_postponed {
            vec![1.0; self.encoder.modality(&self.modality).width]
        } else {
            self.encoder.picture(pixels)?
        };
        let memory = Memory::new().vector(&self.modality, values);
        let memory = memory.encoder(self.encoder.name());
        if !(is_kept(&memory.vectors[0].values) && self.keeps_thumbnails) {
            return Ok(memory);
        }
        Ok(memory.payload("image/jpeg", pictures::thumbnail(pixels)?))
    }
}

impl Catalogue {
    /// The same eye at each call. `None` if pictures are queries that fit nothing.
    pub fn eye(&mut self) -> Result<Option<Arc<Eye>>> {
        if self.eye.is_none() {
            self.eye = Some(self.choose_eye()?.map(Arc::new));
        }
        Ok(self.eye.clone().flatten())
    }

    /// Makes a pretrained model's eye give stand-ins, so that pictures can be checked quickly.
    pub fn postpone_models(&mut self) {
        self.postpones_models = true;
    }

    /// The modality whose vectors are stand-ins, if there is one.
    pub fn postponed_modality(&self) -> Option<&str> {
        let eye = self.eye.as_ref()?.as_ref()?;
        eye.is_postponed.then_some(&eye.modality)
    }

    /// Makes the eye give the real vectors from now on, and no more thumbnails.
    pub fn resume_models(&mut self) {
        if let Some(Some(eye)) = &mut self.eye {
            let (encoder, modality) = (eye.encoder.clone(), eye.modality.clone());
            *eye =
                Arc::new(Eye { encoder, modality, keeps_thumbnails: false, is_postponed: false });
        }
    }

    /// The encoder that the user named, or else the store's, or else the built-in one.
    fn choose_eye(&mut self) -> Result<Option<Eye>> {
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
        let homes = self.fitting(|name, _| name == encoder.name());
        if self.purpose == Purpose::Recall {
            only(&homes, Input::Pictures)?;
        }
        // An encoder that is new to the store may be a mistake, so the user must name its modality.
        if self.choices.encoder.is_some()
            && self.choices.modality.is_none()
            && !self.choices.adds_modality
            && homes.is_empty()
            && let Some((visual, _)) = self.find(VISUAL)
        {
            bail!(
                "modality {VISUAL:?} holds vectors of encoder {:?}, not {:?}; name another with \
                 --modality, or give the stored pictures this encoder's vectors with `dormouse encode`",
                visual.encoder,
                usual.encoder
            );
        }
        encoder.prepare(Input::Pictures)?;
        let recipe = encoder.recipe();
        let Some(modality) = self.home(usual, "pictures", recipe.clone())? else { return Ok(None) };
        // The model may have moved.
        let moved = |(it, old): &(Modality, Recipe)| it.name == modality && *old != recipe;
        if let Some(at) = self.modalities.iter().position(moved) {
            self.modalities[at].1 = recipe;
            self.changed.push(at);
        }
        Ok(Some(Eye {
            is_postponed: self.postpones_models && is_pretrained(encoder.name()),
            keeps_thumbnails: self.purpose == Purpose::Import,
            encoder: encoder.into(),
            modality,
        }))
    }
}

/// A recipe that is lost may have named a model, so its modality is not passed over in silence.
fn may_hold_pictures(encoder: &str, recipe: &Recipe) -> bool {
    Input::Pictures.is_read_by(encoder) || (recipe.is_lost && !encoder.is_empty())
}

/// The modality that imported pictures go to: the usual one if it fits, or else the oldest.
fn usual_of<'a>(fitting: &[&'a (Modality, Recipe)]) -> Option<&'a (Modality, Recipe)> {
    let chosen = *fitting.iter().min_by_key(|(modality, _)| modality.name != VISUAL)?;
    if fitting.len() > 1 {
        log::info!(
            "the modalities {} all hold pictures, and these go only to {:?}; --modality chooses \
             another, and `dormouse encode` fills the others",
            names(fitting),
            chosen.0.name
        );
    }
    Some(chosen)
}
