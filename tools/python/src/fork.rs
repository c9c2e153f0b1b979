//! Keeping a forked child away from its parent's stores.
//!
//! The child has their files, but none of their threads. It must neither use a store nor drop one,
//! which would write to it, and it must not keep its lock alive after the parent's death.

use std::cell::RefCell;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use dormouse::disk::{Disk, File, Lock, RealDisk, Sharing, Watch};
use pyo3::prelude::*;

use crate::errors::exception;
use crate::lock::lock;

/// How many forks lie between the first process and this one.
static GENERATION: AtomicU32 = AtomicU32::new(0);

/// What a child starts without. It is locked across a fork, so that no lost thread holds it.
pub static UNINHERITED: Mutex<Uninherited> = Mutex::new(Uninherited::NOTHING);

pub struct Uninherited {
    locks: Vec<(u64, Lock)>,
    /// The log messages that wait for Python, each after Python's number for its level.
    pub messages: Vec<(u8, String)>,
}

impl Uninherited {
    const NOTHING: Self = Self { locks: Vec::new(), messages: Vec::new() };
}

thread_local!(static FORKING: RefCell<Option<MutexGuard<'static, Uninherited>>> = RefCell::default());

/// Python's own fork hooks would not do: it may hand the GIL to another thread between them.
#[allow(unsafe_code, reason = "the standard library has no fork hooks")]
pub fn install() -> io::Result<()> {
    // SAFETY: the hooks take no arguments, and Python never unloads an extension module.
    let code = unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}

extern "C" fn before() {
    FORKING.set(Some(lock(&UNINHERITED)));
}

extern "C" fn in_parent() {
    FORKING.take();
}

extern "C" fn in_child() {
    GENERATION.fetch_add(1, Relaxed);
    if let Some(mut uninherited) = FORKING.take() {
        // In a child, dropping a lock only closes it, and leaves it to the parent.
        *uninherited = Uninherited::NOTHING;
    }
}

/// A value that only the process which made it can use or drop.
pub struct ProcessLocal<T> {
    value: Option<T>,
    generation: u32,
}

impl<T> ProcessLocal<T> {
    pub fn new(value: T) -> Self {
        Self { value: Some(value), generation: GENERATION.load(Relaxed) }
    }

    pub fn here(&self) -> Option<&T> {
        self.value.as_ref().filter(|_| self.generation == GENERATION.load(Relaxed))
    }

    pub fn get(&self, py: Python<'_>) -> PyResult<&T> {
        let message = "the store was opened before this process was forked; open it again here";
        self.here().ok_or_else(|| exception(py, "ForkedError", (message,)))
    }
}

impl<T> Drop for ProcessLocal<T> {
    fn drop(&mut self) {
        if self.here().is_none() {
            std::mem::forget(self.value.take());
        }
    }
}

/// The real disk, with its locks kept where a child can let go of them.
pub struct ForkSafeDisk;

/// The number of one of the locks.
struct KeptLock(u64);

impl KeptLock {
    fn take(take: impl FnOnce() -> io::Result<Lock>) -> io::Result<Lock> {
        let locks = &mut lock(&UNINHERITED).locks;
        let number = locks.last().map_or(0, |(last, _)| last + 1);
        locks.push((number, take()?));
        Ok(Box::new(Self(number)))
    }
}

impl Drop for KeptLock {
    fn drop(&mut self) {
        lock(&UNINHERITED).locks.retain(|(number, _)| *number != self.0);
    }
}

impl Disk for ForkSafeDisk {
    fn lock(&self, folder: &Path) -> io::Result<Lock> {
        KeptLock::take(|| RealDisk.lock(folder))
    }

    fn claim(&self, folder: &Path, name: &str, sharing: Sharing) -> io::Result<Lock> {
        KeptLock::take(|| RealDisk.claim(folder, name, sharing))
    }

    fn watch(&self, folder: &Path) -> Box<dyn Watch> {
        RealDisk.watch(folder)
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        RealDisk.create_folder(path)
    }

    fn make_private(&self, folder: &Path) -> io::Result<()> {
        RealDisk.make_private(folder)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, u64)>> {
        RealDisk.list(folder)
    }

    fn open(&self, path: &Path, writable: bool) -> io::Result<Box<dyn File>> {
        RealDisk.open(path, writable)
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn File>> {
        RealDisk.create(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        RealDisk.rename(from, to)
    }

    fn exchange(&self, first: &Path, second: &Path) -> io::Result<()> {
        RealDisk.exchange(first, second)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        RealDisk.remove(path)
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        RealDisk.sync_folder(folder)
    }
}
