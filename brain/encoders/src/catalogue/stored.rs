//! Finding the modalities that fit an input, and loading the encoder that made one.

use anyhow::{Context, Result, bail};
use dormouse::Modality;

use super::{Catalogue, Recipe};
use crate::encoder::is_pretrained;
use crate::{Encoder, Input};

impl Catalogue {
    /// The modalities that pass a test of their encoder's name and their recipe. If the user named
    /// one, no other fits.
    pub(super) fn fitting(&self, fits: impl Fn(&str, &Recipe) -> bool) -> Vec<&(Modality, Recipe)> {
        let named = self.choices.modality.as_ref();
        let all = self.modalities.iter();
        all.filter(|(modality, recipe)| {
            fits(&modality.encoder, recipe) && named.is_none_or(|name| *name == modality.name)
        })
        .collect()
    }
}

/// The one modality that a query fits. Two would give different answers, so the user must choose.
pub(super) fn only<'a>(
    fitting: &[&'a (Modality, Recipe)],
    input: Input,
) -> Result<Option<&'a (Modality, Recipe)>> {
    if fitting.len() > 1 {
        let names = names(fitting);
        bail!("the modalities {names} can each be searched by {input}; choose one with --modality");
    }
    Ok(fitting.first().copied())
}

/// Their names in quotes, for a message.
pub(super) fn names(modalities: &[&(Modality, Recipe)]) -> String {
    let quoted = modalities.iter().map(|(modality, _)| format!("{:?}", modality.name));
    quoted.collect::<Vec<_>>().join(", ")
}

/// Loads the encoder that made a modality's vectors.
pub(super) fn encoder_of(modality: &Modality, recipe: &Recipe) -> Result<Encoder> {
    let name = &modality.name;
    if recipe.is_lost {
        bail!("the record of the model of modality {name:?} is damaged; give it as --encoder");
    }
    if !is_pretrained(&modality.encoder) {
        return Encoder::load(&modality.encoder);
    }
    let Some(model) = &recipe.model else {
        bail!(
            "the store does not say where the model of modality {name:?} is; give it as --encoder"
        );
    };
    let needs = || format!("{name:?} needs the model {model:?} (--encoder finds it elsewhere)");
    let encoder = Encoder::load(model).with_context(needs)?;
    if encoder.name() != modality.encoder {
        bail!("{}: it has other weights now", needs());
    }
    Ok(encoder)
}
