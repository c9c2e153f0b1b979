//! Choosing the columns for the fields of the memories that are sent.
//!
//! Readers take all of a fleet's files as one table, so a column's name must mean one field and one
//! type for good. The first push that wants a name claims it at the destination. Say that the rover
//! has claimed `room` for texts, and the scout then sends `room` as a number. The scout finds the
//! name taken, and claims `room_number`.
//!
//! Many programs write the float 1.0 as 1, and `confidence > 0.9` must find those memories too. So
//! integers go into a column of numbers, unless a float cannot hold one of them exactly.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use dormouse::{Kind, Value};

use super::column::{COLUMNS_MAX, Column, ColumnType, stem};
use crate::Result;

/// A float holds every integer up to this size exactly.
const EXACT_INTEGER_MAX: u64 = 1 << f64::MANTISSA_DIGITS;

/// How the memories that are sent use each field, by kind of value.
#[derive(Default)]
pub(crate) struct FieldUsage<'a>(BTreeMap<(&'a str, Kind), Usage>);

#[derive(Default)]
struct Usage {
    count: usize,
    wants_integers: bool,
}

impl<'a> FieldUsage<'a> {
    pub fn add(&mut self, field: &'a str, value: &Value) {
        let usage = self.0.entry((field, value.kind())).or_default();
        usage.count += 1;
        if let Value::Integer(number) = value {
            usage.wants_integers |= number.unsigned_abs() > EXACT_INTEGER_MAX;
        }
    }

    #[cfg(feature = "postgres")]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Gives a column of integers to each field that has no floats. That suits an export, since no
    /// later push can bring floats.
    pub fn keeping_integers(mut self) -> Self {
        let has_floats: BTreeSet<_> = self
            .0
            .keys()
            .filter(|(_, kind)| *kind == Kind::Float)
            .map(|(field, _)| *field)
            .collect();
        for ((field, kind), usage) in &mut self.0 {
            usage.wants_integers |= *kind == Kind::Integer && !has_floats.contains(field);
        }
        self
    }

    /// `claim` asks the destination for a column. It returns the column that has the name, which
    /// may be another one, or `None` if there is no room.
    pub fn choose(
        &self,
        mut claim: impl FnMut(&Column) -> Result<Option<Column>>,
    ) -> Result<Vec<Column>> {
        // A name goes first to the field that is spelt so, and then to its most common kind.
        let mut usages: Vec<_> = self.0.iter().collect();
        usages.sort_by_cached_key(|((field, _), usage)| {
            (stem(field) != *field, Reverse(usage.count))
        });
        let mut chosen = Vec::new();
        for (&(field, kind), usage) in usages {
            let holds = if usage.wants_integers { ColumnType::Integer } else { types_for(kind)[0] };
            for wanted in Column::candidates(field, holds) {
                if chosen.len() == COLUMNS_MAX {
                    break;
                }
                let Some(owner) = claim(&wanted)? else { break };
                if owner.field != field || !types_for(kind).contains(&owner.holds) {
                    continue;
                }
                let column = Column { holds: owner.holds, ..wanted };
                if !chosen.contains(&column) {
                    chosen.push(column);
                }
                // Integers that a column of numbers would round get an exact one as well.
                if owner.holds == holds || !usage.wants_integers {
                    break;
                }
            }
        }
        chosen.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(chosen)
    }

    /// Warns of the fields that have values which none of these columns holds.
    pub fn warn_of_missing(&self, columns: &[Column]) {
        let types: BTreeSet<_> =
            columns.iter().map(|column| (column.field.as_str(), column.holds)).collect();
        let has_column =
            |field, kind| types_for(kind).iter().any(|holds| types.contains(&(field, *holds)));
        let missing = self.0.keys().filter(|(field, kind)| !has_column(*field, *kind));
        let missing: BTreeSet<_> = missing.map(|(field, _)| field).collect();
        if let Some(first) = missing.first() {
            log::warn!(
                "there is room for {COLUMNS_MAX} columns of fields, so {} of the fields, such as \
                 {first:?}, can be queried only in the JSON column `fields`",
                missing.len()
            );
        }
    }
}

/// The types of column that take values of a kind, the usual one first.
fn types_for(kind: Kind) -> &'static [ColumnType] {
    match kind {
        Kind::Boolean => &[ColumnType::Boolean],
        Kind::Integer => &[ColumnType::Number, ColumnType::Integer],
        Kind::Float => &[ColumnType::Number],
        Kind::Text => &[ColumnType::Text],
        Kind::Texts => &[ColumnType::List],
    }
}
