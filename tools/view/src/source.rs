//! The store that is shown, kept up with its writer.
//!
//! The indexes of a large store take longer to load than all the rest, and only "nearest memories"
//! needs them. So the store is opened twice: at once without them, and then on a thread with them.

use std::path::Path;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use dormouse::{Builder, Store};
use parking_lot::Mutex;

use crate::Error;
use crate::api::Caches;

const REFRESH_PERIOD: Duration = Duration::from_millis(500);

pub(crate) struct Source(Mutex<Opened>);

#[derive(Clone)]
pub(crate) struct Opened {
    pub store: Store,
    pub is_indexed: bool,
    /// They are of this store alone, and go with it if another takes its place.
    pub caches: Arc<Caches>,
    /// Why the store is shown as it was some time ago, if it is.
    pub problem: Option<String>,
}

impl Opened {
    fn new(store: Store, is_indexed: bool) -> Self {
        Self { store, is_indexed, caches: Arc::default(), problem: None }
    }
}

impl Source {
    /// A store that this process writes, and so needs no following.
    pub fn of(store: Store) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Opened::new(store, true))))
    }

    pub fn follow(path: &Path) -> Result<Arc<Self>, Error> {
        let store = reader().indexes(false).open(path)?;
        let source = Arc::new(Self(Mutex::new(Opened::new(store, false))));
        let followed = Arc::downgrade(&source);
        let thread = thread::Builder::new().name("view-follower".into());
        thread.spawn(move || keep_up(&followed)).map_err(Error::Start)?;
        Ok(source)
    }

    pub fn opened(&self) -> Opened {
        self.0.lock().clone()
    }

    fn catch_up(&self) -> dormouse::Result<()> {
        let old = self.opened();
        if old.is_indexed && old.store.refresh().is_ok() {
            return Ok(());
        }
        // One that cannot be refreshed may have made way for a new store, or for a backup.
        let mut new = Opened::new(reader().open(old.store.path())?, true);
        if !old.is_indexed && new.store.identity() == old.store.identity() {
            new.caches = old.caches;
        }
        *self.0.lock() = new;
        Ok(())
    }
}

fn reader() -> Builder {
    Store::builder().read_only(true)
}

fn keep_up(followed: &Weak<Source>) {
    crate::lower_priority();
    loop {
        // First, so that a browser that is already waiting has the cores for its first view.
        thread::sleep(REFRESH_PERIOD);
        let Some(source) = followed.upgrade() else { return };
        let problem = source.catch_up().err().map(|error| error.to_string());
        source.0.lock().problem = problem;
    }
}
