//! Columns that become fields: their names, their kinds and their values.
//!
//! A header may declare the kind, as `code:text` does. Otherwise the column gets the narrowest kind
//! that all its cells have, so `1`, `2.5` are floats, and `1`, `007` are texts.

use std::collections::HashMap;

use dormouse::{Attribute, Fields, Kind, Value, limits};

use super::cell::{is_missing, read_list, read_quoted_list, unguarded, yes_or_no};
use super::{Column, Locale};
use crate::Result;
use crate::error::Context;

/// The field that a column's cells go to.
pub struct Field {
    pub name: String,
    pub kind: Kind,
    /// Whether the header gives the kind. If not, the kind was guessed from a sample, so a cell of
    /// another kind is no error and keeps its own.
    is_declared: bool,
}

/// The name and the kind in a header such as `count:integer`.
pub fn declaration(header: &str) -> Option<(&str, Kind)> {
    let (name, word) = unguarded(header).rsplit_once(':')?;
    let kind = Kind::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(word));
    Some((name, kind?))
}

/// The narrowest kind that fits both a cell and the cells before it, which have the kind `so_far`.
pub fn widened(so_far: Option<Kind>, cell: &str, locale: &Locale) -> Option<Kind> {
    if so_far == Some(Kind::Text) || is_missing(cell) {
        return so_far;
    }
    Some(match (so_far, guess(cell, locale).kind()) {
        (None, kind) => kind,
        (Some(so_far), kind) if so_far == kind => kind,
        (Some(Kind::Integer | Kind::Float), Kind::Integer | Kind::Float) => Kind::Float,
        _ => Kind::Text,
    })
}

/// Such as `fields: "count" (integer), "id" as "id_value" (integer)`. `None` if there are none.
pub fn describe(columns: &[Column]) -> Option<String> {
    let describe_one = |column: &Column| {
        let Field { name, kind, .. } = column.field.as_ref()?;
        let wanted = declaration(&column.name).map_or(&*column.name, |(name, _)| name);
        let renamed = if wanted == name { String::new() } else { format!("{wanted:?} as ") };
        Some(format!("{renamed}{name:?} ({})", kind.name()))
    };
    let fields: Vec<_> = columns.iter().filter_map(describe_one).collect();
    (!fields.is_empty()).then(|| format!("fields: {}", fields.join(", ")))
}

/// Gives each field of one table a name that is valid and unique.
#[derive(Default)]
pub struct FieldNames {
    /// For each name, the declared kind of each column that has it.
    taken: HashMap<String, Vec<Option<Kind>>>,
    count: usize,
}

impl FieldNames {
    pub fn is_full(&self) -> bool {
        self.count >= limits::FIELDS_MAX
    }

    /// The field for a column whose cells have the kind `found`.
    pub fn add(&mut self, column: &Column, found: Option<Kind>) -> Field {
        let (wanted, declared) = declaration(&column.name).unzip();
        let wanted = wanted.unwrap_or(&column.name).replace(char::is_control, " ");
        let stem = match Attribute::new(&wanted) {
            Attribute::Field(name) if column.is_named && Fields::check_name(&name).is_ok() => name,
            Attribute::Field(_) => format!("column_{}", column.at + 1),
            _ => format!("{wanted}_value"),
        };
        // Declared columns of different kinds may share a name, as in an export.
        let clashes = |other: &Option<Kind>| other.zip(declared).is_none_or(|(a, b)| a == b);
        let (mut name, mut copies) = (stem.clone(), 1);
        while self.taken.get(&name).is_some_and(|others| others.iter().any(clashes)) {
            copies += 1;
            name = format!("{stem}_{copies}");
        }
        self.taken.entry(name.clone()).or_default().push(declared);
        self.count += 1;
        Field {
            name,
            kind: declared.or(found).unwrap_or(Kind::Text),
            is_declared: declared.is_some(),
        }
    }
}

impl Field {
    /// `None` if the cell stands for no value. In a column of texts, `NA` and `none` are texts too.
    pub fn read(&self, cell: &str, locale: &Locale) -> Result<Option<Value>> {
        if cell.is_empty() || self.kind != Kind::Text && is_missing(cell) {
            return Ok(None);
        }
        Ok(Some(match self.kind {
            Kind::Text => unguarded(cell).into(),
            kind if !self.is_declared => match guess(cell, locale) {
                Value::Integer(number) if kind == Kind::Float => Value::Float(number as f64),
                value => value,
            },
            Kind::Texts => read_list(unguarded(cell)).into(),
            Kind::Boolean => yes_or_no(cell)?.into(),
            Kind::Integer => {
                locale.integer(cell).with_context(|| format!("{cell:?} is not an integer"))?.into()
            }
            Kind::Float => locale.number(cell)?.into(),
        }))
    }
}

/// The value that a cell looks like.
fn guess(cell: &str, locale: &Locale) -> Value {
    if cell.eq_ignore_ascii_case("true") || cell.eq_ignore_ascii_case("false") {
        return cell.eq_ignore_ascii_case("true").into();
    }
    if !is_code(cell) {
        // An integer is written without a decimal mark, so `1.0` is a float.
        if let Some(number) =
            locale.plain_number(cell).ok().and_then(|plain| plain.parse::<i64>().ok())
        {
            return number.into();
        }
        if let Some(number) = locale.number(cell).ok().filter(|number| number.is_finite()) {
            return number.into();
        }
    }
    read_quoted_list(cell).map_or_else(|| unguarded(cell).into(), Value::Texts)
}

/// Whether it would lose digits or marks as a number: `007`, `10.100.200.123` or a long serial.
pub fn is_code(cell: &str) -> bool {
    let is_digits = !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit());
    matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..])
        || cell.matches('.').count() > 2
        || is_digits && cell.parse::<i64>().is_err()
}
