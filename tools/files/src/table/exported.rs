//! Tables that `export` wrote. Their header says what each column is, so nothing is guessed.

use std::path::Path;

use super::cell::unguarded;
use super::field::declaration;
use super::layout::SEPARATORS;
use super::{Layout, Role, Rows};

/// The first columns, by which an import knows an export.
pub const COLUMNS: [&str; 11] =
    ["id", "key", "time", "x", "y", "z", "tags", "score", "pinned", "note", "source"];

/// `None` unless the first row is the header of an export.
pub fn layout(path: &Path) -> Option<Layout> {
    SEPARATORS.into_iter().find_map(|separator| {
        let mut rows = Rows::open(path, &Layout::split_at(separator)).ok()?;
        let is_export = rows.advance().ok()? && rows.cells().take(COLUMNS.len()).eq(COLUMNS);
        let layout = Layout::with_header(separator, rows.row.iter().map(String::from).collect(), 1);
        is_export.then_some(Layout { is_export, starts_with_values: true, ..layout })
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
