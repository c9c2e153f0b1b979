//! Finding the header of a `meta` table, which unlike other tables may hold no numbers at all.

use std::path::Path;

use crate::Result;
use crate::error::{Context, require};
use crate::sheet::{Role, SEPARATORS, Sheet, declaration};

/// The header is among this many first rows.
const TITLE_ROWS_MAX: usize = 32;

/// A column's name without quotes, or the `#` that NumPy's `savetxt` puts before a header.
pub fn trimmed(name: &str) -> &str {
    name.trim_matches(['#', ' ', '"'])
}

pub fn role_named(name: &str) -> Role {
    match trimmed(name) {
        "t" | "T" => Role::Time,
        name => match name.parse() {
            Ok(Role::Vector | Role::Clock | Role::Ignore) | Err(_) => Role::Field,
            Ok(role) => role,
        },
    }
}

/// How the header is told from a title and from the rows below it.
#[derive(Clone, Copy, PartialEq)]
pub enum HeaderRule {
    /// It has the most known names. If no row has any, the words decide.
    KnownNames,
    /// It is the first row with the most words.
    Words,
}

impl HeaderRule {
    /// Opens the table with the header as its current row.
    pub fn find(self, path: &Path) -> Result<Sheet> {
        let is_known = |name: &str| role_named(name) != Role::Field || declaration(name).is_some();
        if self == Self::KnownNames
            && let Some(sheet) = best_header(path, is_known)?
        {
            return Ok(sheet);
        }
        best_header(path, |name| trimmed(name).starts_with(char::is_alphabetic))?
            .context("it has no header; its first row must name the columns, as time,x,y,room does")
    }
}

/// Tries each separator, and returns the table at the row that has the most known names.
fn best_header(path: &Path, is_known: impl Fn(&str) -> bool) -> Result<Option<Sheet>> {
    require!(path.metadata()?.is_file(), "it is not an ordinary file");
    let mut best: Option<Candidate> = None;
    let mut first_error = None;
    for separator in SEPARATORS {
        let mut sheet = Sheet::split_at(path, separator)?;
        for row_number in 1..=TITLE_ROWS_MAX {
            match sheet.advance() {
                Ok(true) => {}
                Ok(false) => break,
                Err(error) => {
                    first_error.get_or_insert(error);
                    break;
                }
            }
            let known = sheet.cells().filter(|name| is_known(name)).count();
            let candidate = Candidate { separator, row_number, known, cells: sheet.row.len() };
            if known > 0
                && !is_prose_comment(&sheet)
                && best.is_none_or(|best| candidate.beats(best))
            {
                best = Some(candidate);
            }
        }
    }
    let Some(best) = best else { return first_error.map_or(Ok(None), Err) };
    let mut sheet = Sheet::split_at(path, best.separator)?;
    for _ in 0..best.row_number {
        sheet.advance()?;
    }
    Ok(Some(sheet))
}

/// A row that may be the header.
#[derive(Clone, Copy)]
struct Candidate {
    separator: u8,
    row_number: usize,
    /// How many of its cells are known names.
    known: usize,
    cells: usize,
}

impl Candidate {
    /// With as many known names, more cells win, but only for a row that is no further down.
    fn beats(self, other: Self) -> bool {
        self.known > other.known
            || self.known == other.known
                && self.cells > other.cells
                && self.row_number <= other.row_number
    }
}

/// Whether the row is a `#` and a sentence, which cannot be a header that is commented out.
fn is_prose_comment(sheet: &Sheet) -> bool {
    let words = |cell: &str| cell.trim_start_matches('#').split_whitespace().count();
    sheet.row.as_slice().starts_with('#') && sheet.cells().any(|cell| words(cell) > 2)
}
