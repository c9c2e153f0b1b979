//! Telling whether a folder holds a store, and making a new one.
//!
//! A new store's log is written under another name, and renamed last. That rename brings the store
//! into being, so a power cut leaves either a whole store or leftovers that the next try removes.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use crate::catalog::Catalog;
use crate::disk::{Folder, Handle, Lock, Sharing};
use crate::format::{self, Delta, FileHeader, names};
use crate::log::{Log, receipt};
use crate::model::{NumberedSchema, Schema};
use crate::{Error, Result};

/// Whether the folder holds a store, whole or not.
pub(crate) fn holds_store(folder: &Arc<Folder>, listing: &[(String, u64)]) -> Result<bool> {
    let has = |wanted: &str| listing.iter().any(|(name, _)| name == wanted);
    let has_data = listing.iter().any(|(name, _)| names::segment_number(name).is_some());
    if !has(names::LOG) {
        return Ok(!has(names::FIRST_LOG) && (has_data || receipt::read(folder)?.is_some()));
    }
    // Other programs have files called `log` too.
    let looks_ours = |log: Handle| {
        FileHeader::glimpse(&log).map(|glimpse| glimpse.is_some_and(|header| header.looks_ours))
    };
    let has_parts = has_data || has(names::RECEIPT) || has(names::RESERVE);
    Ok(has_parts || folder.open(names::LOG, false)?.map_or(Ok(false), looks_ours)?)
}

/// Lists the folder's files, or fails if it holds no store.
pub(crate) fn require_store(folder: &Arc<Folder>) -> Result<Vec<(String, u64)>> {
    let listing = folder.list()?;
    if holds_store(folder, &listing)? {
        return Ok(listing);
    }
    let reason = if listing.is_empty() { "the folder is empty" } else { "it has no Dormouse log" };
    Err(Error::NotAStore { path: folder.path().into(), reason })
}

/// A store that is being made. The folder holds no store until this is finished.
pub(crate) struct Creation {
    first_log: Handle,
}

impl Creation {
    /// Makes and locks a folder that must not hold a store yet.
    pub fn claim(folder: &Arc<Folder>) -> Result<(Self, Lock)> {
        folder.make()?;
        let lock = folder.lock()?;
        // A tuple drops its first part first, so the claim ends while the folder is still locked.
        let lock = Box::new((folder.claim(names::WRITER_CLAIM, Sharing::Exclusive)?, lock));
        let listing = folder.list()?;
        if holds_store(folder, &listing)? {
            return Err(Error::Invalid(format!(
                "{} holds a store already",
                folder.path().display()
            )));
        }
        Ok((Self::start(folder, listing)?, lock))
    }

    /// Starts in a folder that the caller has locked, and that holds no store.
    pub fn start(folder: &Arc<Folder>, listing: Vec<(String, u64)>) -> Result<Self> {
        let unfinished = listing.iter().any(|(name, _)| name == names::FIRST_LOG);
        let is_leftover = |name: &str| unfinished && names::is_ours(name) && name != names::LOG;
        if !listing.iter().all(|(name, _)| is_leftover(name) || name == "lost+found") {
            return Err(Error::NotAStore {
                path: folder.path().into(),
                reason: "it holds other files",
            });
        }
        folder.make_private()?;
        // Without this sync, a power cut could lose the folder's name, and the whole store with it.
        folder.sync_path()?;
        folder.count_files(listing.into_iter().filter(|(name, _)| is_leftover(name)));
        folder.remove_all(|name| name != names::FIRST_LOG)?;
        let first_log = folder.open(names::FIRST_LOG, true)?;
        let first_log = first_log.map_or_else(|| folder.create(names::FIRST_LOG), Ok)?;
        first_log.truncate(0)?;
        // Without this sync, a power cut could leave a backup's segments without the unfinished log
        // beside them. That would look like a store that has lost its log.
        folder.sync()?;
        Ok(Self { first_log })
    }

    pub fn finish(self, store_id: u64, catalog: &Catalog) -> Result<()> {
        Log::create(self.first_log, store_id, catalog)
    }

    pub fn finish_empty(self, schema: Schema) -> Result<()> {
        let mut catalog = Catalog::default();
        let schema = format::schema::encode(&NumberedSchema::new(schema));
        let applied = catalog.apply(&Delta { schema: Some(schema), ..Delta::default() }, 0);
        applied.map_err(|fault| Error::Invalid(fault.into()))?;
        self.finish(RandomState::new().hash_one(()), &catalog)
    }
}
