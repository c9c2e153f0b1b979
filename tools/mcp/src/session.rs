//! What stays loaded between an agent's calls.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use dormouse::{Filter, MemoryId, Modality, Snapshot, Store};
use dormouse_ask::Keywords;
use dormouse_encoders::{Catalogue, Choices, Input, Purpose, WordReader};
use parking_lot::Mutex;
use serde_json::{Map, Value};

use crate::{Answer, Effect, TOOLS, Tool, advice};

/// What an agent may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It gets only the tools that change nothing.
    Read,
    /// It can also note, pin and forget.
    Write,
}

/// Answers an agent's calls. Threads can share it.
pub struct Session {
    pub(crate) store: Store,
    access: Access,
    keywords: Mutex<Keywords>,
    /// By the encoder's name, which stays when a modality is renamed.
    readers: Mutex<HashMap<String, Arc<WordReader>>>,
}

impl Session {
    /// Loads nothing until it is needed.
    pub fn new(store: Store, access: Access) -> Self {
        Self { store, access, keywords: Mutex::default(), readers: Mutex::default() }
    }

    /// The tools that this agent may call.
    pub fn tools(&self) -> impl Iterator<Item = &'static Tool> {
        TOOLS.iter().filter(|tool| self.access == Access::Write || tool.effect == Effect::Reads)
    }

    /// Runs a tool on the store's latest commit.
    ///
    /// # Errors
    /// A message for the model, which says how to ask again.
    pub fn call(&self, name: &str, arguments: Map<String, Value>) -> Result<Answer, String> {
        let run = || {
            let tool = self.tools().find(|tool| tool.name == name);
            let tool = tool.ok_or_else(|| self.missing_tool(name))?;
            self.store.refresh()?;
            tool.call(self, arguments)
        };
        run().map_err(|error| advice::explain(&error, &self.store.snapshot()))
    }

    fn missing_tool(&self, name: &str) -> anyhow::Error {
        if TOOLS.iter().any(|tool| tool.name == name) {
            return anyhow!(
                "this server is read-only; the user must start it with --write for {name}"
            );
        }
        let names: Vec<_> = self.tools().map(|tool| tool.name).collect();
        anyhow!("there is no tool {name:?}; the tools are {}", names.join(", "))
    }

    /// Loads the text encoder, if the store has just one, so that the first question need not wait.
    pub fn load_text_encoder(&self) -> Result<()> {
        let snapshot = self.store.snapshot();
        if let [modality] = modalities_for_words(&snapshot)[..] {
            self.reader(&snapshot, modality)?;
        }
        Ok(())
    }

    /// Takes in the other programs' commits. Until then, what they removed keeps its space on disk.
    pub fn refresh(&self) -> Result<()> {
        self.store.refresh()?;
        Ok(self.keywords.lock().update(&self.store.snapshot())?)
    }

    /// The encoder of a modality that reads words. It is loaded once.
    pub(crate) fn reader(
        &self,
        snapshot: &Snapshot,
        modality: &Modality,
    ) -> Result<Arc<WordReader>> {
        let mut readers = self.readers.lock();
        if let Some(reader) = readers.get(&modality.encoder) {
            return Ok(reader.clone());
        }
        let choices = Choices { modality: Some(modality.name.clone()), ..Choices::default() };
        let reader = Catalogue::new(choices, Purpose::Recall, Some(snapshot))?.reader_of_words()?;
        let reader = Arc::new(reader.context("the modality's encoder does not read words")?);
        readers.insert(modality.encoder.clone(), reader.clone());
        Ok(reader)
    }

    /// The memories whose notes and tags best match the text. The index follows the store by itself,
    /// so it may be a commit ahead of a snapshot that the caller took earlier.
    pub(crate) fn search_notes(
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
pub(crate) fn modalities_for_words(snapshot: &Snapshot) -> Vec<&Modality> {
    let all = snapshot.modalities().iter();
    all.filter(|modality| Input::Texts.is_read_by(&modality.encoder)).collect()
}
