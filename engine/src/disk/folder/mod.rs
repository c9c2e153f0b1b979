//! A store's folder. It adds two rules to a [`Disk`], and the name of the file to each error.
//!
//! - The files never grow past the budget, because every write is counted before it is made.
//! - A failed sync is never retried, because the kernel has already dropped the pages that it could
//!   not write. The folder is *failed* instead, and refuses all further commits.

mod handle;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

pub(crate) use self::handle::Handle;
use super::{Disk, Lock, Sharing, Watch};
use crate::lock::Mutex;
use crate::{Error, Result};

/// The least that a torn write can damage, and the unit in which files take space.
pub(crate) const BLOCK_BYTES: u64 = 4096;

/// Tells the other writers that the files are about to change.
pub(crate) type ChangeHook = Box<dyn Fn() -> Result<()> + Send>;

pub(crate) struct Folder {
    disk: Arc<dyn Disk>,
    path: PathBuf,
    /// The length of each file. Only a writer keeps these, from [`Folder::count_files`] on, and
    /// they are right only in its turn.
    sizes: Mutex<BTreeMap<String, Arc<AtomicU64>>>,
    bytes_max: AtomicU64,
    /// Why the folder refuses commits, once it does.
    failure: OnceLock<String>,
    /// `None` once it has run.
    change_hook: Mutex<Option<ChangeHook>>,
}

