//! Finding a table's separator, its header if it has one, and its first row of data.
//!
//! All three are found from the *values*, which are the cells that are numbers or times.
//!
//! 1. The first rows are split at each separator in turn. The right one leaves the most text in
//!    values: `1,5;2,5` has two values of three bytes at its semicolon, but less at its commas.
//! 2. The data begins at the first row that has values where most rows have them.
//! 3. The header is the row above that which looks most like one.

use std::cmp::Reverse;
use std::path::Path;

use super::header::{self, HeadRow};
use super::locale::rough_number;
use super::role::{role_by_name, role_in_header};
use super::{Role, Rows, exported};
use crate::Result;
use crate::error::bail;
use crate::text::extension;

/// Spaces are tried only if none of these splits anything.
pub const SEPARATORS: [u8; 4] = *b",;\t|";
/// The layout is found from this many rows, not counting comments.
const HEAD_ROWS: usize = 64;
const COMMENTS_MAX: usize = 1024;
const HEAD_BYTES: u64 = 4 << 20;
/// A header that is found by its names alone is among this many rows.
const NAMED_HEAD_ROWS: usize = 32;
/// A TUM trajectory often has no header, and is then given this one.
const TUM_COLUMNS: [&str; 8] = ["timestamp", "tx", "ty", "tz", "qx", "qy", "qz", "qw"];

#[derive(Clone, Default)]
pub struct Layout {
    pub separator: u8,
    pub header: Option<Vec<String>>,
    pub width: usize,
    /// How many rows that are not empty come before the first of data.
    pub rows_above: usize,
    pub skip: Skip,
    /// Whether `export` wrote it.
    pub is_export: bool,
    /// Whether the file has no header, and was given that of a TUM trajectory.
    pub is_header_implied: bool,
    /// Whether the first column holds values. If so, a word such as `total` there cannot be data.
    pub starts_with_values: bool,
}

/// Which rows below the header are left out. A comment with fewer cells than the header always is.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Skip {
    Nothing,
    EmptyRows,
    /// Also comments, totals and repeats of the header.
    #[default]
    AllButData,
}

impl Layout {
    /// All the rows that are not empty, with nothing known of them but their separator.
    pub fn split_at(separator: u8) -> Self {
        Self { separator, skip: Skip::EmptyRows, ..Self::default() }
    }

    pub fn with_header(separator: u8, names: Vec<String>, rows_above: usize) -> Self {
        Self { separator, width: names.len(), header: Some(names), rows_above, ..Self::default() }
    }

    pub fn find(path: &Path) -> Result<Self> {
        if let Some(layout) = exported::layout(path) {
            return Ok(layout);
        }
        let mut heads = Head::read_all(path)?;
        if heads.iter().all(|head| head.width <= 1) {
            heads.push(Head::read(path, b' ')?);
        }
        let rank = |head: &Head| {
            let values = head.rows.iter().flat_map(HeadRow::values);
            (head.width > 1, values.map(str::len).sum::<usize>())
        };
        match heads.into_iter().rev().max_by_key(rank) {
            Some(head) if head.width > 0 => Ok(head.layout(extension(path) == "tum")),
            Some(head) if head.rows.len() > 1 => bail!("it has no numbers to make vectors of"),
            Some(head) if head.rows.len() == 1 => {
                bail!("it has no rows of numbers below its first")
            }
            _ => bail!("the file is empty"),
        }
    }

    /// For a table that may hold no values at all: the header is the first of the rows that have
    /// the most names. `None` if no row has any.
    pub fn find_by_names(path: &Path, is_name: fn(&str) -> bool) -> Result<Option<Self>> {
        let mut candidates = Vec::new();
        for Head { separator, rows, .. } in Head::read_all(path)? {
            for (at, row) in rows.into_iter().enumerate().take(NAMED_HEAD_ROWS) {
                let names = row.cells.iter().filter(|cell| is_name(cell)).count();
                if names > 0 && !row.is_commented_sentence() {
                    let rank = (names, Reverse(at), row.cells.len());
                    candidates.push((rank, Self::with_header(separator, row.cells, at + 1)));
                }
            }
        }
        Ok(candidates.into_iter().rev().max_by_key(|(rank, _)| *rank).map(|(_, layout)| layout))
    }

    /// Empty if it has no header.
    pub fn names(&self) -> &[String] {
        self.header.as_deref().unwrap_or_default()
    }

