//! Finding a table's separator, its header if it has one, and its first row.

use std::path::Path;

use anyhow::{Result, bail};

use super::comment::{is_comment, names_columns};
use super::roles;
use super::trajectory::{TUM_COLUMNS, is_tum_row};
use crate::sheet::{SEPARATORS, Sheet, Spelling, exported};
use crate::sources::extension;

/// What is looked at.
const HEAD_ROWS: usize = 64;
const COMMENTS_MAX: usize = 1024;
const HEAD_BYTES: u64 = 4 << 20;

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
    /// Whether the first column holds numbers or times, and so no text that is data.
    starts_with_values: bool,
}

/// The first rows that are not empty, split at one separator.
struct Head {
    separator: u8,
    rows: Vec<Row>,
    /// Of most of the rows that have values.
    width: usize,
}

struct Row {
    cells: Vec<String>,
    /// Which cells are numbers or times.
    is_value: Vec<bool>,
}

impl Layout {
    /// Columns of these names, with nothing above the first row.
    pub fn of(header: Vec<String>) -> Self {
        Self {
            separator: b',',
            width: header.len(),
            header: Some(header),
            rows_above: 0,
            is_export: false,
            is_header_implied: false,
            starts_with_values: true,
        }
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
        // The right separator leaves the most text in values: `1,5;2,5` has less at its commas.
        let rank =
            |head: &Head| (head.width > 1, head.rows.iter().map(Row::value_bytes).sum::<usize>());
        match heads.into_iter().rev().max_by_key(rank) {
            Some(head) if head.width > 0 => Ok(head.layout(extension(path) == "tum")),
            Some(head) if head.rows.len() > 1 => bail!("it has no numbers to make vectors of"),
            Some(head) if head.rows.len() == 1 => {
                bail!("it has no rows of numbers below its first")
            }
            _ => bail!("the file is empty"),
        }
    }

    /// Ready to read the first row of data.
    pub fn open(&self, path: &Path) -> Result<Sheet> {
        let mut sheet = Sheet::split_at(path, self.separator)?;
        (0..self.rows_above).try_for_each(|_| sheet.advance_to_full().map(drop))?;
        Ok(sheet)
    }

