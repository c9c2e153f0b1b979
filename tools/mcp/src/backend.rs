//! The store, and what stays loaded between an agent's calls.

use std::collections::HashMap;
use std::sync::Arc;

use dormouse::{Filter, MemoryId, Modality, Snapshot, Store};
use dormouse_ask::Keywords;
use dormouse_encoders::{Catalogue, Choices, Input, Purpose, WordReader};
use parking_lot::Mutex;

use crate::{Error, Result};

/// What the tools work on.
pub struct Backend {
    pub store: Store,
    keywords: Mutex<Keywords>,
    /// By the encoder's name, which stays when a modality is renamed.
    readers: Mutex<HashMap<String, Arc<WordReader>>>,
}

impl Backend {
    pub fn new(store: Store) -> Self {
        Self { store, keywords: Mutex::default(), readers: Mutex::default() }
    }

    /// Takes in the commits of other programs, and indexes their notes.
    pub fn refresh(&self) -> Result<()> {
        self.store.refresh()?;
        Ok(self.keywords.lock().update(&self.store.snapshot())?)
    }

    /// The encoder of a modality that reads words. It is loaded once.
    pub fn reader(&self, snapshot: &Snapshot, modality: &Modality) -> Result<Arc<WordReader>> {
        let mut readers = self.readers.lock();
        if let Some(reader) = readers.get(&modality.encoder) {
            return Ok(reader.clone());
        }
        let choices = Choices { modality: Some(modality.name.clone()), ..Choices::default() };
        let catalogue = Catalogue::new(choices, Purpose::Recall, Some(snapshot));
        let Some(reader) = catalogue?.reader_of_words()? else {
            return Err(Error::Encoder("the modality's encoder does not read words".into()));
        };
        let reader = Arc::new(reader);
        readers.insert(modality.encoder.clone(), reader.clone());
        Ok(reader)
    }

    /// The memories whose notes and tags best match the text. The index follows the store by
    /// itself, so it may be a commit ahead of a snapshot that the caller took earlier.
    pub fn search_notes(
        &self,
        text: &str,
        filter: &Filter,
        limit: usize,
    ) -> Result<(Snapshot, Vec<MemoryId>)> {
        let mut keywords = self.keywords.lock();
        let snapshot = self.store.snapshot();
        let ids = keywords.search(&snapshot, text, filter, limit)?;
        Ok((snapshot, ids))
    }
}

/// The modalities whose encoders read words.
pub fn modalities_for_words(snapshot: &Snapshot) -> Vec<&Modality> {
    let all = snapshot.modalities().iter();
    all.filter(|modality| Input::Texts.is_read_by(&modality.encoder)).collect()
}
