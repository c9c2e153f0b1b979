//! What a column's name and a sample of its cells show.

use std::collections::HashSet;

use super::layout::Layout;
use super::sample::Sample;
use crate::sheet::{Spelling, is_missing};

pub struct Profile<'a> {
    /// Empty if it has none.
    pub name: &'a str,
    pub words: Vec<String>,
    /// Without the missing ones.
    pub cells: Vec<&'a str>,
    pub content: Content,
}

/// What most of a column's cells are.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Nothing,
    Numbers,
    Times,
    Clocks,
    Text,
}

/// The words of a name in lower case: `Pose.X (m)` gives `pose`, `x` and `m`.
pub fn words(name: &str) -> Vec<String> {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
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

    /// Roughly, since their spelling is not known yet.
    pub fn numbers(&self) -> impl Iterator<Item = f64> {
        self.cells.iter().filter_map(|cell| Spelling::roughly(cell))
    }

    pub fn different_cells(&self) -> usize {
        self.cells.iter().collect::<HashSet<_>>().len()
    }
}

impl Content {
    fn of(cells: &[&str]) -> Self {
        let are_most = |test: fn(&str) -> bool| {
            let some = cells.iter().step_by(cells.len().div_ceil(64));
            2 * some.clone().filter(|cell| test(cell)).count() >= some.count()
        };
        match () {
            () if cells.is_empty() => Self::Nothing,
            () if are_most(Spelling::is_number) => Self::Numbers,
            () if are_most(Spelling::is_time) => Self::Times,
            () if are_most(|cell| Spelling::is_time(&format!("2000-01-01 {cell}"))) => Self::Clocks,
            () => Self::Text,
        }
    }
}
