//! Files as sources of memories.

use anyhow::{Result, bail};
use dormouse::{Memory, Modality};

/// Marks vectors of no named encoder as made by one of `encoders`, on the user's word.
///
/// Without that word they are kept out of a modality that names its encoder, where their distances
/// would mean nothing.
pub fn vouch(memory: &mut Memory, modalities: &[Modality], encoders: &[String]) -> Result<()> {
    for vector in memory.vectors.iter_mut().filter(|vector| vector.encoder.is_none()) {
        let Some(Modality { name, encoder, .. }) =
            modalities.iter().find(|modality| modality.name == vector.modality)
        else {
            continue;
        };
        if !encoder.is_empty() && !encoders.contains(encoder) {
            if encoders.is_empty() {
                bail!(
                    "modality {name:?} holds vectors of encoder {encoder:?}; if these are its \
                     too, say so with --encoder"
                );
            }
            vector.encoder = encoders.first().cloned();
        }
    }
    Ok(())
}
