//! Choosing among the modalities that fit an input, and loading the encoder that made one.

use dormouse::Modality;

use super::Recipe;
use crate::error::fail;
use crate::input::is_pretrained;
use crate::{Encoder, Error, Input, Result};

/// The one modality that a query fits. Two would give different answers, so the user must choose.
pub(super) fn only<'a>(
    fitting: &[&'a (Modality, Recipe)],
    input: Input,
) -> Result<Option<&'a (Modality, Recipe)>> {
    if fitting.len() > 1 {
        let names = names(fitting);
        fail!(
            Modality,
            "the modalities {names} can each be searched by {input}; choose one with \
             the option `modality`"
        );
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
        fail!(
            Modality,
            "the record of the model of modality {name:?} is damaged; give it as \
             the option `encoder`"
        );
    }
    if !is_pretrained(&modality.encoder) {
        return Encoder::load(&modality.encoder);
    }
    let Some(model) = &recipe.model else {
        fail!(
            Modality,
            "the store does not say where the model of modality {name:?} is; give it as \
             the option `encoder`"
        );
    };
    let unusable = |cause| Error::StoredModel {
        modality: name.clone(),
        model: model.clone(),
        source: Box::new(cause),
    };
    let encoder = Encoder::load(model).map_err(unusable)?;
    if encoder.name() != modality.encoder {
        return Err(unusable(Error::Model("it has other weights now".into())));
    }
    Ok(encoder)
}
