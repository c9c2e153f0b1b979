//! One open file, whose growth counts against the budget.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{BLOCK_BYTES, Folder, describe};
use crate::disk::File;
use crate::{Error, Result};

/// An open file of a [`Folder`].
pub(crate) struct Handle {
    pub(super) file: Box<dyn File>,
    pub(super) path: PathBuf,
    pub(super) size: Arc<AtomicU64>,
    pub(super) folder: Arc<Folder>,
}

impl Handle {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn folder(&self) -> &Arc<Folder> {
        &self.folder
    }

    pub fn bytes(&self) -> Result<u64> {
        self.file.bytes().map_err(|cause| self.describe(cause))
    }

    pub fn block_bytes(&self) -> Result<u64> {
        self.file.block_bytes().map_err(|cause| self.describe(cause))
    }

    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.file.read_at(offset, buffer).map_err(|cause| self.describe(cause))
    }

    /// Counts the file as this long, if the budget allows.
    fn grow_to(&self, bytes: u64) -> Result<()> {
        let blocks = |bytes: u64| bytes.next_multiple_of(BLOCK_BYTES);
        let growth = blocks(bytes).saturating_sub(blocks(self.size.load(Relaxed)));
        let bytes_max = self.folder.bytes_max.load(Relaxed);
        if growth > 0 && bytes_max < u64::MAX && self.folder.bytes() + growth > bytes_max {
            return Err(Error::BudgetFull { bytes_max });
        }
        if growth > 0 {
            self.folder.run_change_hook()?;
        }
        self.size.fetch_max(bytes, Relaxed);
        Ok(())
    }

    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.grow_to(offset + bytes.len() as u64)?;
        self.file.write_at(offset, bytes).map_err(|cause| self.describe(cause))
    }

    pub fn allocate(&self, bytes: u64) -> Result<()> {
        self.grow_to(bytes)?;
        self.file.allocate(bytes).map_err(|cause| self.describe(cause))
    }

    pub fn truncate(&self, bytes: u64) -> Result<()> {
        self.folder.run_change_hook()?;
        self.file.truncate(bytes).map_err(|cause| self.describe(cause))?;
        self.size.store(bytes, Relaxed);
        Ok(())
    }

    pub fn hold(&self) -> Result<()> {
        self.file.hold().map_err(|cause| self.describe(cause))
    }

    pub fn hold_first(&self) -> Result<bool> {
        self.file.hold_first().map_err(|cause| self.describe(cause))
    }

    pub fn drop_cache(&self) -> Result<()> {
        self.file.drop_cache().map_err(|cause| self.describe(cause))
    }

    pub fn start_sync(&self) {
        self.file.start_sync();
    }

    #[track_caller]
    pub fn sync(&self) -> Result<()> {
        self.folder.check_writable()?;
        self.file.sync().map_err(|cause| self.folder.fail(self.describe(cause)))
    }

    pub fn damaged(&self, what: impl Into<String>) -> Error {
        Error::Damaged { path: self.path.clone(), what: what.into() }
    }

    /// Turns an I/O error into the engine's own, with this file's name.
    pub fn describe(&self, cause: io::Error) -> Error {
        match cause.downcast::<Error>() {
            Ok(ours) => ours,
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                self.damaged("it is cut short")
            }
            Err(cause) => describe(&self.path, cause),
        }
    }
}
