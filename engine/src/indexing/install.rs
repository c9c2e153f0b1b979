//! Putting a new table in the place of an old one, on disk and in RAM.
//!
//! The writer takes these steps between two commits, and finds the disk space for them.

use std::sync::Arc;

use super::table_file::{TableFile, Tier};
use super::{Indexes, TIERS};
use crate::Result;
use crate::catalog::Partition;
use crate::contents::Contents;
use crate::disk::Folder;
use crate::format::names;

/// Gives one tier of a partition a new table, or none. The tiers above it go either way, since a
/// recent table fits only the main table that it was built after.
pub(crate) struct TierChange {
    pub(super) partition: Partition,
    pub(super) tier: usize,
    pub(super) new: Option<Tier>,
}

impl TierChange {
    /// Whether it writes a file.
    pub fn needs_space(&self) -> bool {
        self.new.is_some()
    }

    /// Whether the new table must be thrown away. That is so if another process has, during the
    /// build, erased a memory that the table may hold, or replaced the main table that it belongs
    /// to.
    pub fn is_outdated(&self, indexes: &Indexes, contents: &Contents) -> bool {
        let Some(Tier { stamp, .. }) = &self.new else { return false };
        let main_built_at = indexes.tiers(self.partition).first().map(|main| main.stamp.built_at);
        stamp.built_at < contents.catalog.schema.erased_at
            || self.tier > 0 && indexes.are_in_ram() && main_built_at != Some(stamp.after)
    }

    /// Writes the new table beside the old one, and gives it the old one's name.
    pub fn write_file(&self, folder: &Arc<Folder>, store_id: u64) -> Result<()> {
        let Some(Tier { stamp, table }) = &self.new else { return Ok(()) };
        TableFile::write(folder, store_id, self.partition, *stamp, table)
    }

    /// Makes room for the new file. A power cut before that is written costs only a rebuild.
    pub fn remove_old_files(&self, folder: &Folder) -> Result<()> {
        self.remove_files_from(self.tier, folder)
    }

    /// Removes the old files that the new one has not replaced.
    pub fn remove_leftover_files(&self, folder: &Folder) -> Result<()> {
        self.remove_files_from(self.tier + usize::from(self.new.is_some()), folder)
    }

    pub fn apply(&self, indexes: &mut Indexes, contents: &Contents) {
        let below = indexes.tiers(self.partition).iter().take(self.tier);
        let tiers = below.chain(&self.new).cloned().collect();
        indexes.set_tiers(contents, self.partition, tiers);
    }

    fn remove_files_from(&self, first: usize, folder: &Folder) -> Result<()> {
        (first..TIERS).try_for_each(|tier| folder.remove(&names::table(self.partition.0, tier)))
    }
}
