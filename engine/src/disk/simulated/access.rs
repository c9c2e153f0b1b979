//! The operations of the simulated disk, each of which may meet a fault.

use std::io;
use std::panic::Location;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::MutexGuard;

use super::volume::FileData;
use super::{Fault, Held, Machine, SimulatedDisk};
use crate::disk::{Disk, File, Lock, Sharing};

impl SimulatedDisk {
    /// Runs one operation, or the fault that is due in its place. If the fault is an I/O error, the
    /// operation runs too and is told so, which lets it leave its work half done.
    fn operate<T>(
        &self,
        boot: Option<u64>,
        is_read: bool,
        operation: impl FnOnce(&mut Machine, bool) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut machine = self.machine();
        let now = machine.operations;
        if let Some((_, job)) = machine.interruption.take_if(|(due, _)| *due <= now) {
            MutexGuard::unlocked(&mut machine, job);
        }
        machine.waiting += 1;
        self.shared.unstalled.wait_while(&mut machine, |machine| machine.stalled);
        machine.waiting -= 1;
        if machine.down
            || machine.killed.contains(&self.process)
            || boot.is_some_and(|boot| boot != machine.boot)
        {
            return Err(io::Error::other("the simulated machine is down"));
        }
        let Some(fault) = machine.count(is_read) else { return operation(&mut machine, false) };
        if fault == Fault::Panic {
            // Unlike `panic!`, this prints nothing.
            std::panic::resume_unwind(Box::new("simulated panic"));
        }
        if matches!(fault, Fault::Io | Fault::NoSpace) {
            let _ = operation(&mut machine, true);
        }
        Err(machine.strike(fault, self.process))
    }

    fn read<T>(
        &self,
        boot: Option<u64>,
        operation: impl FnOnce(&mut Machine) -> io::Result<T>,
    ) -> io::Result<T> {
        self.operate(boot, true, unless_failing(operation))
    }

    /// Makes a change that a fault leaves undone.
    fn change<T>(
        &self,
        boot: Option<u64>,
        operation: impl FnOnce(&mut Machine) -> io::Result<T>,
    ) -> io::Result<T> {
        self.operate(boot, false, unless_failing(operation))
    }

    fn take(&self, folder: &Path, path: PathBuf, sharing: Sharing) -> io::Result<Lock> {
        self.read(None, |machine| {
            machine.volume.list(folder)?;
            let shares =
                |held: &Held| (held.sharing, sharing) == (Sharing::Shared, Sharing::Shared);
            if machine.locks.values().any(|held| held.path == path && !shares(held)) {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            machine.last_lock += 1;
            machine.locks.insert(machine.last_lock, Held { path, sharing, process: self.process });
            Ok(Box::new(Holder { disk: self.clone(), number: machine.last_lock }) as _)
        })
    }

    fn file(&self, machine: &Machine, content: FileData, writable: bool) -> Box<dyn File> {
        Box::new(OpenFile {
            disk: self.clone(),
            boot: Some(machine.boot),
            failures_heard: content.count_failures(false).into(),
            content,
            writable,
            hold: OnceLock::new(),
        })
    }
}

fn unless_failing<T>(
    operation: impl FnOnce(&mut Machine) -> io::Result<T>,
) -> impl FnOnce(&mut Machine, bool) -> io::Result<T> {
    |machine, failing| if failing { Err(io::ErrorKind::Other.into()) } else { operation(machine) }
}

impl Disk for SimulatedDisk {
    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.change(None, |machine| machine.volume.create_folder(path))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, u64)>> {
        self.read(None, |machine| machine.volume.list(folder))
    }

    fn lock(&self, folder: &Path) -> io::Result<Lock> {
        self.take(folder, folder.into(), Sharing::Exclusive)
    }

    fn claim(&self, folder: &Path, name: &str, sharing: Sharing) -> io::Result<Lock> {
        self.take(folder, folder.join(name), sharing)
    }

    fn open(&self, path: &Path, writable: bool) -> io::Result<Box<dyn File>> {
        self.read(None, |machine| Ok(self.file(machine, machine.volume.open(path)?, writable)))
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn File>> {
        self.change(None, |machine| {
            machine.volume.create(path).map(|content| self.file(machine, content, true))
        })
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.change(None, |machine| machine.volume.rename(from, to))
    }

    fn exchange(&self, first: &Path, second: &Path) -> io::Result<()> {
        self.change(None, |machine| machine.volume.exchange(first, second))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.change(None, |machine| machine.volume.remove(path))
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        let site = Location::caller();
        self.operate(None, false, |machine, failing| {
            if machine.obeys_sync(site, failing) && !failing {
                machine.volume.sync_folder(folder);
            }
            Ok(())
        })
    }
}

struct Holder {
    disk: SimulatedDisk,
    number: u64,
}

impl Drop for Holder {
    fn drop(&mut self) {
        self.disk.machine().locks.remove(&self.number);
    }
}

struct OpenFile {
    disk: SimulatedDisk,
    boot: Option<u64>,
    content: FileData,
    writable: bool,
    hold: OnceLock<Arc<()>>,
    /// As on Linux, each open file hears once of the failed syncs since it was opened.
    failures_heard: AtomicU64,
}

impl OpenFile {
    fn resize(&self, machine: &mut Machine, bytes: impl Fn(u64) -> u64) -> io::Result<()> {
        if !self.writable {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        machine.volume.resize(&self.content, bytes(self.content.bytes()))
    }
}

impl File for OpenFile {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.disk.read(self.boot, |_| self.content.read(offset, buffer))
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.disk.operate(self.boot, false, |machine, failing| {
            let bytes = if failing { machine.volume.some_of(bytes) } else { bytes };
            self.resize(machine, |now| now.max(offset + bytes.len() as u64))?;
            self.content.write(offset, bytes);
            Ok(())
        })
    }

    fn bytes(&self) -> io::Result<u64> {
        self.disk.read(self.boot, |_| Ok(self.content.bytes()))
    }

    fn block_bytes(&self) -> io::Result<u64> {
        Ok(self.disk.machine().volume.block_bytes)
    }

    fn truncate(&self, bytes: u64) -> io::Result<()> {
        self.disk.change(self.boot, |machine| self.resize(machine, |_| bytes))
    }

    fn allocate(&self, bytes: u64) -> io::Result<()> {
        self.disk.change(self.boot, |machine| self.resize(machine, |now| now.max(bytes)))
    }

    fn hold(&self) -> io::Result<()> {
        self.hold_first().map(drop)
    }

    fn hold_first(&self) -> io::Result<bool> {
        // The file's contents hold one reference, and this open file the other.
        self.disk.read(self.boot, |_| {
            Ok(Arc::strong_count(self.hold.get_or_init(|| self.content.hold())) == 2)
        })
    }

    fn drop_cache(&self) -> io::Result<()> {
        self.disk.read(self.boot, |_| {
            self.content.drop_cache();
            Ok(())
        })
    }

    fn sync(&self) -> io::Result<()> {
        let site = Location::caller();
        self.disk.operate(self.boot, false, |machine, failing| {
            let failures = self.content.count_failures(failing);
            let has_failed = self.failures_heard.swap(failures, Relaxed) < failures;
            if machine.obeys_sync(site, has_failed) {
                self.content.sync(!failing || machine.volume.rng.u8(..3) == 0);
            }
            if has_failed { Err(rustix::io::Errno::IO.into()) } else { Ok(()) }
        })
    }
}
