//! The writer's lock on a real folder.
//!
//! It has two parts. The lock on the folder itself keeps out the writers of this computer, but NFS
//! does not tell its server of it. So the writer also locks an empty file, which NFS does pass on.
//! That file exists only while the lock is held, or after a crash, when it is simply locked again.
#![allow(clippy::disallowed_types, reason = "it is part of the real disk")]

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags, fchmod, openat, unlinkat};

pub(super) const LOCK_FILE: &str = "dormouse.lock";

pub(super) struct FolderLock {
    folder: File,
    file: Option<File>,
    /// A forked child shares the descriptors, and must leave the lock to this process.
    process: u32,
}

impl FolderLock {
    /// Fails at once with `WouldBlock` if another has it.
    pub fn acquire(path: &Path) -> io::Result<Self> {
        let folder = File::open(path)?;
        folder.try_lock()?;
        let mut lock = Self { folder, file: None, process: std::process::id() };
        let file = match lock.open_file() {
            // Forgetting must work on a disk that has no room even for an empty file.
            Err(error) if is_out_of_room(&error) => return Ok(lock),
            opened => opened?,
        };
        file.try_lock()?;
        // Another computer's writer may have removed the file between its opening and its locking.
        if file.metadata()?.ino() != lock.open_file()?.metadata()?.ino() {
            return Err(ErrorKind::WouldBlock.into());
        }
        lock.file = Some(file);
        Ok(lock)
    }

    /// For writing, or NFS would refuse an exclusive lock.
    fn open_file(&self) -> io::Result<File> {
        let folder = self.folder.metadata()?;
        let mode = Mode::from_raw_mode((folder.mode() & 0o666) as _);
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let file = File::from(openat(&self.folder, LOCK_FILE, flags, mode)?);
        // After a crash, all who may write the store must be able to open it. Only its maker can
        // see to that, and only root can give it away.
        _ = fchmod(&file, mode);
        _ = fchown(&file, Some(folder.uid()), Some(folder.gid()));
        Ok(file)
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            return;
        }
        // Closing is not enough: a child between fork and exec shares the descriptors.
        if let Some(file) = self.file.take() {
            _ = unlinkat(&self.folder, LOCK_FILE, AtFlags::empty());
            _ = file.unlock();
        }
        _ = self.folder.unlock();
    }
}

fn is_out_of_room(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}
