//! A disk in RAM that fails on demand, the same way for the same seed.
//!
//! It keeps two versions of every file and folder: what a reader sees, and what was last synced.
//! A power cut makes up a third from the two, as unkindly as POSIX allows. See [`volume`].

mod access;
mod volume;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::panic::Location;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Sharing;
use volume::Volume;

/// What can go wrong at one operation of a [`SimulatedDisk`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// The battery is pulled. Every operation fails until [`SimulatedDisk::restart`], and what was
    /// not synced is lost, reordered or torn.
    PowerCut,
    /// The process is killed. Its locks end and its operations fail until the restart, but the
    /// cache and any [other process](SimulatedDisk::other_process) survive.
    Kill,
    /// One operation fails with an I/O error. A write is left half done, and a file's sync may drop
    /// what it should have saved while readers go on seeing it, as on Linux.
    Io,
    /// One operation fails for lack of space. A write is left half done.
    NoSpace,
    /// The thread panics in place of one operation, as a bug in the program might make it.
    Panic,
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
pub struct SimulatedDisk {
    shared: Arc<Host>,
    process: u64,
}

/// What all processes of the simulated machine share.
struct Host {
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
    waiting: usize,
    operations: u64,
    /// A fault, and how many operations it still lets through.
    planned: Option<(u64, Fault)>,
    /// A job, and the number of the operation that it comes before.
    interruption: Option<(u64, Box<dyn FnOnce() + Send>)>,
    syncs_after_failure: Option<u64>,
    last_process: u64,
    killed: BTreeSet<u64>,
    last_lock: u64,
    locks: BTreeMap<u64, Held>,
    sync_sites: BTreeSet<String>,
    skipped_sync_site: Option<String>,
}

/// A folder's lock, or one of its claims.
struct Held {
    path: PathBuf,
    sharing: Sharing,
    process: u64,
}

impl SimulatedDisk {
    /// An empty disk with the folder `/`.
    pub fn new(seed: u64) -> Self {
        let machine = Mutex::new(Machine { volume: Volume::new(seed), ..Machine::default() });
        Self { shared: Arc::new(Host { machine, unstalled: Condvar::new() }), process: 0 }
    }

    /// The same disk, as a new process on the same machine has it.
    #[must_use]
    pub fn other_process(&self) -> Self {
        let mut machine = self.machine();
        machine.last_process += 1;
        Self { shared: self.shared.clone(), process: machine.last_process }
    }

    /// Lets so many more operations through, and fails the next. Reads count for [`Fault::Io`]
    /// alone: they need no space, and a crash in one is a crash before the next write.
    pub fn fail_after(&self, operations: u64, fault: Fault) {
        self.machine().planned = Some((operations, fault));
    }

    /// Calls off the fault of [`fail_after`](Self::fail_after), and says whether it was still to
    /// come.
    pub fn cancel_fault(&self) -> bool {
        self.machine().planned.take().is_some()
    }

    /// Whether the fault of [`fail_after`](Self::fail_after) is still to come.
    pub fn fault_is_pending(&self) -> bool {
        self.machine().planned.is_some()
    }

    /// Lets so many more operations through, and holds the next until `job` has run. It may use
    /// the disk, as another process would at that moment.
    pub fn interrupt_after(&self, operations: u64, job: impl FnOnce() + Send + 'static) {
        let due = self.operations() + operations;
        // Dropping the last job may close a store, which needs the disk.
        let _last = self.machine().interruption.replace((due, Box::new(job)));
    }

    /// Pulls the battery now.
    pub fn cut_power(&self) {
        self.machine().strike(Fault::PowerCut, self.process);
    }

    /// Starts every process anew: locks and open files are gone, and so is any pending fault.
    pub fn restart(&self) {
        let mut machine = self.machine();
        machine.boot += 1;
        machine.down = false;
        machine.planned = None;
        machine.locks.clear();
        machine.killed.clear();
    }

    /// While stalled, every operation waits, reads included.
    pub fn set_stalled(&self, stalled: bool) {
        self.machine().stalled = stalled;
        self.shared.unstalled.notify_all();
    }

    /// How many operations are waiting for a stall to end.
    pub fn waiting(&self) -> usize {
        self.machine().waiting
    }

    /// Sets the size of the disk. A removed file takes space for as long as it is open.
    pub fn set_capacity(&self, bytes: u64) {
        self.machine().volume.capacity = bytes;
    }

    /// Sets the size of a block, a multiple of 4 KiB, which files report and a power cut tears.
    /// Space still goes by 4 KiB, as a budget counts it.
    pub fn report_block_bytes(&self, bytes: u64) {
        self.machine().volume.block_bytes = bytes;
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

    /// If a sync has failed since the last call, how many more were asked for after it.
    pub fn take_syncs_after_failure(&self) -> Option<u64> {
        self.machine().syncs_after_failure.take()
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
        self.shared.machine.lock()
    }
}

impl Machine {
    fn strike(&mut self, fault: Fault, process: u64) -> io::Error {
        if fault == Fault::PowerCut {
            self.down = true;
            self.volume.cut_power();
        } else if fault == Fault::Kill {
            self.killed.insert(process);
            self.locks.retain(|_, held| held.process != process);
        }
        match fault {
            Fault::NoSpace => io::ErrorKind::StorageFull.into(),
            Fault::Io => rustix::io::Errno::IO.into(),
            _ => io::Error::other(format!("simulated fault: {fault:?}")),
        }
    }

    /// Counts an operation, and returns the fault that is due at it.
    fn count(&mut self, is_read: bool) -> Option<Fault> {
        self.operations += 1;
        let (left, fault) = self.planned.take_if(|(_, fault)| !is_read || *fault == Fault::Io)?;
        self.planned = left.checked_sub(1).map(|left| (left, fault));
        (left == 0).then_some(fault)
    }

    fn obeys_sync(&mut self, site: &Location<'_>, failing: bool) -> bool {
        self.syncs_after_failure =
            self.syncs_after_failure.map(|syncs| syncs + 1).or(failing.then_some(0));
        let site = format!("{}:{}", site.file(), site.line());
        let obeys = self.skipped_sync_site.as_ref() != Some(&site);
        self.sync_sites.insert(site);
        obeys
    }
}
