//! Where a store is built, and what it may take the place of.

use std::fs::{self, DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use dormouse::Store;

use super::builder;
use crate::{Error, Result};

/// The folder `.NAME.pulling`, beside the store. What a cut pull left in it is removed by the next.
pub(super) struct Draft {
    folder: PathBuf,
    /// Absent only while it is being dropped.
    lock: Option<File>,
}

impl Draft {
    pub fn claim(store: &Path) -> Result<Self> {
        let name = store.file_name().unwrap_or_default().to_string_lossy();
        let folder = store.with_file_name(format!(".{name}.pulling"));
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        // A lock on the folder itself would not reach other NFS clients.
        let lock = made.and_then(|()| File::create(folder.join("lock")));
        let lock = lock.map_err(Error::at(&folder))?;
        lock.try_lock().map_err(|_| dormouse::Error::Locked { path: store.into() })?;
        for left in ["new", "blank"].map(|name| folder.join(name)).iter().filter(|it| it.exists()) {
            fs::remove_dir_all(left).map_err(Error::at(left))?;
        }
        Ok(Self { folder, lock: Some(lock) })
    }

    pub fn store(&self) -> PathBuf {
        self.folder.join("new")
    }

    pub fn move_to(self, path: &Path) -> Result<()> {
        // Being its only writer keeps a robot from beginning a life in the blank store meanwhile.
        let blank = (!is_vacant(path)).then(|| builder().exclusive(true).open(path)).transpose()?;
        if let Some(blank) = &blank {
            is_blank(blank)?.then_some(()).ok_or_else(|| Error::Occupied { path: path.into() })?;
            fs::rename(path, self.folder.join("blank")).map_err(Error::at(path))?;
        }
        // This replaces only an empty folder.
        fs::rename(self.store(), path).map_err(Error::at(path))?;
        // Or a power cut could take the store's name away again.
        File::open(path.join("..")).and_then(|parent| parent.sync_all()).map_err(Error::at(path))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
        // NFS keeps a removed file in its folder until it is closed.
        self.lock = None;
        let _ = fs::remove_dir(&self.folder);
    }
}

/// Whether it has never held anything, and its folder has nothing else.
pub(super) fn is_blank(store: &Store) -> Result<bool> {
    let (snapshot, mut bytes) = (store.snapshot(), 0);
    for file in fs::read_dir(store.path()).map_err(Error::at(store.path()))? {
        bytes += file.and_then(|file| file.metadata()).map_err(Error::at(store.path()))?.len();
    }
    let used = snapshot.stats().last_id.0 + snapshot.step_range().end;
    Ok(used == 0 && snapshot.state_names().next().is_none() && bytes == store.bytes()?)
}

pub(super) fn is_vacant(path: &Path) -> bool {
    match fs::read_dir(path) {
        Ok(mut files) => files.next().is_none(),
        Err(error) => error.kind() == ErrorKind::NotFound,
    }
}
