//! A file's schema, and how each column is encoded.

use std::fmt::Write;
use std::sync::Arc;

use dormouse::Modality;
use parquet::basic::Encoding;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::{ColumnPath, SchemaDescriptor};

use crate::fields::{Column, ColumnType};
use crate::fixed_columns::{BOOLEAN, COLUMNS, DOUBLE, FLOAT, INT64, TEXT};
use crate::{Error, Result, names};

/// The keys of the footer's metadata.
pub(super) const MANIFEST_KEY: &str = "dormouse.manifest";
pub(super) const CHECKSUMS_KEY: &str = "dormouse.checksums";

pub(super) fn vector_column(modality: &Modality) -> String {
    format!("vector_{}", names::identifier(&modality.name))
}

pub(super) fn schema(modalities: &[Modality], columns: &[Column]) -> Result<SchemaDescriptor> {
    let own = COLUMNS.into_iter().map(|(name, form)| (name.to_owned(), form));
    let vectors = modalities.iter().map(|modality| (vector_column(modality) + "[]", FLOAT));
    let typed = columns.iter().map(|Column { name, holds, .. }| match holds {
        ColumnType::Boolean => (name.clone(), BOOLEAN),
        ColumnType::Number => (name.clone(), DOUBLE),
        ColumnType::Integer => (name.clone(), INT64),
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
