//! Columns that become fields: their names, their kinds and their values.
//!
//! A header may declare the kind, as `code:text` does. Otherwise the column gets the narrowest kind
//! that all its cells have, so `1`, `2.5` are floats, and `1`, `007` are texts.

use std::collections::HashSet;

use dormouse::{Attribute, Fields, Kind, Value};

use super::Locale;
use super::cell::{is_missing, read_list, read_quoted_list, unguarded, yes_or_no};
use crate::Result;
use crate::error::Context;

/// The field that a column's cells go to.
#[derive(Clone)]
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

/// Finds the narrowest kind that all the cells of a column have.
#[derive(Clone, Copy, Default)]
pub struct KindSurvey(Option<Kind>);

impl KindSurvey {
    pub fn add(&mut self, cell: &str, locale: &Locale) {
        if self.0 == Some(Kind::Text) || is_missing(cell) {
            return;
        }
        self.0 = Some(match (self.0, guess(cell, locale).kind()) {
            (None, kind) => kind,
            (Some(so_far), kind) if so_far == kind => kind,
            (Some(Kind::Integer | Kind::Float), Kind::Integer | Kind::Float) => Kind::Float,
            _ => Kind::Text,
        });
    }

    /// `None` if no cell had a value.
    pub fn kind(self) -> Option<Kind> {
        self.0
    }
}

/// Gives each field of one table a name that is valid and unique.
#[derive(Default)]
pub struct FieldNames(HashSet<(String, Option<Kind>)>);

impl FieldNames {
    /// The field for a column. Its `number`, counting from 1, names it if the header cannot.
    pub fn field(&mut self, header: &str, number: usize, survey: KindSurvey) -> Field {
        let declared = declaration(header);
        let wanted = declared.map_or(header, |(name, _)| name).replace(char::is_control, " ");
        let stem = match Attribute::new(&wanted) {
            Attribute::Field(name) if Fields::check_name(&name).is_ok() => name,
            Attribute::Field(_) => format!("column_{number}"),
            _ => format!("{wanted}_value"),
        };
        // Declared columns of different kinds may share a name, as in an export.
        let declared = declared.map(|(_, kind)| kind);
        let is_taken = |name: &String| {
            let clashes = |kind: &Option<Kind>| kind.zip(declared).is_none_or(|(a, b)| a == b);
            let mut kinds = Kind::ALL.into_iter().map(Some).chain([None]).filter(clashes);
            kinds.any(|kind| self.0.contains(&(name.clone(), kind)))
        };
        let (mut name, mut copies) = (stem.clone(), 1);
        while is_taken(&name) {
            copies += 1;
            name = format!("{stem}_{copies}");
        }
        self.0.insert((name.clone(), declared));
        let kind = declared.or(survey.kind()).unwrap_or(Kind::Text);
        Field { name, kind, is_declared: declared.is_some() }
    }
}

impl Field {
    /// Such as `"count" (integer)`, or `"id" as "id_value" (integer)`.
    pub fn describe(&self, header: &str) -> String {
        let Self { name, kind, .. } = self;
        let wanted = declaration(header).map_or(header, |(name, _)| name);
        let renamed = if wanted == name { String::new() } else { format!("{wanted:?} as ") };
        format!("{renamed}{name:?} ({})", kind.name())
    }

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
