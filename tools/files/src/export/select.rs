//! Which memories and modalities an export holds.

use dormouse::{Filter, MemoryId, Modality, Snapshot};

use crate::Result;

/// The memories that pass a filter, by rising id.
pub fn ids(snapshot: &Snapshot, filter: &Filter) -> Result<Vec<MemoryId>> {
    Ok(snapshot.ids(&filter.clone().into())?)
}

/// The modalities of the memories that pass a filter, or the store's only one.
pub fn modalities_in_use<'a>(snapshot: &'a Snapshot, filter: &Filter) -> Result<Vec<&'a Modality>> {
    let all = snapshot.modalities();
    let mut used = Vec::new();
    for modality in all {
        if all.len() == 1 || snapshot.count(&filter.clone().modality(&modality.name))? > 0 {
            used.push(modality);
        }
    }
    Ok(used)
}
