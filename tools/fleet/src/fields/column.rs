//! The typed column of a field, and the names that it may have.

use dormouse::{Memory, Value};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::fixed_columns;

/// The most columns for fields, in a file or a database. PostgreSQL allows a table 1,600 columns in
/// all.
pub(crate) const COLUMNS_MAX: usize = 1000;
/// PostgreSQL cuts a longer name short.
const NAME_BYTES_MAX: usize = 63;
/// Beside the table's own columns: what the readers add to it, and PostgreSQL's system columns.
const RESERVED: &[&str] =
    &["robot", "last_base", "all_faded", "tableoid", "xmin", "xmax", "cmin", "cmax", "ctid"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ColumnType {
    Boolean,
    /// Floats, and integers as the nearest float.
    Number,
    Integer,
    Text,
    List,
}

impl ColumnType {
    #[cfg(feature = "postgres")]
    pub const ALL: [Self; 5] = [Self::Boolean, Self::Number, Self::Integer, Self::Text, Self::List];

    pub fn name(self) -> &'static str {
        match self {
            Self::Boolean => "boolean",
            Self::Number => "number",
            Self::Integer => "integer",
            Self::Text => "text",
            Self::List => "list",
        }
    }
}

/// It holds those values of one field that are of its type, and is null for any others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Column {
    /// Only lower-case letters, digits and `_`, so no field's name can be taken for code.
    pub name: String,
    pub field: String,
    #[serde(rename = "type")]
    pub holds: ColumnType,
}

impl Column {
    /// The columns that a field may have for a type, the best first. For the texts of `Room` they
    /// are called `room`, `room_text`, and `room_` with a hash.
    pub(super) fn candidates(field: &str, holds: ColumnType) -> [Self; 3] {
        let stem = stem(field);
        let hash = xxh3_64(format!("{} {field}", holds.name()).as_bytes());
        [String::new(), format!("_{}", holds.name()), format!("_{hash:016x}")].map(|suffix| {
            let mut start = stem.clone();
            while start.len() + suffix.len() > NAME_BYTES_MAX {
                start.pop();
            }
            Self { name: start + &suffix, field: field.into(), holds }
        })
    }

    pub fn boolean(&self, memory: &Memory) -> Option<bool> {
        if let Value::Boolean(value) = memory.fields.get(&self.field)? {
            Some(*value)
        } else {
            None
        }
    }

    pub fn number(&self, memory: &Memory) -> Option<f64> {
        memory.fields.get(&self.field)?.as_f64()
    }

    pub fn integer(&self, memory: &Memory) -> Option<i64> {
        if let Value::Integer(value) = memory.fields.get(&self.field)? {
            Some(*value)
        } else {
            None
        }
    }

    pub fn text<'a>(&self, memory: &'a Memory) -> Option<&'a str> {
        if let Value::Text(text) = memory.fields.get(&self.field)? { Some(text) } else { None }
    }

    pub fn list<'a>(&self, memory: &'a Memory) -> Option<&'a [String]> {
        if let Value::Texts(texts) = memory.fields.get(&self.field)? { Some(texts) } else { None }
    }
}

/// Adds the `wanted` column if its name is free. Returns the column that then has the name, or
/// `None` if there is no room.
pub(crate) fn claim_among(columns: &mut Vec<Column>, wanted: &Column) -> Option<Column> {
    if let Some(owner) = columns.iter().find(|column| column.name == wanted.name) {
        return Some(owner.clone());
    }
    if columns.len() >= COLUMNS_MAX {
        return None;
    }
    columns.push(wanted.clone());
    Some(wanted.clone())
}

/// DuckDB and Spark ignore letter case in names, so all are in lower case.
pub(super) fn stem(field: &str) -> String {
    let fold = |letter: char| if letter.is_alphanumeric() { letter } else { '_' };
    let stem: String = field.to_lowercase().chars().map(fold).collect();
    let is_free = stem.starts_with(char::is_alphabetic)
        && !RESERVED.contains(&stem.as_str())
        && !fixed_columns::is_reserved(&stem);
    if is_free { stem } else { format!("field_{stem}") }
}
