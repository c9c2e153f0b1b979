//! Finding a table's separator, its header if it has one, and its first row of data.
//!
//! All three are found from the *values*, which are the cells that are numbers or times.
//!
//! 1. The first rows are split at each separator in turn. The right one leaves the most text in
//!    values: `1,5;2,5` has two values of three bytes at its semicolon, but less at its commas.
//! 2. The data begins at the first row that has values where most rows have them.
//! 3. The header is the row above that which looks most like one. Titles have too few cells, rows of
//!    units have no known names, and a comment counts only if its words are names of columns.

use std::path::Path;

use super::comment::{is_comment, names_columns};
use super::names::role_by_name;
use crate::Result;
use crate::error::bail;
use crate::sheet::{Locale, SEPARATORS, Sheet, exported};
use crate::text::extension;

/// The layout is found from this many rows, not counting comments.
const HEAD_ROWS: usize = 64;
const COMMENTS_MAX: usize = 1024;
const HEAD_BYTES: u64 = 4 << 20;
/// A TUM trajectory often has no header, and is then given this one.
const TUM_COLUMNS: [&str; 8] = ["timestamp", "tx", "ty", "tz", "qx", "qy", "qz", "qw"];
/// How far a squared length may be from 1 in a quaternion that was written with few digits.
const UNIT_TOLERANCE: f64 = 0.02;

#[derive(Default)]
pub struct Layout {
    pub separator: u8,
    pub header: Option<Vec<String>>,
    pub width: usize,
    /// How many rows that are not empty come before the first of data.
    pub rows_above: usize,
    /// Whether `export` wrote it.
    pub is_export: bool,
    /// Whether the file has no header, and was given that of a TUM trajectory.
    pub is_header_implied: bool,
    /// Whether the first column holds values. If so, a word such as `total` there cannot be data.
    starts_with_values: bool,
}

/// The first rows that are not empty, split at one separator.
struct Head {
    separator: u8,
    rows: Vec<HeadRow>,
    /// The most common number of cells among the rows that have values.
    width: usize,
}

struct HeadRow {
    cells: Vec<String>,
    /// Which cells are numbers or times.
    is_value: Vec<bool>,
}

impl Layout {
    /// Columns of these names, with nothing above the first row.
    pub fn of(header: Vec<String>) -> Self {
        let (width, header) = (header.len(), Some(header));
        Self { separator: b',', width, header, starts_with_values: true, ..Self::default() }
    }

