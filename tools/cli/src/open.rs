//! The ways in which commands open a store.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use dormouse::{Builder, Claim, Error, Store};

use crate::terminal::{note, progress};

/// The settings for a short command. It loads no index, starts no thread and makes no store, so it
/// opens at once. Long work shows its progress.
pub fn builder() -> Builder {
    Store::builder().create(false).indexes(false).background(false).progress(|work, share| {
        progress::show(work, share);
        ControlFlow::Continue(())
    })
}

/// Opens a store that is never freed, since freeing a large one takes a tenth of a short command's
/// time. So a writer must be closed by hand, as [`closing`] does.
pub fn until_exit(builder: Builder, path: &Path) -> Result<Store> {
    let store = builder.open(path)?;
    std::mem::forget(store.clone());
    Ok(store)
}

/// Opens a store for reading, which works beside a writer and on a read-only mount.
pub fn reader(path: &Path) -> Result<Store> {
    until_exit(builder().read_only(true), path)
}

/// Runs `job` on a store that exists, open for writing.
pub fn writing<T>(path: &Path, job: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
    closing(until_exit(builder(), path)?, job)
}

/// Runs `job` and then closes the store. Either may fail.
pub fn closing<T>(store: Store, job: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
    let result = job(&store);
    let closed = store.close();
    let value = result?;
    closed?;
    Ok(value)
}

/// Takes a claim, and waits for as long as another command holds it.
pub fn await_claim(store: &Store, name: &str) -> Result<Claim> {
    let mut has_told = false;
    loop {
        match store.claim(name) {
            Err(error @ Error::Claimed { .. }) => {
                if !has_told {
                    has_told = true;
                    note(format_args!("{error}; waiting for it to finish"));
                }
                std::thread::sleep(Duration::from_millis(20));
            }
            claim => return Ok(claim?),
        }
    }
}

/// Builds the indexes after a bulk write. The memories are safe by then, so a failure is only a
/// warning.
pub fn reindex(store: &Store) {
    if let Err(error) = store.reindex() {
        log::warn!(
            "everything is stored, but the index could not be built, so recall is slower until \
             `dormouse compact` succeeds: {error}"
        );
    }
}
