//! The receipt: the number of the last acknowledged commit, in a file of its own.
//!
//! A log alone cannot tell a damaged or missing last commit from one that was torn before anyone
//! heard of it, and would roll back in silence. The receipt is written after each commit's sync
//! and is never synced itself, so it costs the disk next to nothing and can only lag.

use std::sync::Arc;

use super::Position;
use crate::disk::{Folder, Handle};
use crate::format::{Counters, Header, Kind, names};
use crate::{Error, Result};

pub(crate) struct Receipt {
    pub store_id: u64,
    pub revision: u64,
    /// These two are for salvage.
    pub generation: u64,
    pub last_id: u64,
}

/// `None` if it is missing or torn, as it may be after a power cut.
pub(crate) fn read(folder: &Arc<Folder>) -> Result<Option<Receipt>> {
    let Some(file) = folder.open(names::RECEIPT, false)? else { return Ok(None) };
    match Header::read(&file, Kind::Receipt) {
        Ok(Header { store_id, fields: [revision, generation, last_id] }) => {
            Ok(Some(Receipt { store_id, revision, generation, last_id }))
        }
        Err(Error::Damaged { .. }) => Ok(None),
        Err(error) => Err(error),
    }
}

pub(crate) fn write(file: &Handle, position: Position, counters: Counters) -> Result<()> {
    let Position { store_id, generation, .. } = position;
    file.write_at(
        0,
        &Header { store_id, fields: [counters.revision, generation, counters.last_id] }
            .encode(Kind::Receipt),
    )
}
