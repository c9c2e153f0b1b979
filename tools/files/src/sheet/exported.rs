//! Tables that `export` wrote. Their header says what each column is, so nothing is guessed.

use std::path::Path;

use super::cell::unguarded;
use super::{Role, SEPARATORS, Sheet, declaration};

/// The first columns, by which an import knows an export.
pub const COLUMNS: [&str; 11] =
    ["id", "key", "time", "x", "y", "z", "tags", "score", "pinned", "note", "source"];

/// The separator and the header, if the first row is that of an export.
pub fn header(path: &Path) -> Option<(u8, Vec<String>)> {
    SEPARATORS.into_iter().find_map(|separator| {
        let mut sheet = Sheet::split_at(path, separator).ok()?;
        sheet.advance().ok()?;
        let is_export = sheet.cells().take(COLUMNS.len()).eq(COLUMNS);
        is_export.then(|| (separator, sheet.row.iter().map(String::from).collect()))
    })
}

/// `None` for a column that somebody has added since.
pub fn role(name: &str) -> Option<Role> {
    if name == "id" {
        Some(Role::Ignore)
    } else if modality(name).is_some() {
        Some(Role::Vector)
    } else {
        name.parse().ok()
    }
}

/// The modality of a column such as `visual_0`.
pub fn modality(name: &str) -> Option<&str> {
    let (modality, position) = unguarded(name).rsplit_once('_')?;
    (position.parse::<usize>().is_ok() && declaration(name).is_none()).then_some(modality)
}
