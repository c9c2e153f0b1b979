//! The writer's part in the life of an index table: storing a new one, and removing unusable ones.

use super::Writer;
use super::committer::Committer;
use crate::error::if_room;
use crate::indexing::{TableFiles, TierChange};
use crate::{Error, Result};

/// Stores a new table and starts using it, or drops one.
pub(crate) fn install(writer: &mut Writer, change: &TierChange) -> Result<()> {
    writer.committer.folder().check_writable()?;
    let view = writer.committer.view();
    if change.is_outdated(&view.indexes, &view.contents) {
        return Ok(());
    }
    if change.needs_space() {
        write_file(writer, change)?;
    }
    let committer = &mut writer.committer;
    let mut indexes = committer.view().indexes.clone();
    change.apply(&mut indexes, &committer.view().contents);
    committer.replace_indexes(indexes);
    change.remove_leftover_files(committer.folder())
}

/// Writes the table beside the old one, or in its place if there is no room for both.
fn write_file(
    Writer { committer, maintainer, .. }: &mut Writer,
    change: &TierChange,
) -> Result<()> {
    let store_id = committer.position().store_id;
    let write = &mut |committer: &mut Committer| change.write_file(committer.folder(), store_id);
    if if_room(maintainer.reserve.fill_then(committer, write))?.is_some() {
        return Ok(());
    }
    change.remove_old_files(committer.folder())?;
    maintainer.restore_headroom(committer)?;
    match maintainer.reserve.fill_then(committer, write) {
        // No memory is evicted for a table. It then serves from RAM alone.
        Err(Error::BudgetFull { .. }) => Ok(()),
        result => result,
    }
}

/// Removes the table files that could not be read when the indexes were loaded.
pub(crate) fn remove_rejected(Writer { committer, .. }: &mut Writer) -> Result<()> {
    for name in committer.view().indexes.rejected_files() {
        committer.folder().remove(&name)?;
    }
    Ok(())
}

/// Removes the table files that do not fit the log. After a crash, one may have been built from
/// commits that were lost, and whose numbers will be used again.
pub(super) fn remove_strays(committer: &Committer) -> Result<()> {
    let folder = committer.folder();
    let store_id = committer.position().store_id;
    let tables = TableFiles::open(folder, &folder.list()?)?;
    tables.warn_of_damaged_headers(store_id);
    tables.chains(store_id, committer.catalog()).remove_other_files(folder)
}