    /// Whether it names a time, a place and a quaternion, as the tools of TUM and EuRoC do.
    pub fn is_trajectory(&self) -> bool {
        let mut roles = [Role::Time, Role::X, Role::Y].into_iter().chain(Role::QUATERNION);
        roles.all(|role| self.name_for(role).is_some())
    }

    /// The first name in the header that suggests a role.
    pub fn name_for(&self, role: Role) -> Option<&str> {
        let names = self.names();
        names.iter().map(String::as_str).find(|name| role_in_header(name, names) == Some(role))
    }
}

/// The first rows that are not empty, split at one separator.
struct Head {
    separator: u8,
    rows: Vec<HeadRow>,
    /// The most common number of cells among the rows that have values.
    width: usize,
}

impl Head {
    fn read_all(path: &Path) -> Result<Vec<Self>> {
        SEPARATORS.into_iter().map(|separator| Self::read(path, separator)).collect()
    }

    fn read(path: &Path, separator: u8) -> Result<Self> {
        let mut file = Rows::open(path, &Layout::split_at(separator))?;
        let (mut rows, mut comments) = (Vec::new(), 0);
        while rows.len() < HEAD_ROWS + comments.min(COMMENTS_MAX)
            && file.start < HEAD_BYTES
            && file.advance()?
        {
            let row = HeadRow::new(file.cells().map(String::from).collect());
            comments += usize::from(header::is_comment(&row.cells[0]));
            rows.push(row);
        }
        let widths = || rows.iter().filter(|row| row.value_count() > 0).map(|row| row.cells.len());
        let width =
            widths().max_by_key(|width| (widths().filter(|other| other == width).count(), *width));
        Ok(Self { separator, width: width.unwrap_or(0), rows })
    }

    /// `is_tum` says that the file's name is that of a TUM trajectory.
    fn layout(&self, is_tum: bool) -> Layout {
        let Self { separator, width, ref rows } = *self;
        let value_columns = self.value_columns();
        let first = self.first_data_row(&value_columns);
        let data = || rows[first..].iter().filter(|row| row.value_count() > 0);
        let first_column_rises = data().filter_map(|row| rough_number(&row.cells[0])).is_sorted();
        let looks_like_tum = separator != b',' && first_column_rises && data().all(HeadRow::is_tum);

        let layout = if let Some((names, rows_above)) =
            header::find(&rows[..first], separator, width, first_column_rises)
        {
            Layout::with_header(separator, names.into(), rows_above)
        } else if width == TUM_COLUMNS.len() && (is_tum || looks_like_tum) {
            let names = TUM_COLUMNS.map(String::from).into();
            Layout { is_header_implied: true, ..Layout::with_header(separator, names, first) }
        } else {
            Layout { separator, width, rows_above: first, ..Layout::default() }
        };
        Layout { starts_with_values: value_columns.contains(&0), ..layout }
    }

    /// The positions of the columns in which at least half of the full rows have a value.
    fn value_columns(&self) -> Vec<usize> {
        let is_full = |row: &&HeadRow| row.cells.len() == self.width && row.value_count() > 0;
        let full: Vec<_> = self.rows.iter().filter(is_full).collect();
        let has_values =
            |at: &usize| 2 * full.iter().filter(|row| row.is_value[*at]).count() >= full.len();
        (0..self.width).filter(has_values).collect()
    }

    fn first_data_row(&self, value_columns: &[usize]) -> usize {
        let is_data = |row: &HeadRow| {
            // A header may name its beams or pixels by numbers, but it still names the time.
            let has_known_name = value_columns
                .iter()
                .filter_map(|at| row.cells.get(*at))
                .any(|cell| role_by_name(cell).is_some());
            let values =
                value_columns.iter().filter(|at| row.is_value.get(**at) == Some(&true)).count();
            let is_mostly_values = 2 * row.value_count() > row.filled();
            !has_known_name && (is_mostly_values || values > 0 && 2 * values >= value_columns.len())
        };
        let first = self.rows.iter().position(is_data).unwrap_or(0);
        let is_numbered_header = self.rows[first].counts_columns()
            && self.rows[first + 1..]
                .iter()
                .flat_map(HeadRow::values)
                .any(|cell| cell.contains(['.', ',']));
        first + usize::from(is_numbered_header)
    }
}
