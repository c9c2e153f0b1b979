//! Parquet files that `export` wrote. Their columns are known, so nothing is guessed.
//!
//! As from an exported CSV file, the memories come back under new ids, and dreams do not.

use std::collections::HashMap;

use dormouse::{Memory, Orientation, Place, Time};
use parquet::file::metadata::ParquetMetaData;

use crate::error::{Context, bail, require};
use crate::sources::columnar::column::{Batch, Batches, TypedColumn, Values};
use crate::sources::columnar::rows::{Decoder, Rows};
use crate::sources::context::ReadContext;
use crate::sources::input::Input;
use crate::sources::source::Source;
use crate::{Error, Result};

const FIRST_COLUMNS: [&str; 7] = ["kind", "id", "key", "score", "pinned", "dreamt", "revision"];
/// The key in the footer of a file that `sync push` wrote.
const MANIFEST_KEY: &str = "dormouse.manifest";

pub fn is_export(columns: &[TypedColumn]) -> bool {
    columns.iter().take(FIRST_COLUMNS.len()).map(|column| &column.name).eq(FIRST_COLUMNS)
}

pub fn open(
    input: &Input,
    metadata: &ParquetMetaData,
    columns: Vec<TypedColumn>,
    rows: u64,
    context: &mut ReadContext<'_>,
) -> Result<Box<dyn Source>> {
    let mut pairs = metadata.file_metadata().key_value_metadata().into_iter().flatten();
    require!(
        pairs.all(|pair| pair.key != MANIFEST_KEY),
        "it is one push of a fleet, and holds only what had changed; `dormouse sync pull` reads it"
    );
    let mut vectors = Vec::new();
    for (at, column) in columns.iter().enumerate() {
        if let Some(name) = column.name.strip_prefix("vector_") {
            vectors.push(VectorColumn { at, modality: name.into(), encoder: None });
        }
    }
    if let Some(named) = &context.options.modality {
        if vectors.len() > 1 {
            vectors.retain(|vector| vector.modality == *named);
        }
        let Some(vector) = vectors.first_mut() else {
            bail!(BadOptions, "it has no vectors of modality {named:?}")
        };
        vector.modality = named.clone();
    }
    for vector in &mut vectors {
        vector.encoder = context.encoder_of_exported(&vector.modality);
    }
    let positions = columns.iter().map(|column| column.name.clone()).zip(0..).collect();
    let batches = Batches::new(&columns, rows)?;
    Ok(Box::new(Rows::new(input, batches, rows, Export { positions, vectors })))
}

struct VectorColumn {
    /// The position of its column.
    at: usize,
    modality: String,
    encoder: Option<String>,
}

struct Export {
    /// Of each column, by its name.
    positions: HashMap<String, usize>,
    vectors: Vec<VectorColumn>,
}

impl Decoder for Export {
    fn is_memory(&self, batch: &Batch, row: usize) -> bool {
        batch.columns[0].text(row) == "memory"
    }

    fn decode(&self, batch: &Batch, row: usize) -> Result<Memory> {
        let column = |name: &str| self.positions.get(name).map(|at| &batch.columns[*at]);
        let number = |name: &str| column(name)?.number(row);
        let text =
            |name: &str| Some(column(name)?.text(row).into_owned()).filter(|text| !text.is_empty());

        let mut memory = Memory::new();
        for VectorColumn { at, modality, encoder } in &self.vectors {
            if let Some(values) = batch.columns[*at].vector(row) {
                memory = memory.vector(modality, values);
                if let Some(encoder) = encoder {
                    memory = memory.encoder(encoder);
                }
            }
        }
        if let Some(time) = text("time") {
            // Most readers know no finer times than microseconds, so the rest has its own column.
            let rest = number("time_nanos").unwrap_or(0.0) as i64;
            memory.time = Some(Time(time.parse::<Time>()?.0.saturating_add(rest)));
        }
        if let (Some(x), Some(y)) = (number("x"), number("y")) {
            memory.place = Some(Place { x, y, z: number("z") });
        }
        if let [Some(x), Some(y), Some(z), Some(w)] = ["qx", "qy", "qz", "qw"].map(number) {
            memory.orientation = Some(Orientation::new([x, y, z, w])?);
        }
        if let (Some(media_type), Some(Values::Bytes(payloads))) =
            (text("media_type"), column("payload"))
        {
            memory = memory.payload(media_type, payloads[row].clone().unwrap_or_default());
        }
        if let Some(fields) = text("fields") {
            memory.fields = serde_json::from_str(&fields).context("column \"fields\"")?;
        }
        memory.tags = text("tags").map(|tags| serde_json::from_str(&tags)).transpose()?;
        // An episode is unsigned, and is stored with the same bits in a signed column.
        memory.episode = text("episode")
            .map(|text| text.parse().map(i64::cast_unsigned))
            .transpose()
            .map_err(Error::bad_input)?;
        memory.pinned = text("pinned").map(|pinned| pinned == "true");
        memory.score = number("score");
        [memory.key, memory.frame, memory.note, memory.source] =
            ["key", "frame", "note", "source"].map(text);
        Ok(memory)
    }
}