    /// Reads the next row of data, if there is one.
    pub fn advance(&self, sheet: &mut Sheet) -> Result<bool> {
        while sheet.advance_to_full()? {
            if !self.is_no_data(sheet) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a row is a comment, a total, or the header again, as where logs were joined.
    fn is_no_data(&self, sheet: &Sheet) -> bool {
        let is_total = |cell: &str| {
            let is_word = |word| cell.trim_end_matches(':').eq_ignore_ascii_case(word);
            self.starts_with_values && ["total", "totals", "sum"].into_iter().any(is_word)
        };
        // In place of a number, it is no text. It may be a spreadsheet's error, such as `#N/A`.
        let is_commented_out = |cell: &str| {
            let is_error =
                cell == "#N/A" || cell.ends_with(['!', '?']) && cell == cell.to_uppercase();
            self.starts_with_values && cell.starts_with('#') && !is_error
        };
        let header = self.header.iter().flatten().map(String::as_str);
        sheet
            .cells()
            .next()
            .is_some_and(|cell| is_comment(cell) || is_commented_out(cell) || is_total(cell))
            || sheet.cells().eq(header)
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
            let is_value =
                |cell| !is_comment && (Spelling::is_number(cell) || Spelling::is_time(cell));
            let is_value = sheet.cells().map(is_value).collect();
            rows.push(Row { cells: sheet.cells().map(String::from).collect(), is_value });
        }
        let widths = || rows.iter().filter(|row| row.values() > 0).map(|row| row.cells.len());
        let width =
            widths().max_by_key(|width| (widths().filter(|it| it == width).count(), *width));
        Ok(Self { separator, width: width.unwrap_or(0), rows })
    }

    /// `is_tum` if the file's name says that it is a TUM trajectory.
    fn layout(self, is_tum: bool) -> Layout {
        let Self { separator, rows, width } = self;
        let full: Vec<_> =
            rows.iter().filter(|it| it.cells.len() == width && it.values() > 0).collect();
        let is_valued =
            |at: &usize| 2 * full.iter().filter(|it| it.is_value[*at]).count() >= full.len();
        let valued: Vec<_> = (0..width).filter(is_valued).collect();
        let starts_with_values = valued.first() == Some(&0);
        let is_data = |row: &Row| {
            let values = valued.iter().filter(|at| row.is_value.get(**at) == Some(&true)).count();
            // Beams and pixels are named by numbers, but the time beside them is not.
            let is_named =
                |at: &usize| row.cells.get(*at).is_some_and(|it| roles::named(it).is_some());
            let is_mostly_values = 2 * row.values() > row.filled();
            !valued.iter().any(is_named)
                && (is_mostly_values || values > 0 && 2 * values >= valued.len())
        };
        let mut first = rows.iter().position(is_data).unwrap_or(0);
        if rows[first].counts_columns() && rows[first + 1..].iter().any(Row::has_fractions) {
            first += 1;
        }
        // A title has fewer cells than the header, and a row of units no known names.
        let rank =
            |row: &Row| (row.cells.iter().filter_map(|it| roles::named(it)).count(), row.filled());
        let data = || rows[first..].iter().filter(|row| row.values() > 0);
        let first_rises = data().filter_map(|row| Spelling::roughly(&row.cells[0])).is_sorted();
        let could_be_header = |at: &usize| {
            let row = &rows[*at];
            if row.is_commented(separator) {
                let names = row.names(separator);
                return names.len() == width && names_columns(names, separator, first_rises);
            }
            row.filled() >= width.min(2) || row.cells.len() == 2 && row.cells[0].is_empty()
        };
        // Of equals the upper wins, so that a bad first row is refused and not taken for the header.
        let above = (0..first).rev().filter(could_be_header);
        let header = above.max_by_key(|at| {
            let row = &rows[*at];
            (row.filled() + 1 >= width, !row.is_units(), !row.is_commented(separator), rank(row))
        });
        let layout =
            |header, rows_above| Layout { separator, rows_above, starts_with_values, ..header };
        if let Some(at) = header {
            // Any other row below the header is data, and is refused with its line if it is bad.
            let units = rows[at + 1..first].iter().take_while(|row| row.is_units()).count();
            return layout(Layout::of(rows[at].names(separator).into()), at + 1 + units);
        }
        let looks_like_tum = first_rises && data().all(|row| is_tum_row(&row.cells));
        if width == TUM_COLUMNS.len() && (is_tum || looks_like_tum && separator != b',') {
            let tum = Layout::of(TUM_COLUMNS.map(String::from).into());
            return layout(Layout { is_header_implied: true, ..tum }, first);
        }
        layout(Layout { header: None, width, ..Layout::of(Vec::new()) }, first)
    }
}

impl Row {
    /// Whether it begins with the mark of a comment. A spreadsheet's `#` above the row numbers is a name.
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

    fn values(&self) -> usize {
        self.is_value.iter().filter(|is_value| **is_value).count()
    }

    fn value_bytes(&self) -> usize {
        self.cells.iter().zip(&self.is_value).filter(|it| *it.1).map(|it| it.0.len()).sum()
    }

    /// As pandas heads columns that have no names: 0, 1, 2 and so on.
    fn counts_columns(&self) -> bool {
        let numbers = self.cells.iter().filter_map(|cell| cell.parse::<usize>().ok());
        self.values() >= 3 && numbers.eq(0..self.values())
    }

    fn has_fractions(&self) -> bool {
        self.cells
            .iter()
            .zip(&self.is_value)
            .any(|(cell, is_value)| *is_value && cell.contains(['.', ',']))
    }

    /// Such as `s,m,m` or `[s],[m],[m]`.
    fn is_units(&self) -> bool {
        const UNITS: &[&str] =
            &["-", "s", "ms", "m", "cm", "mm", "m/s", "rad", "deg", "°", "°C", "%", "V", "Hz"];
        let is_unit =
            |cell: &&String| cell.starts_with(['[', '(']) || UNITS.contains(&cell.as_str());
        self.values() == 0 && 2 * self.cells.iter().filter(is_unit).count() > self.filled()
    }
}
