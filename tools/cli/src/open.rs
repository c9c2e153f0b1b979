//! The ways in which commands open a store.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use dormouse::{Builder, Claim, Error, Store};

use crate::terminal::{note, progress};

/// Starts at once, with no index in RAM and no thread, makes no store, and shows progress.
pub fn builder() -> Builder {
    Store::builder().create(false).indexes(false).background(false).progress(|work, share| {
        progress::show(work, share);
        ControlFlow::Continue(())
    })
}

/// Works beside a writer and on a read-only mount.
pub fn reader(path: &Path) -> Result<Store> {
    Ok(builder().read_only(true).open(path)?)
}

/// Runs `job` on a store that exists, open for writing.
pub fn writing<T>(path: &Path, job: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
    closing(builder().open(path)?, job)
}

/// Runs `job` and then closes the store. Either may fail.
pub fn closing<T>(store: Store, job: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
    let result = job(&store);
    let closed = store.close();
    let value = result?;
    closed?;
    Ok(value)
}

/// Takes a claim, however long another command holds it.
pub fn await_claim(store: &Store, name: &str) -> Result<Claim> {
    let mut has_told = false;
    loop {
        match store.claim(name) {
            Err(error @ Error::Claimed { .. }) => {
                if !std::mem::replace(&mut has_told, true) {
                    note(format_args!("{error}; waiting for it to finish"));
                }
                std::thread::sleep(Duration::from_millis(20));
            }
            claim => return Ok(claim?),
        }
    }
}

/// `None` if the record is damaged, which the engine has then reported.
pub fn if_sound<T>(read: dormouse::Result<T>) -> Result<Option<T>> {
    match read {
        Err(Error::Damaged { .. }) => Ok(None),
        read => Ok(Some(read?)),
    }
}

/// After a load. The memories are safe by now, so a failure costs only speed.
pub fn reindex(store: &Store) {
    if let Err(error) = store.reindex() {
        log::warn!("all is stored, but recall is slower until `dormouse compact` works: {error}");
    }
}