    pub fn find(path: &Path) -> Result<Self> {
        if let Some((separator, header)) = exported::header(path) {
            return Ok(Self { separator, rows_above: 1, is_export: true, ..Self::of(header) });
        }
        let heads = SEPARATORS.map(|separator| Head::read(path, separator));
        let mut heads = heads.into_iter().collect::<Result<Vec<_>>>()?;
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

    /// Opens the table, so that [`advance`](Self::advance) reads the first row of data.
    pub fn open(&self, path: &Path) -> Result<Sheet> {
        let mut sheet = Sheet::split_at(path, self.separator)?;
        for _ in 0..self.rows_above {
            sheet.advance_to_full()?;
        }
        Ok(sheet)
    }

    /// Reads the next row of data, if there is one.
    pub fn advance(&self, sheet: &mut Sheet) -> Result<bool> {
        while sheet.advance_to_full()? {
            if !self.is_skipped(sheet) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a row is a comment, a total, or the header again, as where logs were joined.
    fn is_skipped(&self, sheet: &Sheet) -> bool {
        let is_total = |cell: &str| {
            let is_word = |word| cell.trim_end_matches(':').eq_ignore_ascii_case(word);
            self.starts_with_values && ["total", "totals", "sum"].into_iter().any(is_word)
        };
        // A `#` in place of a number starts a comment, unless it is a spreadsheet's error such as
        // `#N/A`.
        let is_commented_out = |cell: &str| {
            let is_error =
                cell == "#N/A" || cell.ends_with(['!', '?']) && cell == cell.to_uppercase();
            self.starts_with_values && cell.starts_with('#') && !is_error
        };
        let header = self.header.iter().flatten().map(String::as_str);
        let first = sheet.cells().next().unwrap_or_default();
        is_comment(first) || is_commented_out(first) || is_total(first) || sheet.cells().eq(header)
    }
}

impl Head {
    fn read(path: &Path, separator: u8) -> Result<Self> {
        let (mut sheet, mut rows) = (Sheet::split_at(path, separator)?, Vec::new());
        let mut rows_left = HEAD_ROWS;
        while rows_left > 0
            && rows.len() < HEAD_ROWS + COMMENTS_MAX
            && sheet.row_start < HEAD_BYTES
            && sheet.advance_to_full()?
        {
            // The numbers in a comment say nothing about the table.
            let is_comment = sheet.cells().next().is_some_and(is_comment);
            rows_left -= usize::from(!is_comment);
            let is_value = |cell| !is_comment && (Locale::is_number(cell) || Locale::is_time(cell));
            let is_value = sheet.cells().map(is_value).collect();
            rows.push(HeadRow { cells: sheet.cells().map(String::from).collect(), is_value });
        }
        let widths = || rows.iter().filter(|row| row.value_count() > 0).map(|row| row.cells.len());
        let width =
            widths().max_by_key(|width| (widths().filter(|other| other == width).count(), *width));
        Ok(Self { separator, width: width.unwrap_or(0), rows })
    }

    /// `is_tum` says that the file's name is that of a TUM trajectory.
    fn layout(self, is_tum: bool) -> Layout {
        let value_columns = self.value_columns();
        let first = self.first_data_row(&value_columns);
        let data = || self.rows[first..].iter().filter(|row| row.value_count() > 0);
        let first_column_rises =
            data().filter_map(|row| Locale::rough_number(&row.cells[0])).is_sorted();
        let mut layout = Layout {
            separator: self.separator,
            width: self.width,
            rows_above: first,
            starts_with_values: value_columns.first() == Some(&0),
            ..Layout::default()
        };
        if let Some(at) = self.header_row(first, first_column_rises) {
            let names = self.rows[at].names(self.separator);
            // Any other row below the header is data, and is refused with its line if it is bad.
            let unit_rows =
                self.rows[at + 1..first].iter().take_while(|row| row.is_units()).count();
            layout.header = Some(names.into());
            layout.width = names.len();
            layout.rows_above = at + 1 + unit_rows;
        } else if self.width == TUM_COLUMNS.len() {
            let looks_like_tum =
                self.separator != b',' && first_column_rises && data().all(HeadRow::is_tum);
            if is_tum || looks_like_tum {
                layout.header = Some(TUM_COLUMNS.map(String::from).into());
                layout.is_header_implied = true;
            }
        }
        layout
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

    /// The position of the header, among the rows above the `first` of data.
    fn header_row(&self, first: usize, first_column_rises: bool) -> Option<usize> {
        let Self { separator, width, ref rows } = *self;
        let could_be_header = |row: &HeadRow| {
            if row.is_commented(separator) {
                let names = row.names(separator);
                return names.len() == width && names_columns(names, separator, first_column_rises);
            }
            row.filled() >= width.min(2) || row.cells.len() == 2 && row.cells[0].is_empty()
        };
        let rank = |row: &HeadRow| {
            let is_wide = row.filled() + 1 >= width;
            let known_names = row.cells.iter().filter_map(|cell| role_by_name(cell)).count();
            (is_wide, !row.is_units(), !row.is_commented(separator), known_names, row.filled())
        };
        // Of equals the upper wins, so that a bad first row is refused and not taken for the
        // header.
        (0..first).rev().filter(|at| could_be_header(&rows[*at])).max_by_key(|at| rank(&rows[*at]))
    }
}

impl HeadRow {
    /// Whether it begins with the mark of a comment. A spreadsheet's `#` above the row numbers is a
    /// name.
    fn is_commented(&self, separator: u8) -> bool {
        let first = &self.cells[0];
        let is_marked = first.starts_with('#') || is_comment(first);
        is_marked && (separator == b' ' || first.len() > 1)
    }

    /// The cells, without a `#` that stands alone before them.
    fn names(&self, separator: u8) -> &[String] {
        let has_lone_mark = separator == b' ' && is_comment(&self.cells[0]);
        &self.cells[usize::from(has_lone_mark)..]
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn values(&self) -> impl Iterator<Item = &str> {
        let cells = self.cells.iter().zip(&self.is_value);
        cells.filter(|(_, is_value)| **is_value).map(|(cell, _)| cell.as_str())
    }

    fn value_count(&self) -> usize {
        self.values().count()
    }

    /// Whether it is 0, 1, 2 and so on, which is the header that pandas gives unnamed columns.
    fn counts_columns(&self) -> bool {
        let numbers = self.cells.iter().filter_map(|cell| cell.parse::<usize>().ok());
        self.value_count() >= 3 && numbers.eq(0..self.value_count())
    }

    /// Whether it is eight numbers that end in a quaternion of length 1.
    fn is_tum(&self) -> bool {
        let numbers: Vec<f64> = self.cells.iter().map_while(|cell| cell.parse().ok()).collect();
        let square: f64 = numbers.iter().skip(4).map(|value| value * value).sum();
        numbers.len() == TUM_COLUMNS.len() && (square - 1.0).abs() <= UNIT_TOLERANCE
    }

    /// Whether it is a row of units, such as `s,m,m` or `[s],[m],[m]`.
    fn is_units(&self) -> bool {
        const UNITS: &[&str] =
            &["-", "s", "ms", "m", "cm", "mm", "m/s", "rad", "deg", "°", "°C", "%", "V", "Hz"];
        let is_unit =
            |cell: &&String| cell.starts_with(['[', '(']) || UNITS.contains(&cell.as_str());
        self.value_count() == 0 && 2 * self.cells.iter().filter(is_unit).count() > self.filled()
    }
}
