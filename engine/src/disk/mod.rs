//! All file access, behind one trait, so that tests can cut the power at any moment.
//!
//! [`RealDisk`] is the operating system's files. With the feature `simulation`, `SimulatedDisk` is
//! a disk in RAM that fails on demand.

mod folder;
mod header;
mod hollow;
mod lock;
mod real;
#[cfg(feature = "simulation")]
mod simulated;
mod stream;
mod watch;

use std::any::Any;
use std::io;
use std::path::Path;

pub(crate) use folder::{BLOCK_BYTES, Folder, Handle};
pub(crate) use hollow::HollowDisk;
pub use real::RealDisk;
#[cfg(feature = "simulation")]
pub use simulated::{Fault, SimulatedDisk};
pub(crate) use stream::Stream;
pub use watch::Watch;

/// A lock or a claim. It ends when this is dropped or the process dies.
pub type Lock = Box<dyn Any + Send + Sync>;

/// Whether others may hold a claim at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// They may, if they share it too.
    Shared,
    /// They may not.
    Exclusive,
}

/// A file system. Nothing is durable until it is synced: a file's bytes by [`File::sync`], and its
/// name by [`Disk::sync_folder`].
#[allow(clippy::missing_errors_doc, reason = "they are the operating system's")]
pub trait Disk: Send + Sync {
    /// Makes a folder in one that exists.
    fn create_folder(&self, path: &Path) -> io::Result<()>;
    /// Closes an empty folder to other accounts, before a store is made in it.
    fn make_private(&self, _folder: &Path) -> io::Result<()> {
        Ok(())
    }
    /// The name and length of each entry.
    fn list(&self, folder: &Path) -> io::Result<Vec<(String, u64)>>;
    /// Takes the folder's lock, or fails at once with `WouldBlock`.
    fn lock(&self, folder: &Path) -> io::Result<Lock>;
    /// Takes one of the folder's named locks, or fails at once with `WouldBlock`. A disk that has
    /// none fails with `Unsupported`, and then a store on it has one writer at a time.
    fn claim(&self, _folder: &Path, _name: &str, _sharing: Sharing) -> io::Result<Lock> {
        Err(io::ErrorKind::Unsupported.into())
    }
    /// Starts to listen for writes in the folder. The default polls every 2 ms.
    fn watch(&self, _folder: &Path) -> Box<dyn Watch> {
        Box::new(watch::Polling)
    }
    /// Opens a file that exists.
    fn open(&self, path: &Path, writable: bool) -> io::Result<Box<dyn File>>;
    /// Makes a file that does not exist yet.
    fn create(&self, path: &Path) -> io::Result<Box<dyn File>>;
    /// Renames a file within its folder, replacing any other, in one step even across a crash.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Swaps the names of two files of one folder, in one step even across a crash. A disk that
    /// cannot do this fails with `Unsupported`. The store then renames instead, which costs more
    /// writes.
    fn exchange(&self, _first: &Path, _second: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
    /// Removes a file's name. Those who have it open can still read it.
    fn remove(&self, path: &Path) -> io::Result<()>;
    /// Makes the folder's names durable.
    #[track_caller]
    fn sync_folder(&self, folder: &Path) -> io::Result<()>;
}

/// An open file. Reads and writes name their position, so threads can share it.
#[allow(clippy::missing_errors_doc, reason = "they are the operating system's")]
pub trait File: Send + Sync {
    /// Fills the buffer, or fails with `UnexpectedEof`.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;
    /// Writes all the bytes. After a failure, any part of them may have been written.
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    /// The file's length.
    fn bytes(&self) -> io::Result<u64>;
    /// The size of the blocks that its file system writes whole: a multiple of 4 KiB.
    fn block_bytes(&self) -> io::Result<u64> {
        Ok(BLOCK_BYTES)
    }
    /// Shortens the file.
    fn truncate(&self, bytes: u64) -> io::Result<()>;
    /// Lengthens the file with zeros that take real space.
    fn allocate(&self, bytes: u64) -> io::Result<()>;
    /// Marks the file as in use, for all processes, until it is closed.
    fn hold(&self) -> io::Result<()> {
        Ok(())
    }
    /// Holds the file if nobody else does, and returns whether it did.
    fn hold_first(&self) -> io::Result<bool> {
        Ok(false)
    }
    /// Makes the next reads show what the disk holds. After a failed sync the cache may differ.
    fn drop_cache(&self) -> io::Result<()> {
        Ok(())
    }
    /// Starts to write to the disk what [`sync`](Self::sync) will wait for. It is only a hint.
    fn start_sync(&self) {}
    /// Makes the file's bytes and length durable.
    #[track_caller]
    fn sync(&self) -> io::Result<()>;
}
