//! Opening a store in the way that a robot needs.

use std::path::Path;

use dormouse::{Builder, Settings, Store};

use super::options::Options;

/// A new store has room for the dreams of this many nights. One night would fill the usual cap.
const NIGHTS_KEPT: u64 = 10;

/// A store's options for a robot. One in real time needs background threads, and they would keep a
/// simulated run from repeating.
pub fn store_builder(realtime: bool) -> Builder {
    Store::builder().background(realtime).threads(1)
}

/// Opens a robot's store with [`store_builder`], or makes one that keeps ten nights of dreams.
///
/// # Errors
/// As for [`Builder::open`].
pub fn open_store(path: &Path, realtime: bool) -> dormouse::Result<Store> {
    match store_builder(realtime).create(false).open(path) {
        Err(dormouse::Error::NotAStore { .. }) => {
            let mut settings = Settings::default();
            settings.dream_cap_min = NIGHTS_KEPT * Options::default().rem_ticks;
            store_builder(realtime).settings(settings).open(path)
        }
        opened => opened,
    }
}
