//! A disk in RAM that fails on demand, the same way for the same seed.
//!
//! It keeps two versions of every file and folder: what a reader sees, and what was last synced.
//! A power cut makes up a third from the two, as unkindly as POSIX allows. See [`volume`].

mod volume;

use std::any::Any;
use std::collections::BTreeSet;
use std::io;
use std::panic::Location;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{Disk, File};
use volume::{Content, Volume};

/// What can go wrong at one operation of a [`SimulatedDisk`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// The battery is pulled. Every operation fails until [`SimulatedDisk::restart`], and what was
    /// not synced is lost, reordered or torn.
    PowerCut,
    /// The process is killed. Every operation fails until the restart, but the cache survives.
    Kill,
    /// One operation fails with an I/O error. A write is left half done, and a file's sync drops
    /// what it should have saved while readers go on seeing it, as on Linux.
    Io,
    /// One operation fails for lack of space. A write is left half done.
    NoSpace,
}

/// A disk for crash tests. Clones share it.
///
/// ```
/// use dormouse::disk::{Fault, SimulatedDisk};
/// use dormouse::{Memory, Metric, Store};
///
/// let disk = SimulatedDisk::new(7);
/// let builder = Store::builder().disk(disk.clone()).modality("visual", 2, Metric::L2);
/// let store = builder.open("/robot.mem")?;
/// let id = store.remember(Memory::new().vector("visual", [1.0, 2.0]))?;
///
/// disk.fail_after(1, Fault::PowerCut);
/// assert!(store.remember(Memory::new().vector("visual", [3.0, 4.0])).is_err());
/// drop(store);
/// disk.restart();
/// assert!(builder.open("/robot.mem")?.snapshot().contains(id));
/// # Ok::<(), dormouse::Error>(())
/// ```
#[derive(Clone)]
pub struct SimulatedDisk(Arc<Shared>);

struct Shared {
    machine: Mutex<Machine>,
    unstalled: Condvar,
}

#[derive(Default)]
struct Machine {
    volume: Volume,
    /// Rises at each restart, which ends all locks and open files.
    boot: u64,
    down: bool,
    stalled: bool,
    operations: u64,
    planned: Option<(u64, Fault)>,
    locks: BTreeSet<PathBuf>,
    sync_sites: BTreeSet<String>,
    skipped_sync_site: Option<String>,
}

impl SimulatedDisk {
    /// An empty disk with the folder `/`.
    pub fn new(seed: u64) -> Self {
        let machine = Mutex::new(Machine { volume: Volume::new(seed), ..Machine::default() });
        Self(Arc::new(Shared { machine, unstalled: Condvar::new() }))
    }

    /// Lets so many more operations through, and fails the next. Reads count too.
    pub fn fail_after(&self, operations: u64, fault: Fault) {
        let mut machine = self.machine();
        machine.planned = Some((machine.operations + operations, fault));
    }

    /// Whether the fault of [`fail_after`](Self::fail_after) is still to come.
    pub fn fault_is_pending(&self) -> bool {
        self.machine().planned.is_some()
    }

    /// Pulls the battery now.
    pub fn cut_power(&self) {
        self.machine().strike(Fault::PowerCut);
    }

    /// Starts a new process: locks and open files are gone, and so is any pending fault.
    pub fn restart(&self) {
        let mut machine = self.machine();
        machine.boot += 1;
        (machine.down, machine.planned) = (false, None);
        machine.locks.clear();
    }

    /// While stalled, every operation waits, reads included.
    pub fn set_stalled(&self, stalled: bool) {
        self.machine().stalled = stalled;
        self.0.unstalled.notify_all();
    }

    /// Sets the size of the disk. A removed file takes space for as long as it is open.
    pub fn set_capacity(&self, bytes: u64) {
        self.machine().volume.capacity = bytes;
    }

    /// How many operations there have been.
    pub fn operations(&self) -> u64 {
        self.machine().operations
    }

    /// The space in use.
    pub fn bytes_used(&self) -> u64 {
        self.machine().volume.bytes_used()
    }

    /// The most space that was in use at once since the last call.
    pub fn take_bytes_peak(&self) -> u64 {
        std::mem::take(&mut self.machine().volume.bytes_peak)
    }

    /// The places in the source that have asked for a sync.
    pub fn sync_sites(&self) -> Vec<String> {
        self.machine().sync_sites.iter().cloned().collect()
    }

    /// Ignores the syncs of one such place, to show that a test would notice their absence.
    pub fn skip_syncs_from(&self, site: &str) {
        self.machine().skipped_sync_site = Some(site.into());
    }

