//! Which of a store's modalities an encoder's vectors go to.
//!
//! Vectors of different encoders cannot be compared, so they never share a modality. They go to the
//! one that already has their encoder, or else to a new one. Say that `audio` holds a user's own
//! vectors, and a sound file is imported. The built-in encoder's vectors then go to a new modality
//! `sounds`, and so do those of later imports.
//!
//! The catalogue only plans. Its caller commits what [`Catalogue::take_changed`] returns.

#[cfg(feature = "pictures")]
mod picture_reader;
#[cfg(feature = "pictures")]
mod pictures;
mod recipe;
mod stored;
mod words;

use dormouse::{Metric, Modality, Snapshot};

use crate::Result;
use crate::error::fail;
#[cfg(feature = "pictures")]
pub use picture_reader::PictureReader;
pub use recipe::Recipe;
pub use words::WordReader;

/// What the user chose. The default suits most.
#[derive(Clone, Default)]
pub struct Choices {
    /// The modality that all vectors go to.
    pub modality: Option<String>,
    /// A new modality's metric.
    pub metric: Option<Metric>,
    /// For pictures and words, a pretrained model's hub name or folder.
    pub encoder: Option<String>,
    /// Whether the user means that encoder to get a modality beside the store's usual one.
    pub adds_modality: bool,
}

/// What vectors are made for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// To be stored, in new modalities where none fits.
    Import,
    /// As queries, which need neither thumbnails nor new modalities.
    Recall,
}

/// A store's modalities, and those that are to be added to it.
pub struct Catalogue {
    choices: Choices,
    purpose: Purpose,
    /// The store's, and then the new ones.
    modalities: Vec<(Modality, Recipe)>,
    /// How many of them are the store's.
    stored: usize,
    /// The positions of those that are new or have a new recipe, until the caller takes them.
    changed: Vec<usize>,
    /// The outer `None` means that it has not been chosen yet.
    #[cfg(feature = "pictures")]
    picture_reader: Option<Option<std::sync::Arc<PictureReader>>>,
    #[cfg(feature = "pictures")]
    postpones_models: bool,
}

impl Catalogue {
    /// `store` is the one that the vectors are for, if it exists yet.
    pub fn new(choices: Choices, purpose: Purpose, store: Option<&Snapshot>) -> Result<Self> {
        let mut modalities = Vec::new();
        if let Some(store) = store {
            for modality in store.modalities() {
                modalities.push((modality.clone(), Recipe::read(store, &modality.name)?));
            }
        }
        Ok(Self {
            choices,
            purpose,
            stored: modalities.len(),
            modalities,
            changed: Vec::new(),
            #[cfg(feature = "pictures")]
            picture_reader: None,
            #[cfg(feature = "pictures")]
            postpones_models: false,
        })
    }

    /// What the vectors are for.
    pub fn purpose(&self) -> Purpose {
        self.purpose
    }

    /// The store's modalities, and then the new ones.
    pub fn all(&self) -> &[(Modality, Recipe)] {
        &self.modalities
    }

    /// The modalities that the store has already.
    pub fn stored(&self) -> &[(Modality, Recipe)] {
        &self.modalities[..self.stored]
    }

    /// The modalities that are new or have a new recipe since the last call. They must be committed
    /// with or before their vectors.
    pub fn take_changed(&mut self) -> impl Iterator<Item = (Modality, Recipe)> {
        self.changed.drain(..).map(|at| self.modalities[at].clone())
    }

    /// The modality of that name.
    pub fn find(&self, name: &str) -> Option<&(Modality, Recipe)> {
        self.modalities.iter().find(|(modality, _)| modality.name == name)
    }

    /// Adds a modality under the name that the user gave, or else under its own if that is free, or
    /// else under `other_name`. Returns the name.
    pub fn add(&mut self, mut modality: Modality, other_name: &str, recipe: Recipe) -> String {
        if let Some(name) = &self.choices.modality {
            modality.name = name.clone();
        } else if self.find(&modality.name).is_some() {
            let mut name = other_name.to_string();
            for number in 2.. {
                if self.find(&name).is_none() {
                    break;
                }
                name = format!("{other_name}-{number}");
            }
            log::info!(
                "{:?} holds vectors of another kind, so these go to {name:?}",
                modality.name
            );
            modality.name = name;
        }
        modality.metric = self.choices.metric.unwrap_or(modality.metric);
        let name = modality.name.clone();
        self.changed.push(self.modalities.len());
        self.modalities.push((modality, recipe));
        name
    }

    /// The name of the modality for an encoder's vectors: the one that the user named, or else one
    /// that has this encoder, or else a new one. `None` if they are queries that fit nothing.
    pub fn modality_for(
        &mut self,
        usual: Modality,
        other_name: &str,
        recipe: Recipe,
    ) -> Result<Option<String>> {
        let named = self.choices.modality.as_ref();
        if let Some(modality) = self.find_by_encoder(&usual.name, &[&usual.encoder]) {
            return Ok(Some(modality.name.clone()));
        }
        if self.purpose == Purpose::Recall {
            return Ok(None);
        }
        if let Some((Modality { name, encoder, .. }, _)) = named.and_then(|name| self.find(name)) {
            fail!(
                Modality,
                "modality {name:?} holds vectors of encoder {encoder:?}, not {:?}; name another, \
                 or leave out the option `modality` to give each kind its own",
                usual.encoder
            );
        }
        Ok(Some(self.add(usual, other_name, recipe)))
    }

    /// A modality that has one of these encoders. If the user named one, no other counts. Among
    /// several, the one of the usual name comes first, and then the oldest.
    pub fn find_by_encoder(&self, usual_name: &str, encoders: &[&str]) -> Option<&Modality> {
        let fitting = self.fitting(|encoder, _| encoders.contains(&encoder));
        let modalities = fitting.into_iter().map(|(modality, _)| modality);
        modalities.min_by_key(|modality| modality.name != usual_name)
    }

    /// The message for a query that no modality fits. `kind` is a plural, such as "pictures".
    pub fn explain_missing(&self, kind: &str) -> String {
        match &self.choices.modality {
            Some(name) => format!("modality {name:?} does not hold {kind}"),
            None => format!("the store holds no {kind}"),
        }
    }

    /// The modalities that pass a test of their encoder's name and their recipe. If the user named
    /// one, no other fits.
    fn fitting(&self, fits: impl Fn(&str, &Recipe) -> bool) -> Vec<&(Modality, Recipe)> {
        let named = self.choices.modality.as_ref();
        let all = self.modalities.iter();
        all.filter(|(modality, recipe)| {
            fits(&modality.encoder, recipe) && named.is_none_or(|name| *name == modality.name)
        })
        .collect()
    }
}
