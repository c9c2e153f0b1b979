//! The modalities that the brain's memories need, which a user can rename or drop.

use dormouse::{EMOTION, Metric, Modality, Snapshot, Store};

use crate::{Config, Error, Hormones, Result};

/// Adds the modalities that the store lacks. If the brain `has_lived` there, a modality that looks
/// renamed is an error, since a new one under the old name would hide the memories from the brain.
pub(super) fn define(store: &Store, config: &Config, has_lived: bool) -> Result<()> {
    let emotion = Modality::new(EMOTION, Hormones::WIDTH, Metric::L2);
    let senses = config.senses.iter().filter_map(|sense| sense.modality.clone());
    let needed: Vec<_> = senses.chain([emotion]).collect();
    let (snapshot, mut transaction) = (store.snapshot(), store.transaction());
    let mut missing = Vec::new();
    for modality in &needed {
        transaction.define(modality.clone());
        if !has_lived || snapshot.modality(&modality.name).is_ok() {
            continue;
        }
        let name = modality.name.clone();
        let is_renamed = |other: &&Modality| {
            (other.width, other.metric, &other.encoder)
                == (modality.width, modality.metric, &modality.encoder)
                && needed.iter().all(|own| own.name != other.name)
        };
        if let Some(other) = snapshot.modalities().iter().find(is_renamed) {
            return Err(Error::ModalityRenamed { name, found: other.name.clone() });
        }
        missing.push(name);
    }
    transaction.commit()?;
    for name in missing {
        log::warn!(
            "the brain needs the modality {name:?}, which was dropped or is new to this store; it \
             has been added, and earlier memories have no vector in it"
        );
    }
    Ok(())
}

/// Checks that none has gone since [`define`].
pub(super) fn check(snapshot: &Snapshot, config: &Config) -> Result<()> {
    let senses = config.senses.iter().filter(|sense| sense.modality.is_some());
    let mut names = senses.map(|sense| sense.name.as_str()).chain([EMOTION]);
    match names.find(|name| snapshot.modality(name).is_err()) {
        Some(name) => Err(Error::ModalityGone { name: name.into() }),
        None => Ok(()),
    }
}
