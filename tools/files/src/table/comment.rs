//! Telling a comment that names the columns from one that only describes the table.
//!
//! NumPy, TUM and EuRoC write the header as a comment, such as `# timestamp tx ty tz qx qy qz qw`.
//! But `# pose of the camera in the map frame` has eight words too, and names nothing.

use super::names::role_by_name;
use crate::sheet::{Locale, Role};

/// What a comment begins with. MATLAB uses `%`.
const MARKS: [char; 2] = ['#', '%'];

/// Words that join a sentence, and that no column is called.
const PROSE_WORDS: &[&str] = &[
    "an", "and", "are", "as", "by", "for", "from", "in", "is", "my", "of", "on", "our", "the",
    "this", "to", "was", "with",
];

/// Whether a row that begins with this cell is a comment, wherever it stands.
pub fn is_comment(first_cell: &str) -> bool {
    let text = first_cell.trim_start_matches(MARKS);
    text.len() < first_cell.len() && (text.is_empty() || text.starts_with(' '))
}

/// Whether the cells of a comment, one for each column, are their names. `first_column_rises` tells
/// whether the first column could be a clock.
pub fn names_columns(cells: &[String], separator: u8, first_column_rises: bool) -> bool {
    let names: Vec<_> =
        cells.iter().map(|cell| cell.trim_start_matches(MARKS).trim_start()).collect();
    let is_prose = |name: &&str| PROSE_WORDS.iter().any(|word| word.eq_ignore_ascii_case(name));
    if separator == b' ' && names.iter().any(is_prose) {
        return false;
    }
    // It is a row that is commented out, or a setting such as `t = 0.1 s` or `time step 10ms`.
    let is_value = |name: &&str| {
        Locale::is_number(name)
            || Locale::is_time(name)
            || name.contains('=')
            || name.starts_with(|c: char| c.is_ascii_digit())
    };
    if names.iter().any(is_value) {
        return false;
    }
    let looks_like_name = |name: &&&str| {
        if role_by_name(name).is_some() || name.contains(['_', '[']) {
            return true;
        }
        // Among spaces every word is a cell, so it takes a symbol such as `ax` or `beam0`.
        if separator == b' ' {
            return name.len() <= 2 || name.contains(|c: char| c.is_ascii_digit());
        }
        !name.contains(' ')
    };
    2 * names.iter().filter(looks_like_name).count() > names.len()
        || first_column_rises && role_by_name(names[0]) == Some(Role::Time)
}
