//! One modality's vectors as a NumPy array.

use std::io::Write;

use dormouse::{Filter, MemoryId, Snapshot};

use super::pipeline::write_in_order;
use super::select::{ids, modalities_in_use};
use crate::Result;
use crate::error::bail;
use crate::npy::header_for;
use crate::progress::Progress;

/// A core reads about this many values at a time.
const BATCH_VALUES: usize = 64 << 10;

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
    let width = snapshot.modality(name)?.width;
    file.write_all(&header_for(ids.len(), width))?;
    let batches: Vec<_> = ids.chunks(BATCH_VALUES.div_ceil(width)).collect();
    let rows = |batch: &&[MemoryId]| -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(batch.len() * width * size_of::<f32>());
        for vector in snapshot.vectors(batch, name)? {
            // The engine runs only on little-endian machines.
            bytes.extend_from_slice(bytemuck::cast_slice(&vector?.unwrap_or_default()));
        }
        Ok(bytes)
    };
    write_in_order(&batches, progress, rows, |_, bytes| Ok(file.write_all(bytes)?))?;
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
                "a .npy file holds one modality; choose among {used:?} with the option `modality`"
            )
        }
    }
}
