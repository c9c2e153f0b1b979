//! A disk on which a store can be filled, commit by commit, before it exists for anyone else.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::disk::{Disk, File, Lock};
use crate::format::names::{FIRST_LOG, LOG};

/// Keeps the log under the name that marks a store as unfinished, while the store sees it as `log`.
pub(super) struct UnfinishedDisk(pub Arc<dyn Disk>);

fn real(path: &Path) -> PathBuf {
    if path.ends_with(LOG) { path.with_file_name(FIRST_LOG) } else { path.into() }
}

impl Disk for UnfinishedDisk {
    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.0.create_folder(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, u64)>> {
        let shown = |(name, bytes)| (if name == FIRST_LOG { LOG.into() } else { name }, bytes);
        Ok(self.0.list(folder)?.into_iter().map(shown).collect())
    }

    fn lock(&self, _: &Path) -> io::Result<Lock> {
        // Salvage holds the real lock throughout.
        Ok(Box::new(()))
    }

    fn open(&self, path: &Path, writable: bool) -> io::Result<Box<dyn File>> {
        self.0.open(&real(path), writable)
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn File>> {
        self.0.create(&real(path))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let (from, to) = (real(from), real(to));
        if from == to { Ok(()) } else { self.0.rename(&from, &to) }
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.0.remove(&real(path))
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        self.0.sync_folder(folder)
    }
}
