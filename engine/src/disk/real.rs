//! The operating system's files.
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "this is the one place")]

use std::io::Seek;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::{fs, io};

use rustix::fs::{FallocateFlags, fallocate};

use super::lock::{ClaimFile, FileLock, claim_file, is_claim_file};
use super::{BLOCK_BYTES, Disk, File, Lock, Sharing};
use crate::format::names;

/// The owner may read and write every file of a store.
const FILE_MODE_MIN: u32 = 0o600;
/// The permissions that a file inherits from its folder: reading for anyone, and writing for the
/// group.
const FILE_MODE_INHERITED: u32 = 0o064;
const OTHERS: u32 = 0o007;
const GROUP_AND_OTHERS: u32 = 0o077;

/// The disk that a store uses unless it is given another.
///
/// A new store's folder is its owner's alone, and each new file follows its folder's mode, whatever
/// the umask. So `chmod -R g+rX` shares a store for good.
#[derive(Clone, Copy, Debug, Default)]
pub struct RealDisk;

impl Disk for RealDisk {
    fn create_folder(&self, path: &Path) -> io::Result<()> {
        fs::create_dir(path)
    }

    fn make_private(&self, folder: &Path) -> io::Result<()> {
        let mode = fs::metadata(folder)?.mode();
        // A folder that is open to a group and closed to others was shared on purpose.
        if mode & OTHERS == 0 {
            return Ok(());
        }
        // The claim's file took the folder's mode a moment ago. It is empty, so a failure is
        // harmless.
        let claim = folder.join(claim_file(names::WRITER_CLAIM));
        let _ = fs::set_permissions(claim, fs::Permissions::from_mode(FILE_MODE_MIN));
        let private = fs::Permissions::from_mode(mode & !GROUP_AND_OTHERS);
        unless_mode_is_fixed(fs::set_permissions(folder, private).inspect_err(|cause| {
            log::warn!("{} stays open to other accounts: {cause}", folder.display());
        }))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, u64)>> {
        let describe = |entry: fs::DirEntry| {
            // A live writer may have removed it since it was listed.
            let bytes = entry.metadata().map_or(0, |metadata| metadata.len());
            (entry.file_name().to_string_lossy().into_owned(), bytes)
        };
        let entries = fs::read_dir(folder)?.map(|entry| entry.map(describe));
        entries.filter(|entry| !matches!(entry, Ok((name, _)) if is_claim_file(name))).collect()
    }

    fn lock(&self, folder: &Path) -> io::Result<Lock> {
        Ok(Box::new(FileLock::acquire(fs::File::open(folder)?, Sharing::Exclusive)?))
    }

    fn claim(&self, folder: &Path, name: &str, sharing: Sharing) -> io::Result<Lock> {
        Ok(Box::new(ClaimFile::acquire(folder, name, sharing)?))
    }

    #[cfg(target_os = "linux")]
    fn watch(&self, folder: &Path) -> Box<dyn super::Watch> {
        // By default an account can have only 128 inotify instances.
        match super::watch::Inotify::new(folder) {
            Ok(events) => Box::new(events),
            Err(_) => Box::new(super::watch::Polling),
        }
    }

    fn open(&self, path: &Path, writable: bool) -> io::Result<Box<dyn File>> {
        Ok(without_access_times(fs::File::options().read(true).write(writable).open(path)?))
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn File>> {
        let mode = FILE_MODE_MIN | shared_mode(path.parent().ok_or(io::ErrorKind::NotFound)?)?;
        let file =
            fs::File::options().read(true).write(true).create_new(true).mode(mode).open(path)?;
        // The umask may have taken some of it away.
        if file.metadata()?.mode() & mode != mode {
            unless_mode_is_fixed(file.set_permissions(fs::Permissions::from_mode(mode)))?;
        }
        Ok(without_access_times(file))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    #[cfg(target_os = "linux")]
    fn exchange(&self, first: &Path, second: &Path) -> io::Result<()> {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        match renameat_with(CWD, first, CWD, second, RenameFlags::EXCHANGE) {
            Err(rustix::io::Errno::INVAL) => Err(io::ErrorKind::Unsupported.into()),
            result => Ok(result?),
        }
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        fs::File::open(folder)?.sync_all()
    }
}

/// The permissions that a new file in the folder gives other accounts.
fn shared_mode(folder: &Path) -> io::Result<u32> {
    let mode = fs::metadata(folder)?.mode();
    // A folder that is open to all may just be as `mkdir` left it, with the files' own modes
    // keeping them private. Then a new file allows no more than the log does.
    let log = fs::metadata(folder.join(names::LOG)).ok().filter(|_| mode & OTHERS != 0);
    Ok(log.map_or(mode, |log| mode & log.mode()) & FILE_MODE_INHERITED)
}

/// Ignores a failure to change a mode. Another account's folder, or a file system without modes,
/// can hold a store all the same.
fn unless_mode_is_fixed(changed: io::Result<()>) -> io::Result<()> {
    use io::ErrorKind::{PermissionDenied, Unsupported};
    match changed {
        Err(cause) if matches!(cause.kind(), PermissionDenied | Unsupported) => Ok(()),
        changed => changed,
    }
}

/// Keeping the time of access takes a tenth of a small read. Only a file's owner may turn it off.
fn without_access_times(file: fs::File) -> Box<dyn File> {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fcntl_setfl(&file, rustix::fs::OFlags::NOATIME);
    Box::new(file)
}

impl File for fs::File {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.read_exact_at(buffer, offset)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    fn bytes(&self) -> io::Result<u64> {
        // This seeks rather than call `stat`. Once a file's times have been read, Linux gives its
        // next write an exact time, and the next sync must then write the inode too.
        (&mut &*self).seek(io::SeekFrom::End(0))
    }

    fn block_bytes(&self) -> io::Result<u64> {
        // A block of f2fs or Btrfs is a page, which is 16 KiB on a Raspberry Pi 5. Larger figures,
        // as from NFS and ZFS, only say which transfers are fastest.
        const LARGE_BLOCK_BYTES: u64 = 16 << 10;
        let is_large = self.metadata()?.blksize() == LARGE_BLOCK_BYTES;
        Ok(if is_large { LARGE_BLOCK_BYTES } else { BLOCK_BYTES })
    }

    fn truncate(&self, bytes: u64) -> io::Result<()> {
        self.set_len(bytes)
    }

    fn allocate(&self, bytes: u64) -> io::Result<()> {
        match fallocate(self, FallocateFlags::empty(), 0, bytes) {
            // Such a file system cannot promise space, but is otherwise as good as any.
            Err(rustix::io::Errno::OPNOTSUPP) => self.set_len(bytes),
            result => Ok(result?),
        }
    }

    fn hold(&self) -> io::Result<()> {
        self.lock_shared()
    }

    fn hold_first(&self) -> io::Result<bool> {
        match self.try_lock() {
            Err(fs::TryLockError::WouldBlock) => Ok(false),
            locked => locked.map_err(io::Error::from).and_then(|()| self.hold()).map(|()| true),
        }
    }

    #[cfg(target_os = "linux")]
    fn drop_cache(&self) -> io::Result<()> {
        Ok(rustix::fs::fadvise(self, 0, None, rustix::fs::Advice::DontNeed)?)
    }

    #[cfg(target_os = "linux")]
    #[allow(unsafe_code, reason = "rustix does not have this call")]
    fn start_sync(&self) {
        use std::os::fd::AsRawFd;
        // SAFETY: it takes no pointer, and the descriptor is open. It waits for no write, so it
        // leaves every failure for the sync to report.
        unsafe { libc::sync_file_range(self.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
}
