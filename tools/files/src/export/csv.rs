//! A table with one row for each memory.
//!
//! Eleven columns are always there. The episode, the orientation and the frame follow if any row
//! has them, then a column such as `room:text` for each field and kind, and last the vectors.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Write;

use dormouse::{Details, Filter, Kind, MemoryId, Modality, Snapshot, Value};

use super::pipeline::write_in_order;
use super::select::{ids, modalities_in_use};
use crate::Result;
use crate::progress::Progress;
use crate::table::cell::{guarded, write_list};
use crate::table::exported;

/// Writes the memories that pass the filter, with a column for each value of their vectors. If a
/// modality is named, only its memories and its vectors are written. Returns the number of rows.
pub fn csv(
    snapshot: &Snapshot,
    filter: &Filter,
    modality: Option<&str>,
    file: &mut impl Write,
    progress: Progress,
) -> Result<usize> {
    let (filter, modalities) = match modality {
        Some(name) => (&filter.clone().modality(name), vec![snapshot.modality(name)?]),
        None => (filter, modalities_in_use(snapshot, filter)?),
    };
    let mut columns = Columns { modalities, ..Columns::default() };
    for memory in snapshot.list(filter)? {
        columns.has_episode |= memory.episode.is_some();
        columns.has_orientation |= memory.orientation.is_some();
        columns.has_frame |= memory.frame.is_some();
        columns.fields.extend(memory.fields.kinds());
    }
    writeln!(file, "{}", columns.header().join(","))?;
    let ids = ids(snapshot, filter)?;
    write_in_order(
        &ids,
        progress,
        |id| columns.row(snapshot, *id),
        |_, row| Ok(file.write_all(row)?),
    )?;
    Ok(ids.len())
}

/// The columns that depend on the memories.
#[derive(Default)]
struct Columns<'a> {
    has_episode: bool,
    has_orientation: bool,
    has_frame: bool,
    fields: BTreeSet<(&'a str, Kind)>,
    modalities: Vec<&'a Modality>,
}

impl Columns<'_> {
    fn header(&self) -> Vec<String> {
        let mut names = exported::COLUMNS.to_vec();
        names.extend(self.has_episode.then_some("episode"));
        if self.has_orientation {
            names.extend(["qx", "qy", "qz", "qw"]);
        }
        names.extend(self.has_frame.then_some("frame"));
        let fields = self.fields.iter().map(|(name, kind)| format!("{name}:{}", kind.name()));
        let values = self.modalities.iter().flat_map(|Modality { name, width, .. }| {
            (0..*width).map(move |at| format!("{name}_{at}"))
        });
        let cell = |name: String| {
            let is_plain =
                name.chars().all(|letter| letter.is_alphanumeric() || "_:.".contains(letter));
            if is_plain { name } else { quoted(&name) }
        };
        names.into_iter().map(String::from).chain(fields).chain(values).map(cell).collect()
    }

    fn row(&self, snapshot: &Snapshot, id: MemoryId) -> Result<Vec<u8>> {
        // A table holds neither dreams nor payloads.
        let Details {
            id,
            key,
            time,
            place,
            orientation,
            frame,
            fields,
            episode,
            tags,
            note,
            source,
            score,
            pinned,
            modalities: _,
            dream: _,
            media_type: _,
        } = snapshot.details(id)?;
        let mut row = RowWriter(Vec::with_capacity(4096));
        write!(row.0, "{id}")?;
        row.text(key)?;
        row.plain(Some(time))?;
        row.plain(place.map(|place| place.x))?;
        row.plain(place.map(|place| place.y))?;
        row.plain(place.and_then(|place| place.z))?;
        row.text((!tags.is_empty()).then(|| write_list(&tags)))?;
        row.plain(Some(score))?;
        row.plain(Some(pinned))?;
        row.text(note)?;
        row.text(source)?;
        if self.has_episode {
            row.plain(episode)?;
        }
        if self.has_orientation {
            for at in 0..4 {
                row.plain(orientation.map(|orientation| orientation.quaternion()[at]))?;
            }
        }
        if self.has_frame {
            row.text(frame)?;
        }
        for (name, kind) in &self.fields {
            match fields.get(name).filter(|value| value.kind() == *kind) {
                Some(Value::Text(text)) => row.text(Some(text))?,
                Some(list @ Value::Texts(_)) => row.text(Some(serde_json::to_string(list)?))?,
                value => row.plain(value.map(serde_json::to_string).transpose()?)?,
            }
        }
        let RowWriter(mut row) = row;
        for modality in &self.modalities {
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
}

/// A row, to which each method adds a comma and a cell.
struct RowWriter(Vec<u8>);

impl RowWriter {
    fn plain(&mut self, value: Option<impl Display>) -> Result<()> {
        self.0.push(b',');
        if let Some(value) = value {
            write!(self.0, "{value}")?;
        }
        Ok(())
    }

    fn text(&mut self, text: Option<impl AsRef<str>>) -> Result<()> {
        self.plain(text.map(|text| quoted(text.as_ref())))
    }
}

/// Always in quotes, so that a spreadsheet that splits at semicolons finds no formula in it.
fn quoted(text: &str) -> String {
    format!("\"{}\"", guarded(text).replace('"', "\"\""))
}
