//! What a search cannot find.

use dormouse::{Filter, Result, Snapshot};
use dormouse_encoders::Input;

/// How many memories have a picture's vector in another modality, but none in this one.
///
/// # Errors
/// If the store has no such modality.
pub fn unsearched_pictures(snapshot: &Snapshot, modality: &str) -> Result<usize> {
    let mut most = 0;
    for other in snapshot.modalities() {
        if other.name != modality && Input::Pictures.is_read_by(&other.encoder) {
            let pictures = Filter::new().modality(&other.name);
            let searched = snapshot.count(&pictures.clone().modality(modality))?;
            most = most.max(snapshot.count(&pictures)? - searched);
        }
    }
    Ok(most)
}
