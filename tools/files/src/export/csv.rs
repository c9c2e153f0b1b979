//! A table with one row for each memory.

use std::io::Write;

use anyhow::Result;
use dormouse::{Dreams, MemoryId, Modality, Snapshot};

use super::{ids, in_order, in_use, members};
use crate::Progress;
use crate::sheet::guarded;

const COLUMNS: [&str; 11] =
    ["id", "key", "time", "x", "y", "z", "tags", "score", "pinned", "note", "source"];

/// Writes the memories, without dreams, and a column for each value of their vectors: of one
/// modality and its memories if it is named, or else of all in use. Returns the number of rows.
pub fn csv(
    snapshot: &Snapshot,
    modality: Option<&str>,
    file: &mut impl Write,
    progress: Progress,
) -> Result<usize> {
    let (ids, modalities) = match modality {
        Some(name) => (members(snapshot, name)?, vec![snapshot.modality(name)?]),
        None => (ids(snapshot, Dreams::Without)?, in_use(snapshot)?),
    };
    let values = modalities.iter().flat_map(|Modality { name, width, .. }| {
        (0..*width).map(move |at| guarded(&format!("{name}_{at}")))
    });
    let mut header = csv::Writer::from_writer(&mut *file);
    header.write_record(COLUMNS.map(String::from).into_iter().chain(values))?;
    header.flush()?;
    drop(header);
    let row = |id: &MemoryId| row(snapshot, *id, &modalities);
    in_order(&ids, progress, row, |_, row| Ok(file.write_all(row)?))?;
    Ok(ids.len())
}

fn row(snapshot: &Snapshot, id: MemoryId, modalities: &[&Modality]) -> Result<Vec<u8>> {
    let (memory, mut row) = (snapshot.details(id)?, Vec::with_capacity(4096));
    // Always in quotes, so that a spreadsheet that splits at semicolons finds no formula in it.
    let text = |text: Option<String>| match text.filter(|text| !text.is_empty()) {
        Some(text) => format!("\"{}\"", guarded(&text).replace('"', "\"\"")),
        None => String::new(),
    };
    let [key, tags, note, source] =
        [memory.key, Some(memory.tags.join(";")), memory.note, memory.source].map(text);
    let place = memory.place.map_or([None; 3], |place| [Some(place.x), Some(place.y), place.z]);
    let [x, y, z] = place.map(|value| value.map(|value| value.to_string()).unwrap_or_default());
    let (time, score, pinned) = (memory.time, memory.score, memory.pinned);
    write!(row, "{id},{key},{time},{x},{y},{z},{tags},{score},{pinned},{note},{source}")?;
    for modality in modalities {
        let Some(values) = snapshot.vector(id, &modality.name)? else {
            row.resize(row.len() + modality.width, b',');
            continue;
        };
        for value in values {
            row.push(b',');
            // The shortest digits that read back the same, much faster than `Display`.
            serde_json::to_writer(&mut row, &value)?;
        }
    }
    row.push(b'\n');
    Ok(row)
}
