//! The folder that a pulled store is built in, and the checks on what it replaces.

use std::fs::{self, DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use dormouse::{Builder, Store};

use crate::{Error, Result};

/// Opens stores with no indexes and no threads, which a pull does not need.
pub(super) fn builder() -> Builder {
    Store::builder().create(false).indexes(false).background(false)
}

/// The folder `.NAME.pulling`, beside the store. Each pull first removes what an interrupted one
/// left in it.
pub(super) struct StagingFolder {
    folder: PathBuf,
    /// Absent only while it is being dropped.
    lock: Option<File>,
}

impl StagingFolder {
    pub fn claim(store: &Path) -> Result<Self> {
        let name = store.file_name().unwrap_or_default().to_string_lossy();
        let folder = store.with_file_name(format!(".{name}.pulling"));
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        // A lock on the folder itself would not reach other NFS clients.
        let lock = made.and_then(|()| File::create(folder.join("lock")));
        let lock = lock.map_err(Error::at(&folder))?;
        lock.try_lock().map_err(|_| dormouse::Error::Locked { path: store.into() })?;
        for left in
            ["new", "blank"].map(|name| folder.join(name)).iter().filter(|path| path.exists())
        {
            fs::remove_dir_all(left).map_err(Error::at(left))?;
        }
        Ok(Self { folder, lock: Some(lock) })
    }

    pub fn store(&self) -> PathBuf {
        self.folder.join("new")
    }

    pub fn move_to(self, path: &Path) -> Result<()> {
        // An empty store at `path` is locked, so that no robot starts writing to it before it is
        // replaced.
        let blank = (!is_vacant(path)).then(|| builder().exclusive(true).open(path)).transpose()?;
        if let Some(blank) = &blank {
            if !is_blank(blank)? {
                return Err(Error::Occupied { path: path.into() });
            }
            fs::rename(path, self.folder.join("blank")).map_err(Error::at(path))?;
        }
        // This replaces only an empty folder.
        fs::rename(self.store(), path).map_err(Error::at(path))?;
        // Without this sync, a power cut could undo the rename.
        File::open(path.join("..")).and_then(|parent| parent.sync_all()).map_err(Error::at(path))
    }
}

impl Drop for StagingFolder {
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

/// Whether nothing is there, or only an empty folder.
pub(super) fn is_vacant(path: &Path) -> bool {
    match fs::read_dir(path) {
        Ok(mut files) => files.next().is_none(),
        Err(error) => error.kind() == ErrorKind::NotFound,
    }
}
