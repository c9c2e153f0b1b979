//! The Parquet columns that every push has. Those of modalities and fields follow them.
//!
//! Every row has a `kind`, and is null in the columns of other kinds.

// Types as in Parquet's schema language, where `{}` stands for the column's name.
pub(crate) const TEXT: &str = "binary {} (STRING)";
pub(crate) const INT64: &str = "int64 {}";
pub(crate) const DOUBLE: &str = "double {}";
pub(crate) const BOOLEAN: &str = "boolean {}";
pub(crate) const FLOAT: &str = "float {}";

/// The first columns hold all of a [`MemoryEntry`](crate::row::MemoryEntry), so the entries can be
/// read without the vectors and the payloads.
pub(crate) const ENTRY_COLUMNS: usize = 8;

/// Each column's name and type, in the order of a file. A name that ends in `[]` is that of a list.
pub(crate) const COLUMNS: [(&str, &str); 39] = [
    ("kind", TEXT),
    ("id", INT64),
    ("key", TEXT),
    ("score", DOUBLE),
    ("pinned", BOOLEAN),
    ("dreamt", "int32 {}"),
    ("revision", INT64),
    ("checksum", INT64),
    ("push", INT64),
    ("base", INT64),
    ("faded", DOUBLE),
    ("time", "int64 {} (TIMESTAMP(MICROS,true))"),
    ("time_nanos", "int32 {}"),
    ("x", DOUBLE),
    ("y", DOUBLE),
    ("z", DOUBLE),
    ("episode", INT64),
    ("tags[]", TEXT),
    ("note", TEXT),
    ("source", TEXT),
    ("media_type", TEXT),
    ("payload", "binary {}"),
    ("reaction", FLOAT),
    ("night", INT64),
    ("dream_modalities[]", TEXT),
    ("dream_sources[]", INT64),
    ("number", INT64),
    ("observation[]", FLOAT),
    ("action", INT64),
    ("reward", FLOAT),
    ("ending", TEXT),
    ("qx", DOUBLE),
    ("qy", DOUBLE),
    ("qz", DOUBLE),
    ("qw", DOUBLE),
    ("frame", TEXT),
    ("fields", TEXT),
    ("step_stream", INT64),
    ("step_arrays", "binary {}"),
];

/// Whether the name is that of one of these columns, or could be mistaken for a modality's.
pub(crate) fn is_reserved(name: &str) -> bool {
    name.split('_').next() == Some("vector")
        || COLUMNS.iter().any(|(own, _)| own.trim_end_matches("[]") == name)
}
