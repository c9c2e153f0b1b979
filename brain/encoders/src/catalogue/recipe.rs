//! How a modality's vectors are made from files, kept in the store so that later imports and
//! queries need no options. The engine moves it with a renamed modality, and removes it with a
//! dropped one.

use dormouse::{Modality, Snapshot, Transaction};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// What is needed to make more of a modality's vectors, beyond its width and its encoder's name.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipe {
    /// The names of the table's columns that make the vector, in lower case.
    pub columns: Vec<String>,
    /// What each is multiplied by. Empty if they are taken as they are.
    pub scales: Vec<f64>,
    /// The hub name or the folder of a pretrained encoder.
    pub model: Option<String>,
    /// Whether damage has taken all of the above. Vectors made without it would not match the
    /// stored ones, so files are refused for this modality, and only for this one.
    #[serde(skip)]
    pub is_lost: bool,
}

impl Recipe {
    pub(super) fn read(snapshot: &Snapshot, modality: &str) -> Result<Self> {
        let bytes = match snapshot.sound_state(&Modality::recipe_state(modality)) {
            Err(dormouse::Error::Damaged { .. }) => {
                return Ok(Self { is_lost: true, ..Self::default() });
            }
            read => read?,
        };
        let recipe = bytes.map(|bytes| serde_json::from_slice(&bytes)).transpose();
        let unreadable = |cause| Error::Modality(format!("the recipe of {modality:?}: {cause}"));
        Ok(recipe.map_err(unreadable)?.unwrap_or_default())
    }

    /// Stores it for a modality, unless it says nothing.
    pub fn write(&self, modality: &str, transaction: &mut Transaction) -> Result<()> {
        if *self != Self::default() {
            let state = Modality::recipe_state(modality);
            let unwritable =
                |cause| Error::Modality(format!("the recipe of {modality:?}: {cause}"));
            transaction.put_state_twice(&state, serde_json::to_vec(self).map_err(unwritable)?);
        }
        Ok(())
    }
}
