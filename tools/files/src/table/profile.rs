//! What a column's name and a sample of its cells show.

use super::layout::Layout;
use super::names::words;
use super::sample::Sample;
use crate::sheet::{Locale, is_missing};

/// Parsing dates is slow, so a column's content is judged by this many of its cells.
const TESTED_CELLS_MAX: usize = 64;

pub struct Profile<'a> {
    /// Empty if it has none.
    pub name: &'a str,
    pub words: Vec<String>,
    /// The sampled cells that have a value.
    pub cells: Vec<&'a str>,
    pub content: Content,
}

/// What most of a column's cells are.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Nothing,
    Numbers,
    /// Dates, with or without a time of day.
    Times,
    /// Times of day.
    Clocks,
    Text,
}

impl<'a> Profile<'a> {
    pub fn new(layout: &'a Layout, sample: &'a Sample, at: usize) -> Self {
        let name = layout.header.as_ref().map_or("", |header| &header[at]);
        let cells: Vec<_> = sample.column(at).filter(|cell| !is_missing(cell)).collect();
        Self { name, words: words(name), content: Content::of(&cells), cells }
    }

    pub fn has_word(&self, any: &[&str]) -> bool {
        self.words.iter().any(|word| any.contains(&word.as_str()))
    }

    pub fn has_last_word(&self, any: &[&str]) -> bool {
        self.words.last().is_some_and(|word| any.contains(&word.as_str()))
    }

    /// The cells as numbers. They may be slightly wrong, since the locale is not known yet.
    pub fn numbers(&self) -> impl Iterator<Item = f64> {
        self.cells.iter().filter_map(|cell| Locale::rough_number(cell))
    }
}

impl Content {
    fn of(cells: &[&str]) -> Self {
        let are_most = |test: fn(&str) -> bool| {
            let some = cells.iter().step_by(cells.len().div_ceil(TESTED_CELLS_MAX));
            2 * some.clone().filter(|cell| test(cell)).count() >= some.count()
        };
        if cells.is_empty() {
            Self::Nothing
        } else if are_most(Locale::is_number) {
            Self::Numbers
        } else if are_most(Locale::is_time) {
            Self::Times
        } else if are_most(|cell| Locale::is_time(&format!("2000-01-01 {cell}"))) {
            Self::Clocks
        } else {
            Self::Text
        }
    }
}
