//! One modality's vectors as a NumPy array.

use std::io::Write;

use dormouse::{Filter, Snapshot};

use super::select::{ids, modalities_in_use};
use crate::Result;
use crate::error::bail;
use crate::npy::header_for;
use crate::progress::Progress;

/// Writes the vectors of a modality, by default the only one in use, by rising id, of the memories
/// that pass the filter. Returns the number of rows.
pub fn npy(
    snapshot: &Snapshot,
    filter: &Filter,
    modality: Option<&str>,
    file: &mut impl Write,
    progress: Progress,
) -> Result<usize> {
    let name = modality.map_or_else(|| only_modality(snapshot, filter), Ok)?;
    let ids = ids(snapshot, &filter.clone().modality(name))?;
    file.write_all(&header_for(ids.len(), snapshot.modality(name)?.width))?;
    for (done, id) in ids.iter().enumerate() {
        if done % 1024 == 0 {
            progress("exporting", done as f32 / ids.len() as f32);
        }
        // The engine runs only on little-endian machines.
        file.write_all(bytemuck::cast_slice(&snapshot.vector(*id, name)?.unwrap_or_default()))?;
    }
    Ok(ids.len())
}

fn only_modality<'a>(snapshot: &'a Snapshot, filter: &Filter) -> Result<&'a str> {
    let used: Vec<_> =
        modalities_in_use(snapshot, filter)?.iter().map(|modality| &*modality.name).collect();
    match used[..] {
        [] => bail!("there are no vectors to export"),
        [name] => Ok(name),
        _ => {
            bail!(
                BadOptions,
                "a .npy file holds one modality; choose among {used:?} with --modality"
            )
        }
    }
}
