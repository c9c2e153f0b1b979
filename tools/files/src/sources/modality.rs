//! Vectors that come ready-made, and so name neither their modality nor their encoder.

use dormouse::{Memory, Modality, SENSORY};

use crate::error::require;
use crate::{Error, Result};

/// The modality for vectors of this width: the one that was `named`, or else the only `known` one
/// of that width, or else `sensory`.
pub fn modality_for<'a>(
    width: usize,
    named: Option<&str>,
    known: impl IntoIterator<Item = &'a Modality>,
) -> Result<String> {
    let fitting = known.into_iter().filter(|modality| modality.width == width);
    let fitting: Vec<_> = fitting.map(|modality| &*modality.name).collect();
    match (named, &fitting[..]) {
        (Some(name), _) | (None, &[name]) => Ok(name.into()),
        (None, []) => Ok(SENSORY.into()),
        _ => Err(ambiguous(&fitting, width)),
    }
}

pub fn ambiguous(names: &[&str], width: usize) -> Error {
    Error::BadOptions(format!(
        "modalities {names:?} all have width {width}; choose with the option `modality`"
    ))
}

/// Checks each vector that names no encoder against its modality's, using the `encoders` that the
/// user says made the vectors.
///
/// Distances between the vectors of two encoders mean nothing. So a modality that names its encoder
/// takes such a vector only if the user has named that encoder too.
pub fn assign_encoders(
    memory: &mut Memory,
    modalities: &[Modality],
    encoders: &[String],
) -> Result<()> {
    for vector in memory.vectors.iter_mut().filter(|vector| vector.encoder.is_none()) {
        let modality = modalities.iter().find(|modality| modality.name == vector.modality);
        let Some(Modality { name, encoder, .. }) = modality else { continue };
        if encoder.is_empty() || encoders.contains(encoder) {
            continue;
        }
        require!(
            !encoders.is_empty(),
            BadOptions,
            "modality {name:?} was made by encoder {encoder:?}; if that encoder made \
             these vectors too, give {encoder:?} as the option `encoder`"
        );
        // The engine refuses this, with a message that names both encoders.
        vector.encoder = encoders.first().cloned();
    }
    Ok(())
}
