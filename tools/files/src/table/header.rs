//! Telling the header from the other rows at the top of a table.
//!
//! A title has too few cells, and a row of units has no known names. NumPy, TUM and EuRoC write the
//! header as a comment, such as `# timestamp tx ty tz qx qy qz qw`. But `# pose of the camera in
//! the map frame` has eight words too, so a comment counts only if its words are names of columns.

use super::Role;
use super::locale::{is_number, is_time};
use super::role::role_by_name;

/// What a comment begins with. MATLAB uses `%`.
const COMMENT_MARKS: [char; 2] = ['#', '%'];
/// Words that join a sentence, and that no column is called.
const PROSE_WORDS: &[&str] = &[
    "an", "and", "are", "as", "by", "for", "from", "in", "is", "my", "of", "on", "our", "the",
    "this", "to", "was", "with",
];
const UNITS: &[&str] =
    &["-", "s", "ms", "m", "cm", "mm", "m/s", "rad", "deg", "°", "°C", "%", "V", "Hz"];
/// How far a squared length may be from 1 in a quaternion that was written with few digits.
const QUATERNION_TOLERANCE: f64 = 0.02;

/// Chooses the header among the rows above the data. Returns its names, and the number of rows up
/// to the last row of units below it. `first_column_rises` says that the first column could be a
/// clock.
pub fn find(
    rows: &[HeadRow],
    separator: u8,
    width: usize,
    first_column_rises: bool,
) -> Option<(&[String], usize)> {
    let could_be_header = |row: &HeadRow| {
        if row.is_commented(separator) {
            let names = row.names(separator);
            return names.len() == width && are_names(names, separator, first_column_rises);
        }
        row.filled() >= width.min(2) || row.cells.len() == 2 && row.cells[0].is_empty()
    };
    let rank = |row: &HeadRow| {
        let is_wide = row.filled() + 1 >= width;
        let known_names = row.cells.iter().filter_map(|cell| role_by_name(cell)).count();
        (is_wide, !row.is_units(), !row.is_commented(separator), known_names, row.filled())
    };
    // Of equals the upper wins, so that a bad first row of data is refused and not taken for the
    // header.
    let candidates = rows.iter().enumerate().rev().filter(|(_, row)| could_be_header(row));
    let (at, header) = candidates.max_by_key(|(_, row)| rank(row))?;
    let unit_rows = rows[at + 1..].iter().take_while(|row| row.is_units()).count();
    Some((header.names(separator), at + 1 + unit_rows))
}

/// Whether a row that begins with this cell is a comment, wherever it stands.
pub fn is_comment(first_cell: &str) -> bool {
    let text = first_cell.trim_start_matches(COMMENT_MARKS);
    text.len() < first_cell.len() && (text.is_empty() || text.starts_with(' '))
}

/// Whether the cells of a comment are the names of columns.
fn are_names(cells: &[String], separator: u8, first_column_rises: bool) -> bool {
    let names: Vec<_> =
        cells.iter().map(|cell| cell.trim_start_matches(COMMENT_MARKS).trim_start()).collect();
    let mut likely_names = 0;
    for name in &names {
        let is_prose = PROSE_WORDS.iter().any(|word| word.eq_ignore_ascii_case(name));
        // It is a row that is commented out, or a setting such as `t = 0.1 s` or `time step 10ms`.
        let has_value =
            is_value(name) || name.contains('=') || name.starts_with(|c: char| c.is_ascii_digit());
        if has_value || is_prose && separator == b' ' {
            return false;
        }
        // Among spaces every word is a cell, so it takes a symbol such as `ax` or `beam0`.
        let is_symbol = match separator {
            b' ' => name.len() <= 2 || name.contains(|c: char| c.is_ascii_digit()),
            _ => !name.contains(' '),
        };
        if is_symbol || role_by_name(name).is_some() || name.contains(['_', '[']) {
            likely_names += 1;
        }
    }
    2 * likely_names > names.len()
        || first_column_rises && role_by_name(names[0]) == Some(Role::Time)
}

fn is_value(cell: &str) -> bool {
    is_number(cell) || is_time(cell)
}

/// One of a table's first rows. It has at least one cell.
pub struct HeadRow {
    pub cells: Vec<String>,
    /// Which cells are numbers or times.
    pub is_value: Vec<bool>,
}

impl HeadRow {
    pub fn new(cells: Vec<String>) -> Self {
        // The numbers in a comment say nothing about the table.
        let is_value = cells.iter().map(|cell| !is_comment(&cells[0]) && is_value(cell)).collect();
        Self { cells, is_value }
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        let cells = self.cells.iter().zip(&self.is_value);
        cells.filter(|(_, is_value)| **is_value).map(|(cell, _)| cell.as_str())
    }

    pub fn value_count(&self) -> usize {
        self.values().count()
    }

    /// Whether it is 0, 1, 2 and so on, which is the header that pandas gives unnamed columns.
    pub fn counts_columns(&self) -> bool {
        let numbers = self.cells.iter().filter_map(|cell| cell.parse::<usize>().ok());
        self.value_count() >= 3 && numbers.eq(0..self.value_count())
    }

    /// Whether it is eight numbers that end in a quaternion of length 1.
    pub fn is_tum(&self) -> bool {
        let numbers: Vec<f64> = self.cells.iter().map_while(|cell| cell.parse().ok()).collect();
        let square: f64 = numbers.iter().skip(4).map(|value| value * value).sum();
        numbers.len() == 8 && (square - 1.0).abs() <= QUATERNION_TOLERANCE
    }

    pub fn is_commented_sentence(&self) -> bool {
        let words = |cell: &str| cell.trim_start_matches('#').split_whitespace().count();
        self.cells[0].starts_with('#') && self.cells.iter().any(|cell| words(cell) > 2)
    }

    /// Whether it begins with the mark of a comment. A spreadsheet's `#` above the row numbers is a
    /// name.
    fn is_commented(&self, separator: u8) -> bool {
        let first = &self.cells[0];
        (first.starts_with('#') || is_comment(first)) && (separator == b' ' || first.len() > 1)
    }

    /// The cells, without a `#` that stands alone before them.
    fn names(&self, separator: u8) -> &[String] {
        let has_lone_mark = separator == b' ' && is_comment(&self.cells[0]);
        &self.cells[usize::from(has_lone_mark)..]
    }

    /// Whether it is a row of units, such as `s,m,m` or `[s],[m],[m]`.
    fn is_units(&self) -> bool {
        let is_unit =
            |cell: &&String| cell.starts_with(['[', '(']) || UNITS.contains(&cell.as_str());
        self.value_count() == 0 && 2 * self.cells.iter().filter(is_unit).count() > self.filled()
    }
}