impl Folder {
    pub fn new(disk: Arc<dyn Disk>, path: &Path) -> Result<Arc<Self>> {
        // Absolute, so that the program may change its working directory.
        let path = std::path::absolute(path).map_err(|cause| describe(path, cause))?;
        let (sizes, failure, change_hook) = Default::default();
        Ok(Arc::new(Self { disk, path, sizes, bytes_max: u64::MAX.into(), failure, change_hook }))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Another folder on the same disk.
    pub fn other(&self, path: &Path) -> Result<Arc<Self>> {
        Self::new(self.disk.clone(), path)
    }

    /// Makes the folder, and those above it. It may exist already.
    pub fn make(&self) -> Result<()> {
        let Some(parent) = self.path.parent() else { return Ok(()) };
        let mut made = self.disk.create_folder(&self.path);
        if made.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound) {
            self.other(parent)?.make()?;
            made = self.disk.create_folder(&self.path);
        }
        match made {
            Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
                Err(describe(&self.path, cause))
            }
            _ => Ok(()),
        }
    }

    pub fn make_private(&self) -> Result<()> {
        self.disk.make_private(&self.path).map_err(|cause| describe(&self.path, cause))
    }

    /// Makes the folder's name durable, and those above it, which an earlier try may have made.
    pub fn sync_path(&self) -> Result<()> {
        use io::ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem};
        for parent in self.path.ancestors().skip(1) {
            match self.disk.sync_folder(parent) {
                Ok(()) => {}
                // Another user's folder or a read-only root has nothing of ours to sync.
                Err(cause)
                    if matches!(
                        cause.kind(),
                        PermissionDenied | ReadOnlyFilesystem | InvalidInput
                    ) => {}
                Err(cause) => return Err(describe(parent, cause)),
            }
        }
        Ok(())
    }

    pub fn list(&self) -> Result<Vec<(String, u64)>> {
        self.disk.list(&self.path).map_err(|cause| self.describe_folder(cause))
    }

    pub fn lock(&self) -> Result<Lock> {
        self.disk.lock(&self.path).map_err(|cause| self.describe_folder(cause))
    }

    /// Takes a named lock. `None` if the disk has no claims, or no room even for an empty file.
    pub fn claim(&self, name: &str, sharing: Sharing) -> Result<Option<Lock>> {
        match self.disk.claim(&self.path, name, sharing) {
            Err(cause) if cause.kind() == io::ErrorKind::Unsupported => Ok(None),
            claim => match claim.map_err(|cause| self.describe_folder(cause)) {
                Err(Error::DiskFull { .. }) => Ok(None),
                claim => claim.map(Some),
            },
        }
    }

    pub fn watch(&self) -> Box<dyn Watch> {
        self.disk.watch(&self.path)
    }

    /// Sets a hook that runs once, before a file is next made, renamed, removed or resized. Returns
    /// the previous hook, if that has not run.
    pub fn replace_change_hook(&self, hook: Option<ChangeHook>) -> Option<ChangeHook> {
        std::mem::replace(&mut self.change_hook.lock(), hook)
    }

    pub fn run_change_hook(&self) -> Result<()> {
        let Some(hook) = self.replace_change_hook(None) else { return Ok(()) };
        let result = hook();
        if result.is_err() {
            // The change is not made, so the hook must run again before the next try.
            self.replace_change_hook(Some(hook));
        }
        result
    }

    fn describe_folder(&self, cause: io::Error) -> Error {
        let path = self.path.clone();
        match cause.kind() {
            io::ErrorKind::WouldBlock => Error::Locked { path },
            io::ErrorKind::NotFound => Error::NotAStore { path, reason: "it does not exist" },
            io::ErrorKind::NotADirectory => Error::NotAStore { path, reason: "it is not a folder" },
            _ => describe(&path, cause),
        }
    }

    /// `None` if there is no such file.
    pub fn open(self: &Arc<Self>, name: &str, writable: bool) -> Result<Option<Handle>> {
        let path = self.path.join(name);
        match self.disk.open(&path, writable).map_err(|cause| describe(&path, cause)) {
            Ok(file) => {
                let size = if writable { self.size(name) } else { Arc::default() };
                Ok(Some(Handle { file, path, size, folder: self.clone() }))
            }
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Opens a file that the store cannot do without.
    pub fn open_needed(self: &Arc<Self>, name: &str, writable: bool) -> Result<Handle> {
        let missing =
            || Error::Damaged { path: self.path.join(name), what: "it is missing".into() };
        self.open(name, writable)?.ok_or_else(missing)
    }

    /// Makes an empty file, replacing any leftover of that name.
    pub fn create(self: &Arc<Self>, name: &str) -> Result<Handle> {
        if self.sizes.lock().contains_key(name) {
            self.remove(name)?;
        }
        self.run_change_hook()?;
        let path = self.path.join(name);
        let file = self.disk.create(&path).map_err(|cause| describe(&path, cause))?;
        Ok(Handle { file, path, size: self.size(name), folder: self.clone() })
    }

    pub fn rename(&self, file: &mut Handle, name: &str) -> Result<()> {
        self.run_change_hook()?;
        let path = self.path.join(name);
        self.disk.rename(&file.path, &path).map_err(|cause| describe(&path, cause))?;
        let mut sizes = self.sizes.lock();
        sizes.retain(|_, size| !Arc::ptr_eq(size, &file.size));
        sizes.insert(name.into(), file.size.clone());
        file.path = path;
        Ok(())
    }

    /// Swaps the names of `file`, which is called `own_name`, and of the file called `name`. If the
    /// disk cannot swap names, that other file is replaced.
    pub fn exchange(&self, file: &mut Handle, own_name: &str, name: &str) -> Result<()> {
        self.run_change_hook()?;
        let path = self.path.join(name);
        match self.disk.exchange(&file.path, &path) {
            Err(cause) if cause.kind() == io::ErrorKind::Unsupported => {
                return self.rename(file, name);
            }
            result => result.map_err(|cause| describe(&path, cause))?,
        }
        let mut sizes = self.sizes.lock();
        let other = sizes.insert(name.into(), file.size.clone());
        sizes.insert(own_name.into(), other.unwrap_or_default());
        file.path = path;
        Ok(())
    }

    /// Does nothing if there is no such file.
    pub fn remove(&self, name: &str) -> Result<()> {
        self.run_change_hook()?;
        let path = self.path.join(name);
        match self.disk.remove(&path).map_err(|cause| describe(&path, cause)) {
            Err(error) if !error.is_not_found() => return Err(error),
            _ => self.sizes.lock().remove(name),
        };
        Ok(())
    }

    #[track_caller]
    pub fn sync(&self) -> Result<()> {
        self.check_writable()?;
        self.disk.sync_folder(&self.path).map_err(|cause| self.fail(describe(&self.path, cause)))
    }

    /// Makes the folder refuse all further commits. Returns the error to pass on.
    pub fn fail(&self, error: Error) -> Error {
        self.failure.get_or_init(|| error.to_string());
        match error {
            // Callers retry after `DiskFull`, and this must not be retried.
            Error::DiskFull { path } => {
                Error::Io { path, cause: io::ErrorKind::StorageFull.into() }
            }
            error => error,
        }
    }

    pub fn check_writable(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |cause| Err(Error::Failed { cause: cause.clone() }))
    }

    /// Sets the names and lengths of the files that count against the budget.
    pub fn count_files(&self, files: impl Iterator<Item = (String, u64)>) {
        let mut sizes = self.sizes.lock();
        // An open file shares its counter with this map, so existing counters are kept.
        let mut cells = std::mem::take(&mut *sizes);
        for (name, bytes) in files {
            let cell = cells.remove(&name).unwrap_or_default();
            cell.store(bytes, Relaxed);
            sizes.insert(name, cell);
        }
    }

    /// Removes those of the counted files whose names are `chosen`.
    pub fn remove_all(&self, chosen: impl Fn(&str) -> bool) -> Result<()> {
        let names: Vec<_> = self.sizes.lock().keys().filter(|name| chosen(name)).cloned().collect();
        names.iter().try_for_each(|name| self.remove(name))
    }

    pub fn set_budget(&self, bytes_max: Option<u64>) {
        self.bytes_max.store(bytes_max.unwrap_or(u64::MAX), Relaxed);
    }

    /// The space that the chosen files take.
    pub fn bytes_of(&self, chosen: impl Fn(&str) -> bool) -> u64 {
        let sizes = self.sizes.lock();
        let sizes = sizes.iter().filter(|(name, _)| chosen(name));
        sizes.map(|(_, size)| size.load(Relaxed).next_multiple_of(BLOCK_BYTES)).sum()
    }

    /// The space that all files take, with a block for the folder itself.
    pub fn bytes(&self) -> u64 {
        BLOCK_BYTES + self.bytes_of(|_| true)
    }

    fn size(&self, name: &str) -> Arc<AtomicU64> {
        self.sizes.lock().entry(name.into()).or_default().clone()
    }
}

fn describe(path: &Path, cause: io::Error) -> Error {
    let path = path.to_owned();
    match cause.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Error::DiskFull { path },
        _ => Error::Io { path, cause },
    }
}
