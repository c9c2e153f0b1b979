//! The columns. Every row has a `kind`, and is null in the columns of other kinds.

use std::fmt::Write;
use std::sync::Arc;

use dormouse::Modality;
use parquet::basic::Encoding;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::{ColumnPath, SchemaDescriptor};

use crate::fields::{Column, ColumnType};
use crate::{Error, Result, names};

const TEXT: &str = "binary {} (STRING)";
const WHOLE: &str = "int64 {}";
const REAL: &str = "double {}";
const BOOLEAN: &str = "boolean {}";
const FLOAT: &str = "float {}";

/// So many columns at the start are all that the entries need.
pub(super) const NARROW: usize = 8;

/// A name that ends in `[]` is a list's.
const COLUMNS: [(&str, &str); 39] = [
    ("kind", TEXT),
    ("id", WHOLE),
    ("key", TEXT),
    ("score", REAL),
    ("pinned", BOOLEAN),
    ("dreamt", "int32 {}"),
    ("revision", WHOLE),
    ("checksum", WHOLE),
    ("push", WHOLE),
    ("base", WHOLE),
    ("faded", REAL),
    ("time", "int64 {} (TIMESTAMP(MICROS,true))"),
    ("time_nanos", "int32 {}"),
    ("x", REAL),
    ("y", REAL),
    ("z", REAL),
    ("episode", WHOLE),
    ("tags[]", TEXT),
    ("note", TEXT),
    ("source", TEXT),
    ("media_type", TEXT),
    ("payload", "binary {}"),
    ("reaction", FLOAT),
    ("night", WHOLE),
    ("dream_modalities[]", TEXT),
    ("dream_sources[]", WHOLE),
    ("number", WHOLE),
    ("observation[]", FLOAT),
    ("action", WHOLE),
    ("reward", FLOAT),
    ("ending", TEXT),
    ("qx", REAL),
    ("qy", REAL),
    ("qz", REAL),
    ("qw", REAL),
    ("frame", TEXT),
    ("fields", TEXT),
    ("step_stream", WHOLE),
    ("step_arrays", "binary {}"),
];

/// Whether the name is that of one of these columns, or could be mistaken for a modality's.
pub(crate) fn is_own_column(name: &str) -> bool {
    name.split('_').next() == Some("vector")
        || COLUMNS.iter().any(|(own, _)| own.trim_end_matches("[]") == name)
}

pub(super) fn vector_column(modality: &Modality) -> String {
    format!("vector_{}", names::identifier(&modality.name))
}

pub(super) fn schema(modalities: &[Modality], columns: &[Column]) -> Result<SchemaDescriptor> {
    let own = COLUMNS.into_iter().map(|(name, form)| (name.to_owned(), form));
    let vectors = modalities.iter().map(|modality| (vector_column(modality) + "[]", FLOAT));
    let typed = columns.iter().map(|Column { name, holds, .. }| match holds {
        ColumnType::Boolean => (name.clone(), BOOLEAN),
        ColumnType::Number => (name.clone(), REAL),
        ColumnType::Integer => (name.clone(), WHOLE),
        ColumnType::Text => (name.clone(), TEXT),
        ColumnType::List => (format!("{name}[]"), TEXT),
    });
    let mut fields = String::new();
    for (name, form) in own.chain(vectors).chain(typed) {
        let _ = match name.strip_suffix("[]") {
            None => write!(fields, "optional {};", form.replace("{}", &name)),
            Some(name) => write!(
                fields,
                "optional group {name} (LIST) {{ repeated group list {{ required {}; }} }}",
                form.replace("{}", "element")
            ),
        };
    }
    let message = parse_message_type(&format!("message dormouse {{ {fields} }}"));
    Ok(SchemaDescriptor::new(Arc::new(message.map_err(Error::damaged)?)))
}

/// Vectors and media do not compress, and they are most of a file, so nothing is compressed.
pub(super) fn properties(fields: &[Column]) -> WriterProperties {
    let mut all = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .set_write_batch_size(16 << 10);
    let path = |name: &str| ColumnPath::new(name.split('.').map(Into::into).collect());
    let repetitive = "kind score dreamt push base faded episode tags.list.element source \
        media_type night dream_modalities.list.element action ending frame step_stream";
    for name in repetitive.split(' ') {
        all = all.set_column_dictionary_enabled(path(name), true);
    }
    for column in fields.iter().filter(|column| column.holds == ColumnType::Text) {
        all = all.set_column_dictionary_enabled(path(&column.name), true);
    }
    for name in ["id", "revision", "time", "time_nanos", "number"] {
        all = all.set_column_encoding(path(name), Encoding::DELTA_BINARY_PACKED);
    }
    for name in ["kind", "id", "push", "time", "x", "y"] {
        all = all.set_column_statistics_enabled(path(name), EnabledStatistics::Chunk);
    }
    all.build()
}
