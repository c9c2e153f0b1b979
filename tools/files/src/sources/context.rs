//! What the files of one import or one query share.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use dormouse::Snapshot;
use dormouse_encoders::{Catalogue, Choices, Purpose, Sound};

use super::modality::modality_for;
use super::options::Options;
use super::recordings::Recordings;
use crate::Result;

pub struct ReadContext<'a> {
    pub options: &'a Options,
    /// The store's modalities, and those that the files have added so far.
    pub catalogue: Catalogue,
    pub recordings: Recordings,
    /// By sample rate.
    pub sound_encoders: HashMap<u32, Arc<Sound>>,
    logged: HashSet<String>,
}

impl<'a> ReadContext<'a> {
    pub fn new(options: &'a Options, purpose: Purpose, store: Option<&Snapshot>) -> Result<Self> {
        let Options { modality, metric, encoder, .. } = options.clone();
        let choices = Choices { modality, metric, encoder, ..Choices::default() };
        Ok(Self {
            options,
            catalogue: Catalogue::new(choices, purpose, store)?,
            recordings: Recordings::default(),
            sound_encoders: HashMap::new(),
            logged: HashSet::new(),
        })
    }

    /// Whether the files are to be stored. If not, they hold queries.
    pub fn is_import(&self) -> bool {
        self.catalogue.purpose() == Purpose::Import
    }

    /// True only the first time that it is asked of a text, so that a thousand files of one kind
    /// cause one note.
    pub fn is_first_mention(&mut self, text: &str) -> bool {
        self.logged.insert(text.into())
    }

    pub fn warn_once(&mut self, warning: &str) {
        if self.is_first_mention(warning) {
            log::warn!("{warning}");
        }
    }

    /// The modality for ready-made vectors of this width.
    pub fn modality_for(&self, width: usize) -> Result<String> {
        let stored = self.catalogue.stored().iter().map(|(modality, _)| modality);
        modality_for(width, self.options.modality.as_deref(), stored)
    }

    /// An exported table names its modalities but not their encoders. Unless the user names one,
    /// its vectors are assumed to have the encoder of the store's modality of the same name.
    pub fn encoder_of_exported(&mut self, modality: &str) -> Option<String> {
        let encoder = self.catalogue.find(modality)?.0.encoder.clone();
        if encoder.is_empty() || self.options.encoder.is_some() {
            return None;
        }
        let note =
            format!("assuming that encoder {encoder:?} made the exported vectors of {modality:?}");
        if self.is_first_mention(&note) {
            log::info!("{note}");
        }
        Some(encoder)
    }
}
