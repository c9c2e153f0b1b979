//! Turning pictures into memories.

use std::sync::Arc;

use dormouse::Memory;

use crate::{Encoder, Pixels, Result, pictures};

/// Makes memories of pictures, for one modality. Threads can share it.
pub struct PictureReader {
    pub(super) encoder: Arc<Encoder>,
    pub(super) modality: String,
    pub(super) keeps_thumbnails: bool,
    /// Whether it gives a placeholder for each vector, and does not run the model.
    pub(super) is_postponed: bool,
}

impl PictureReader {
    /// The modality that its vectors go to.
    pub fn modality(&self) -> &str {
        &self.modality
    }

    /// How far a picture's shorter side may be shrunk while it is [decoded](pictures::decode).
    pub fn side_min(&self) -> usize {
        self.encoder.side_min()
    }

    /// A memory with the picture's vector and, unless it is a query, its thumbnail.
    pub fn read(&self, pixels: &Pixels) -> Result<Memory> {
        self.read_sparingly(pixels, |_| true)
    }

    /// As [`read`](Self::read), but skips the thumbnail if `is_kept` returns false for the vector.
    pub fn read_sparingly(
        &self,
        pixels: &Pixels,
        is_kept: impl FnOnce(&[f32]) -> bool,
    ) -> Result<Memory> {
        let values = if self.is_postponed {
            vec![1.0; self.encoder.modality(&self.modality).width]
        } else {
            self.encoder.picture(pixels)?
        };
        let needs_thumbnail = is_kept(&values) && self.keeps_thumbnails;
        let mut memory = Memory::new().vector(&self.modality, values).encoder(self.encoder.name());
        if needs_thumbnail {
            memory = memory.payload("image/jpeg", pictures::thumbnail(pixels)?);
        }
        Ok(memory)
    }
}
