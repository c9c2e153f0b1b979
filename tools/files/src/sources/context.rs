//! What the files of one run share: the user's options, and the modalities that they go to.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use dormouse::{Metric, Modality, SENSORY, Snapshot};
use dormouse_encoders::{Catalogue, Choices, Purpose};

use super::{Recordings, Role, Selection};

/// How the user wants files read. The default suits most.
#[derive(Clone, Default)]
pub struct Options {
    /// The modality that all vectors go to.
    pub modality: Option<String>,
    /// A new modality's metric.
    pub metric: Option<Metric>,
    /// For pictures, a pretrained model's hub name or folder. For bare vectors, what made them.
    pub encoder: Option<String>,
    /// Whether a file, row or message that cannot be read is named and left out.
    pub skip_bad: bool,
    /// The roles of a table's columns, each given by its name or its number from 1.
    pub columns: Vec<(String, Role)>,
    /// Whether a missing number in a table is the one above it.
    pub fill: bool,
    /// Whether a new modality scales each column of a table to a spread of 1.
    pub standardize: bool,
    /// Which topics of a recording to read, and which give its poses and times.
    pub selection: Selection,
    /// The least time between two memories of one topic.
    pub every: Option<Duration>,
    /// The folder to unpack a compressed recording into. The default is the system's.
    pub scratch: Option<PathBuf>,
}

pub(super) struct Context<'a> {
    pub options: &'a Options,
    pub catalogue: Catalogue,
    said: HashSet<String>,
    pub recordings: Recordings,
    /// The encoders of sounds, by sample rate.
    #[cfg(feature = "media")]
    pub ears: std::collections::HashMap<u32, std::sync::Arc<dormouse_encoders::Sound>>,
}

impl<'a> Context<'a> {
    pub fn new(options: &'a Options, purpose: Purpose, store: Option<&Snapshot>) -> Result<Self> {
        let Options { modality, metric, encoder, .. } = options.clone();
        Ok(Self {
            options,
            catalogue: Catalogue::new(
                Choices { modality, metric, encoder, ..Choices::default() },
                purpose,
                store,
            )?,
            said: HashSet::new(),
            recordings: Recordings::default(),
            #[cfg(feature = "media")]
            ears: Default::default(),
        })
    }

    /// Whether this has not been said yet, so that a thousand like files make one note.
    pub fn is_news(&mut self, text: &str) -> bool {
        self.said.insert(text.into())
    }

    pub fn warn_once(&mut self, warning: &str) {
        if self.is_news(warning) {
            log::warn!("{warning}");
        }
    }

    /// An exported table names its modalities but not their encoders. Unless the user names one,
    /// its vectors count as made by that of the store's modality of the same name.
    pub fn encoder_of_exported(&mut self, modality: &str) -> Option<String> {
        let encoder = self.catalogue.find(modality)?.0.encoder.clone();
        if encoder.is_empty() || self.options.encoder.is_some() {
            return None;
        }
        let note = format!("the exported vectors of {modality:?} are taken to be {encoder:?}'s");
        if self.is_news(&note) {
            log::info!("{note}");
        }
        Some(encoder)
    }
}

/// Where bare vectors go: to the modality that was named, or else to the store's only one of their
/// width, or else to `sensory`.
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
        _ => bail!("modalities {fitting:?} all have width {width}; choose with --modality"),
    }
}
