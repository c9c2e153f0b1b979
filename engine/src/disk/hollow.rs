//! A disk whose files have lengths but no contents, for trying out what a commit would take.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Disk, File, Lock};
use crate::lock::Mutex;

/// It has one folder, and its files read as zeros.
pub(crate) struct HollowDisk {
    files: Mutex<HashMap<PathBuf, HollowFile>>,
    block_bytes: u64,
}

#[derive(Clone)]
struct HollowFile {
    bytes: Arc<AtomicU64>,
    block_bytes: u64,
}

impl HollowDisk {
    pub fn new(files: impl Iterator<Item = (PathBuf, u64)>, block_bytes: u64) -> Self {
        let files = files
            .map(|(path, bytes)| (path, HollowFile { bytes: Arc::new(bytes.into()), block_bytes }));
        Self { files: Mutex::new(files.collect()), block_bytes }
    }

    fn take(&self, path: &Path) -> io::Result<HollowFile> {
        self.files.lock().remove(path).ok_or(ErrorKind::NotFound.into())
    }
}

impl Disk for HollowDisk {
    fn create_folder(&self, _: &Path) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    fn list(&self, _: &Path) -> io::Result<Vec<(String, u64)>> {
        Err(ErrorKind::Unsupported.into())
    }

    fn lock(&self, _: &Path) -> io::Result<Lock> {
        Err(ErrorKind::Unsupported.into())
    }

    fn open(&self, path: &Path, _: bool) -> io::Result<Box<dyn File>> {
        Ok(Box::new(self.files.lock().get(path).ok_or(ErrorKind::NotFound)?.clone()))
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn File>> {
        let file = HollowFile { bytes: Arc::default(), block_bytes: self.block_bytes };
        self.files.lock().insert(path.into(), file.clone());
        Ok(Box::new(file))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let file = self.take(from)?;
        self.files.lock().insert(to.into(), file);
        Ok(())
    }

    fn exchange(&self, first: &Path, second: &Path) -> io::Result<()> {
        let swapped = [(first.into(), self.take(second)?), (second.into(), self.take(first)?)];
        self.files.lock().extend(swapped);
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.take(path).map(drop)
    }

    fn sync_folder(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }
}

impl File for HollowFile {
    fn read_at(&self, _: u64, buffer: &mut [u8]) -> io::Result<()> {
        buffer.fill(0);
        Ok(())
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.allocate(offset + bytes.len() as u64)
    }

    fn bytes(&self) -> io::Result<u64> {
        Ok(self.bytes.load(Relaxed))
    }

    fn block_bytes(&self) -> io::Result<u64> {
        Ok(self.block_bytes)
    }

    fn truncate(&self, bytes: u64) -> io::Result<()> {
        self.bytes.store(bytes, Relaxed);
        Ok(())
    }

    fn allocate(&self, bytes: u64) -> io::Result<()> {
        self.bytes.fetch_max(bytes, Relaxed);
        Ok(())
    }

    fn hold_first(&self) -> io::Result<bool> {
        Ok(true)
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}
