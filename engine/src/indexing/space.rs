//! The disk space that tables take, and giving it up. A table can be built again, and a memory
//! cannot, so a budget or a full disk takes the table files first. The tables in RAM stay in use.

use crate::Result;
use crate::catalog::Catalog;
use crate::disk::Folder;
use crate::format::names;
use crate::index::Table;

/// The bytes of the tables that so many vectors in each space will need.
pub(crate) fn bytes_needed(catalog: &Catalog, vectors: &[usize]) -> u64 {
    let spaces = catalog.spaces().zip(vectors).filter(|(_, rows)| **rows >= Table::ROWS_MIN);
    spaces.map(|(space, &rows)| Table::bytes_estimate(rows, catalog.modality(space).width)).sum()
}

/// The bytes of the table files.
pub(crate) fn bytes_taken(folder: &Folder) -> u64 {
    folder.bytes_of(names::is_table)
}

/// Whether tables hold so many dead rows that a full budget drops them instead of evicting
/// memories: they take a quarter more than fresh ones would.
pub(crate) fn is_bloated(bytes_taken: u64, bytes_needed: u64) -> bool {
    bytes_taken > bytes_needed + bytes_needed / 4
}

/// Whether they soon will be bloated, so that a night should rebuild them first.
pub(super) fn is_nearly_bloated(bytes_taken: u64, bytes_needed: u64) -> bool {
    is_bloated(bytes_taken + bytes_taken / 24, bytes_needed)
}

/// Removes all table files.
pub(crate) fn give_up(folder: &Folder) -> Result<()> {
    folder.remove_all(names::is_table)
}
