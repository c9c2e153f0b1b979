//! Words as a cue.

use anyhow::{Result, anyhow, bail};
use dormouse::{Memory, Snapshot};
use dormouse_encoders::{Catalogue, Choices, Purpose};

use super::args::Args;
use crate::error::wrong_usage;
use crate::terminal::{count, show_notes};

/// A memory with the vector of the words, in the modality whose encoder reads them.
pub fn cue(text: &str, args: &Args, snapshot: &Snapshot) -> Result<Memory> {
    if text.trim().is_empty() {
        return Err(wrong_usage(anyhow!("--text needs some words, such as \"the sink\"")));
    }
    show_notes();
    let (modality, encoder) = (args.modality.clone(), args.reading.options().encoder);
    let choices = Choices { modality, encoder, ..Choices::default() };
    let catalogue = Catalogue::new(choices, Purpose::Recall, Some(snapshot))?;
    let Some(reader) = catalogue.reader_of_words()? else {
        bail!(
            "no modality of this store has an encoder that reads words. To add one for its \
             pictures, run `dormouse encode {} --encoder google/siglip-base-patch16-224`. To \
             search its notes, use `list --where \"note contains 'door'\"`",
            args.store.display()
        );
    };
    let missed = dormouse_ask::unsearched_pictures(snapshot, reader.modality())?;
    if missed > 0 {
        let (missed, modality) = (count(missed, "picture"), reader.modality());
        log::warn!(
            "the search leaves out {missed} with no vector in {modality:?}; run `dormouse encode` \
             to add the missing vectors"
        );
    }
    Ok(Memory::new().vector(reader.modality(), reader.read(text)?))
}
