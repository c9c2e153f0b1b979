//! The encoder of pictures that suits a store, and the memories that it makes.

use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use dormouse::{Memory, Modality, VISUAL};

use super::{Catalogue, Purpose, Recipe};
use crate::pictures::{self, Encoder};
use crate::{Look, Pixels};

/// Makes memories of pictures.
pub struct Eye {
    encoder: Encoder,
    modality: String,
    keeps_thumbnails: bool,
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
        let memory = Memory::new().vector(&self.modality, self.encoder.encode(pixels)?);
        let memory = memory.encoder(self.encoder.name());
        if !self.keeps_thumbnails {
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

    /// The encoder that the user named, or else the store's, or else the built-in one.
    fn choose_eye(&mut self) -> Result<Option<Eye>> {
        let (named, asked) = (self.choices.modality.as_ref(), self.choices.encoder.as_ref());
        let stored = self.modalities.iter().filter(|(it, recipe)| {
            let may_have_model = recipe.is_lost && !it.encoder.is_empty();
            (it.encoder == Look::ENCODER || recipe.model.is_some() || may_have_model)
                && named.is_none_or(|name| *name == it.name)
        });
        let stored = stored.min_by_key(|(it, _)| it.name != VISUAL).cloned();
        let encoder = match (asked, stored) {
            (Some(model), _) if model != Look::ENCODER => Encoder::pretrained(model)?,
            (None, Some((Modality { name, encoder, .. }, Recipe { model: Some(model), .. }))) => {
                let load = || {
                    let found = Encoder::pretrained(&model)?;
                    ensure!(found.name() == encoder, "it has other weights now");
                    Ok(found)
                };
                load().with_context(|| {
                    format!("{name:?} needs the model {model:?} (--encoder finds it elsewhere)")
                })?
            }
            (None, Some((Modality { name, .. }, Recipe { is_lost: true, .. }))) => {
                bail!(
                    "the record of the model of modality {name:?} is damaged; give it as --encoder"
                )
            }
            _ => Encoder::BuiltIn,
        };
        let usual = encoder.modality(VISUAL);
        let is_known = self.modalities.iter().any(|(it, _)| it.encoder == usual.encoder);
        if let (Some(_), None, false, Some((visual, _))) =
            (asked, named, is_known, self.find(VISUAL))
        {
            bail!(
                "modality {VISUAL:?} holds vectors of encoder {:?}, not {:?}; name another with \
                 --modality",
                visual.encoder,
                usual.encoder
            );
        }
        let recipe = Recipe { model: encoder.origin(), ..Recipe::default() };
        let Some(modality) = self.home(usual, "pictures", recipe.clone())? else { return Ok(None) };
        // The model may have moved.
        let moved = |(it, old): &(Modality, Recipe)| it.name == modality && *old != recipe;
        if let Some(at) = self.modalities.iter().position(moved) {
            self.modalities[at].1 = recipe;
            self.changed.push(at);
        }
        Ok(Some(Eye { encoder, modality, keeps_thumbnails: self.purpose == Purpose::Import }))
    }
}
