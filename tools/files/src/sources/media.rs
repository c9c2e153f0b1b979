//! The encoders of one run, and the modalities that their vectors go to.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use dormouse::{Memory, Modality, VISUAL};
use dormouse_brain::senses::{Look, Sound};

use super::bag::{Poses, Topics};
use super::{Context, Purpose, Recipe};
use crate::pictures::{self, Encoder};
use crate::pixels::Pixels;

#[derive(Default)]
pub(super) struct Media {
    eye: Option<Option<Arc<Eye>>>,
    /// By sample rate.
    pub ears: HashMap<u32, Arc<Sound>>,
    pub poses: Poses,
    pub topics: Topics,
}

/// Makes memories of pictures.
pub(super) struct Eye {
    pub encoder: Encoder,
    pub modality: String,
    keeps_thumbnails: bool,
}

impl Eye {
    pub fn see(&self, pixels: &Pixels) -> Result<Memory> {
        let memory = Memory::new().vector(&self.modality, self.encoder.encode(pixels)?);
        let memory = memory.encoder(self.encoder.name());
        if !self.keeps_thumbnails {
            return Ok(memory);
        }
        Ok(memory.payload("image/jpeg", pictures::thumbnail(pixels)?))
    }
}

impl Context<'_> {
    /// The name of the modality for an encoder's vectors: the one that the user named, or else one
    /// that has this encoder, or else a new one. `None` if they are queries that fit nothing.
    pub fn home(&mut self, usual: Modality, spare: &str, recipe: Recipe) -> Result<Option<String>> {
        let named = self.options.modality.as_ref();
        let fitting =
            self.modalities.iter().map(|(modality, _)| modality).filter(|it| {
                it.encoder == usual.encoder && named.is_none_or(|name| *name == it.name)
            });
        if let Some(modality) = fitting.min_by_key(|it| it.name != usual.name) {
            return Ok(Some(modality.name.clone()));
        }
        if self.purpose == Purpose::Recall {
            return Ok(None);
        }
        if let Some((Modality { name, encoder, .. }, _)) = named.and_then(|name| self.find(name)) {
            bail!(
                "modality {name:?} holds vectors of encoder {encoder:?}, not {:?}; name another, \
                 or leave out --modality to give each kind its own",
                usual.encoder
            );
        }
        Ok(Some(self.add(usual, spare, recipe)))
    }

    /// `None` if pictures are queries that fit nothing.
    pub fn eye(&mut self) -> Result<Option<Arc<Eye>>> {
        if self.media.eye.is_none() {
            self.media.eye = Some(self.choose_eye()?.map(Arc::new));
        }
        Ok(self.media.eye.clone().flatten())
    }

    /// The encoder that the user named, or else the store's, or else the built-in one.
    fn choose_eye(&mut self) -> Result<Option<Eye>> {
        let (named, asked) = (self.options.modality.as_ref(), self.options.encoder.as_ref());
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

    /// Why queries of some kind cannot be asked.
    pub fn no_home(&self, kind: &str) -> String {
        match &self.options.modality {
            Some(name) => format!("modality {name:?} does not hold {kind}"),
            None => format!("the store holds no {kind}"),
        }
    }
}
