//! A column: what its name and a sample of its cells show, and what it is read as.

use csv::StringRecord;
use dormouse::Kind;

use super::Role;
use super::cell::is_missing;
use super::field::{Field, declaration};
use super::locale::{is_number, is_time, rough_number};
use super::role::words;

/// Parsing dates is slow, so a column's content is judged by this many of its cells.
const TESTED_CELLS_MAX: usize = 64;

#[derive(Default)]
pub struct Column {
    /// Its position, counting from 0.
    pub at: usize,
    /// Its name in the header, or else its number.
    pub name: String,
    pub is_named: bool,
    pub words: Vec<String>,
    /// The role that its name suggests.
    pub suggested: Option<Role>,

    /// The sampled cells that have a value. A record holds them all in one buffer.
    pub sample: StringRecord,
    pub content: Content,
    /// Whether a sampled cell had no value.
    pub has_gaps: bool,

    /// `Ignore` until it is decided.
    pub role: Role,
    /// Whether the user or the header gave the role, so that it is no guess.
    pub is_stated: bool,
    /// The field that its cells go to. A column of tags may have one too.
    pub field: Option<Field>,
}

/// What most of a column's cells are.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Content {
    #[default]
    Nothing,
    Numbers,
    /// Dates, with or without a time of day.
    Times,
    TimesOfDay,
    Text,
}

impl Column {
    pub fn new(at: usize, header: &str) -> Self {
        let is_named = !header.is_empty();
        let name = if is_named { header.into() } else { (at + 1).to_string() };
        Self { at, name, is_named, words: words(header), ..Self::default() }
    }

    pub fn has_word(&self, any: &[&str]) -> bool {
        self.words.iter().any(|word| any.contains(&word.as_str()))
    }

    pub fn has_last_word(&self, any: &[&str]) -> bool {
        self.words.last().is_some_and(|word| any.contains(&word.as_str()))
    }

    /// The sample as numbers. They may be slightly wrong, since they ignore the table's locale.
    pub fn numbers(&self) -> impl Iterator<Item = f64> {
        self.sample.iter().filter_map(rough_number)
    }

    /// Whether its cells are taken as they are written.
    pub fn is_text(&self) -> bool {
        let declared = || declaration(&self.name).map(|(_, kind)| kind);
        let kind = || self.field.as_ref().map(|field| field.kind).or_else(declared);
        matches!(self.role, Role::Key | Role::Tags | Role::Note | Role::Source | Role::Frame)
            || self.role == Role::Field && matches!(kind(), Some(Kind::Text | Kind::Texts))
    }

    /// Whether [`Table::fill`](super::Table::fill) needs its cells.
    pub fn is_read(&self) -> bool {
        !matches!(self.role, Role::Vector | Role::Ignore)
    }

    /// Whether a cell has no value: it is empty, or it is a word such as `NaN` among numbers.
    pub fn is_gap(&self, cell: &str) -> bool {
        cell.is_empty() || is_missing(cell) && !self.is_text()
    }
}

impl Content {
    pub fn of(sample: &StringRecord) -> Self {
        let are_most = |test: fn(&str) -> bool| {
            let tested = || sample.iter().step_by(sample.len().div_ceil(TESTED_CELLS_MAX));
            2 * tested().filter(|cell| test(cell)).count() >= tested().count()
        };
        if sample.is_empty() {
            Self::Nothing
        } else if are_most(is_number) {
            Self::Numbers
        } else if are_most(is_time) {
            Self::Times
        } else if are_most(|cell| is_time(&format!("2000-01-01 {cell}"))) {
            Self::TimesOfDay
        } else {
            Self::Text
        }
    }
}