    fn machine(&self) -> MutexGuard<'_, Machine> {
        self.0.machine.lock()
    }

    /// Runs one operation, which is told whether it is about to be reported as failed.
    fn operate<T>(
        &self,
        boot: Option<u64>,
        operation: impl FnOnce(&mut Machine, bool) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut machine = self.machine();
        self.0.unstalled.wait_while(&mut machine, |machine| machine.stalled);
        if machine.down || boot.is_some_and(|boot| boot != machine.boot) {
            return Err(io::Error::other("the simulated machine is down"));
        }
        let now = machine.operations;
        machine.operations += 1;
        let Some((_, fault)) = machine.planned.take_if(|(when, _)| *when == now) else {
            return operation(&mut machine, false);
        };
        if matches!(fault, Fault::Io | Fault::NoSpace) {
            let _ = operation(&mut machine, true);
        }
        Err(machine.strike(fault))
    }

    /// Runs an operation that a fault leaves undone.
    fn whole<T>(
        &self,
        boot: Option<u64>,
        operation: impl FnOnce(&mut Machine) -> io::Result<T>,
    ) -> io::Result<T> {
        self.operate(boot, |machine, failing| {
            if failing { Err(io::ErrorKind::Other.into()) } else { operation(machine) }
        })
    }

    fn file(&self, machine: &Machine, content: Content, writable: bool) -> Box<dyn File> {
        Box::new(OpenFile { disk: self.clone(), boot: Some(machine.boot), content, writable })
    }
}

impl Machine {
    fn strike(&mut self, fault: Fault) -> io::Error {
        self.down |= matches!(fault, Fault::PowerCut | Fault::Kill);
        if fault == Fault::PowerCut {
            self.volume.cut_power();
        }
        match fault {
            Fault::NoSpace => io::ErrorKind::StorageFull.into(),
            _ => io::Error::other(format!("simulated fault: {fault:?}")),
        }
    }

    fn obeys_sync(&mut self, site: &Location<'_>) -> bool {
        let site = format!("{}:{}", site.file(), site.line());
        let obeys = self.skipped_sync_site.as_ref() != Some(&site);
        self.sync_sites.insert(site);
        obeys
    }
}

impl Disk for SimulatedDisk {
    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.whole(None, |machine| machine.volume.create_folder(path))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, u64)>> {
        self.whole(None, |machine| machine.volume.list(folder))
    }

    fn lock(&self, folder: &Path) -> io::Result<Box<dyn Any + Send + Sync>> {
        self.whole(None, |machine| {
            machine.volume.list(folder)?;
            if !machine.locks.insert(folder.into()) {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            let lock = Lock { disk: self.clone(), boot: machine.boot, folder: folder.into() };
            Ok(Box::new(lock) as _)
        })
    }

    fn open(&self, path: &Path, writable: bool) -> io::Result<Box<dyn File>> {
        self.whole(None, |machine| Ok(self.file(machine, machine.volume.open(path)?, writable)))
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn File>> {
        self.whole(None, |machine| {
            machine.volume.create(path).map(|content| self.file(machine, content, true))
        })
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.whole(None, |machine| machine.volume.rename(from, to))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.whole(None, |machine| machine.volume.remove(path))
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        let site = Location::caller();
        self.whole(None, |machine| {
            if machine.obeys_sync(site) {
                machine.volume.sync_folder(folder);
            }
            Ok(())
        })
    }
}

struct Lock {
    disk: SimulatedDisk,
    boot: u64,
    folder: PathBuf,
}

impl Drop for Lock {
    fn drop(&mut self) {
        let mut machine = self.disk.machine();
        if machine.boot == self.boot {
            machine.locks.remove(&self.folder);
        }
    }
}

struct OpenFile {
    disk: SimulatedDisk,
    boot: Option<u64>,
    content: Content,
    writable: bool,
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
        self.disk.whole(self.boot, |_| self.content.read(offset, buffer))
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.disk.operate(self.boot, |machine, failing| {
            let bytes = if failing { machine.volume.some_of(bytes) } else { bytes };
            self.resize(machine, |now| now.max(offset + bytes.len() as u64))?;
            self.content.write(offset, bytes);
            Ok(())
        })
    }

    fn bytes(&self) -> io::Result<u64> {
        self.disk.whole(self.boot, |_| Ok(self.content.bytes()))
    }

    fn truncate(&self, bytes: u64) -> io::Result<()> {
        self.disk.whole(self.boot, |machine| self.resize(machine, |_| bytes))
    }

    fn allocate(&self, bytes: u64) -> io::Result<()> {
        self.disk.whole(self.boot, |machine| self.resize(machine, |now| now.max(bytes)))
    }

    fn sync(&self) -> io::Result<()> {
        let site = Location::caller();
        self.disk.operate(self.boot, |machine, failing| {
            if machine.obeys_sync(site) {
                self.content.sync(failing);
            }
            Ok(())
        })
    }
}
