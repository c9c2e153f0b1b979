//! The modality of a store that can be searched by words, and its encoder.

use super::Catalogue;
use super::stored::{encoder_of, only};
use crate::error::fail;
use crate::{Encoder, Input, Result};

/// Turns words into queries for one modality. Threads can share it.
pub struct WordReader {
    modality: String,
    encoder: Encoder,
}

impl WordReader {
    /// The modality that its vectors search.
    pub fn modality(&self) -> &str {
        &self.modality
    }

    /// The encoder, whose half for texts is loaded.
    pub fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    /// The vector of a text.
    ///
    /// # Errors
    /// If the text has no words.
    pub fn read(&self, text: &str) -> Result<Vec<f32>> {
        self.encoder.text(text)
    }
}

impl Catalogue {
    /// Finds the modality whose encoder reads words, and loads that encoder's half for texts.
    /// Returns `None` if the store has no such modality and the user named none.
    ///
    /// ```no_run
    /// use dormouse_encoders::{Catalogue, Choices, Purpose};
    ///
    /// # fn ask(snapshot: &dormouse::Snapshot) -> dormouse_encoders::Result<()> {
    /// let catalogue = Catalogue::new(Choices::default(), Purpose::Recall, Some(snapshot))?;
    /// if let Some(reader) = catalogue.reader_of_words()? {
    ///     let (modality, vector) = (reader.modality(), reader.read("the sink")?);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If two modalities fit, if the modality or the encoder that the user named does not fit, or if
    /// the model cannot be loaded.
    pub fn reader_of_words(&self) -> Result<Option<WordReader>> {
        let asked = self.choices.encoder.as_deref().map(Encoder::load).transpose()?;
        let fitting = self.fitting(|name, _| {
            Input::Texts.is_read_by(name) && asked.as_ref().is_none_or(|asked| asked.name() == name)
        });
        let Some((modality, recipe)) = only(&fitting, Input::Texts)? else {
            self.refuse_choices(asked.as_ref())?;
            return Ok(None);
        };
        let encoder = match asked {
            Some(encoder) => encoder,
            None => encoder_of(modality, recipe)?,
        };
        encoder.prepare(Input::Texts)?;
        Ok(Some(WordReader { modality: modality.name.clone(), encoder }))
    }

    /// Says why the modality or the encoder that the user named cannot be searched by words.
    fn refuse_choices(&self, asked: Option<&Encoder>) -> Result<()> {
        if let Some(name) = &self.choices.modality {
            let Some((modality, _)) = self.find(name) else {
                fail!(Modality, "the store has no modality {name:?}");
            };
            if let Some(asked) = asked {
                modality.check_encoder(asked.name())?;
            }
            fail!(Modality, "the encoder of modality {name:?} does not read words");
        }
        match asked {
            Some(asked) if asked.reads(Input::Texts) => {
                fail!(Modality, "no modality holds vectors of encoder {:?}", asked.name())
            }
            Some(asked) => fail!(Modality, "the encoder {:?} does not read words", asked.name()),
            None => Ok(()),
        }
    }
}
