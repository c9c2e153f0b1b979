//! The disk space that tables take, and giving it up. A table can be built again, and a memory
//! cannot, so a budget or a full disk takes the table files first. The tables in RAM stay in use.

use super::schedule::UNINDEXED_ROWS_MAX;
use crate::Result;
use crate::catalog::Catalog;
use crate::disk::Folder;
use crate::format::names;
use crate::index::Table;

/// The bytes that a budget keeps for tables, given the number of `vectors` in each partition. A
/// small table is built again in a moment, so no room is kept for its file.
pub(crate) fn bytes_needed(catalog: &Catalog, vectors: &[usize]) -> u64 {
    let partitions =
        catalog.partitions().zip(vectors).filter(|(_, rows)| **rows >= UNINDEXED_ROWS_MAX);
    partitions
        .map(|(partition, &rows)| Table::bytes_estimate(rows, catalog.modality(partition).width))
        .sum()
}

/// The bytes of the table files.
pub(crate) fn bytes_taken(folder: &Folder) -> u64 {
    folder.bytes_of(names::is_table)
}

/// Removes the table files of the modalities that have been dropped.
pub(crate) fn remove_dropped(folder: &Folder, catalog: &Catalog) -> Result<()> {
    let mut dropped =
        catalog.partitions().filter(|partition| catalog.schema.is_dropped(partition.modality()));
    dropped.try_for_each(|partition| {
        (0..super::TIERS).try_for_each(|tier| folder.remove(&names::table(partition.0, tier)))
    })
}

/// Removes all table files.
pub(crate) fn remove_all(folder: &Folder) -> Result<()> {
    folder.remove_all(names::is_table)
}
