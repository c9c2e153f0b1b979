//! What the engine costs a 10 Hz control loop while the store sleeps and while the disk stalls.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use anyhow::Result;
use dormouse::disk::{Disk, File, Lock, RealDisk, Sharing};
use dormouse::{Memory, Query, Store, VISUAL};
use parking_lot::RwLock;
use serde_json::{Value, json};

use crate::data::{Matrix, quantile, timed};

const TICK: Duration = Duration::from_millis(100);
const STALL: Duration = Duration::from_secs(5);

pub fn run(path: &Path, queries: &Matrix, ticks: usize) -> Result<Value> {
    let disk = Stalling { inner: RealDisk, gate: Arc::default() };
    let gate = disk.gate.clone();
    let store = Store::builder().create(false).disk(disk).open(path)?;
    scope(|scope| {
        let control = scope.spawn(|| control_loop(&store, queries, ticks));
        let (mut nights, mut stalls) = (0, 0);
        while !control.is_finished() {
            // Compacting too makes it the hardest night: the main table is rebuilt on all cores.
            store.nrem_with_decay(0.0)?;
            store.compact()?;
            nights += 1;
            let _stalled = gate.write();
            sleep(STALL);
            stalls += 1;
        }
        let mut seconds = control.join().expect("the control loop does not panic")?;
        let [median, p999, most] = [0.5, 0.999, 1.0].map(|share| quantile(&mut seconds, share));
        Ok(json!({"median": median, "p999": p999, "max": most, "nights": nights, "stalls": stalls}))
    })
}

/// The seconds that each tick spends in the engine.
fn control_loop(store: &Store, queries: &Matrix, ticks: usize) -> Result<Vec<f64>> {
    let (recorder, start) = (store.recorder(), Instant::now());
    let tick = |(number, view): (u32, &[f32])| {
        sleep((start + number * TICK).saturating_duration_since(Instant::now()));
        let ((), seconds) = timed(|| {
            let hits = store.recall(Query::new(VISUAL, view).without_disk())?;
            recorder.reinforce(hits[0].id)?;
            recorder.remember(Memory::new().vector(VISUAL, view))
        })?;
        Ok(seconds)
    };
    (1..).zip(queries.rows().cycle()).take(ticks).map(tick).collect()
}

/// A disk or a file whose every operation, reads too, waits while the gate is held.
struct Stalling<T> {
    inner: T,
    gate: Arc<RwLock<()>>,
}

impl<T> Stalling<T> {
    fn after_stall(&self) -> &T {
        drop(self.gate.read());
        &self.inner
    }

    fn wrap(&self, inner: Box<dyn File>) -> Box<dyn File> {
        Box::new(Stalling { inner, gate: self.gate.clone() })
    }
}

impl Disk for Stalling<RealDisk> {
    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.after_stall().create_folder(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, u64)>> {
        self.after_stall().list(folder)
    }

    fn lock(&self, folder: &Path) -> io::Result<Lock> {
        self.after_stall().lock(folder)
    }

    fn claim(&self, folder: &Path, name: &str, sharing: Sharing) -> io::Result<Lock> {
        self.after_stall().claim(folder, name, sharing)
    }

    fn open(&self, path: &Path, writable: bool) -> io::Result<Box<dyn File>> {
        self.after_stall().open(path, writable).map(|file| self.wrap(file))
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn File>> {
        self.after_stall().create(path).map(|file| self.wrap(file))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.after_stall().rename(from, to)
    }

    fn exchange(&self, first: &Path, second: &Path) -> io::Result<()> {
        self.after_stall().exchange(first, second)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.after_stall().remove(path)
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        self.after_stall().sync_folder(folder)
    }
}

impl File for Stalling<Box<dyn File>> {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.after_stall().read_at(offset, buffer)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.after_stall().write_at(offset, bytes)
    }

    fn bytes(&self) -> io::Result<u64> {
        self.after_stall().bytes()
    }

    fn truncate(&self, bytes: u64) -> io::Result<()> {
        self.after_stall().truncate(bytes)
    }

    fn allocate(&self, bytes: u64) -> io::Result<()> {
        self.after_stall().allocate(bytes)
    }

    fn hold(&self) -> io::Result<()> {
        self.after_stall().hold()
    }

    fn hold_first(&self) -> io::Result<bool> {
        self.after_stall().hold_first()
    }

    fn sync(&self) -> io::Result<()> {
        self.after_stall().sync()
    }
}
