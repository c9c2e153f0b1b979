//! The process that dies: it lives one more day, and is killed halfway through saving its brain.

use std::io;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use anyhow::{Result, bail};
use dormouse::disk::{Disk, File, Lock, RealDisk, Sharing};
use dormouse_robot::{Options, Report, Robot, store_builder};
use serde::{Deserialize, Serialize};

/// At bedtime only the brain's checkpoint is written in pieces this large.
const CHECKPOINT_BYTES_MIN: usize = 200_000;

static IS_BEDTIME: AtomicBool = AtomicBool::new(false);

/// What it says when it has written half, and waits to be killed.
#[derive(Serialize, Deserialize)]
pub struct HalfWritten {
    pub written: usize,
    pub of: usize,
}

pub fn live_and_hang(path: &Path, options: Options) -> Result<()> {
    let store = store_builder(false).create(false).disk(Hanging(RealDisk)).open(path)?;
    let (ticks, body) = (options.day_ticks, super::world::resume(&store)?.body()?);
    Robot::open(&store, body, options)?.live(ticks, |_, report| {
        IS_BEDTIME.fetch_or(matches!(report, Report::Nrem), SeqCst);
    })?;
    bail!("the brain was never written")
}

/// A disk, or a file of it, that stops for good halfway through writing the brain.
struct Hanging<T>(T);

impl Disk for Hanging<RealDisk> {
    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.0.create_folder(path)
    }
    fn make_private(&self, folder: &Path) -> io::Result<()> {
        self.0.make_private(folder)
    }
    fn list(&self, folder: &Path) -> io::Result<Vec<(String, u64)>> {
        self.0.list(folder)
    }
    fn claim(&self, folder: &Path, name: &str, sharing: Sharing) -> io::Result<Lock> {
        self.0.claim(folder, name, sharing)
    }
    fn lock(&self, folder: &Path) -> io::Result<Lock> {
        self.0.lock(folder)
    }
    fn open(&self, path: &Path, writable: bool) -> io::Result<Box<dyn File>> {
        Ok(Box::new(Hanging(self.0.open(path, writable)?)))
    }
    fn create(&self, path: &Path) -> io::Result<Box<dyn File>> {
        Ok(Box::new(Hanging(self.0.create(path)?)))
    }
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.0.rename(from, to)
    }
    fn remove(&self, path: &Path) -> io::Result<()> {
        self.0.remove(path)
    }
    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        self.0.sync_folder(folder)
    }
}

impl File for Hanging<Box<dyn File>> {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() < CHECKPOINT_BYTES_MIN || !IS_BEDTIME.load(SeqCst) {
            return self.0.write_at(offset, bytes);
        }
        let progress = HalfWritten { written: bytes.len() / 2, of: bytes.len() };
        self.0.write_at(offset, &bytes[..progress.written])?;
        println!("{}", serde_json::to_string(&progress)?);
        // The input ends only if the demo itself is gone.
        _ = io::stdin().read_line(&mut String::new());
        std::process::exit(1)
    }
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.0.read_at(offset, buffer)
    }
    fn bytes(&self) -> io::Result<u64> {
        self.0.bytes()
    }
    fn truncate(&self, bytes: u64) -> io::Result<()> {
        self.0.truncate(bytes)
    }
    fn allocate(&self, bytes: u64) -> io::Result<()> {
        self.0.allocate(bytes)
    }
    fn sync(&self) -> io::Result<()> {
        self.0.sync()
    }
}
