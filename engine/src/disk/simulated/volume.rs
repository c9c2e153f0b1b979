//! Files and folders in RAM, and what a power cut leaves of them.
//!
//! Each unsynced change to a folder is kept or lost on its own. An unsynced length is the old, the
//! new or one between. Each sector of a block that was written to, even by one byte, ends as the
//! old bytes, the new ones, or garbage. Where blocks are larger than the cache's pages of 4 KiB,
//! that also goes for the pages beside the one that was written to.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use fastrand::Rng;
use parking_lot::Mutex;

use crate::disk::BLOCK_BYTES;

const BLOCK: usize = BLOCK_BYTES as usize;
const SECTOR: usize = 512;

#[derive(Default)]
struct Bytes {
    seen: Vec<u8>,
    synced: Vec<u8>,
    dirty_blocks: BTreeSet<usize>,
    failed_syncs: u64,
    /// Each open file that holds it has a clone.
    holders: Arc<()>,
}

/// A file that has a name or is open, and so takes space.
#[derive(Clone)]
#[allow(
    clippy::redundant_allocation,
    reason = "the outer count is of users, the inner of names on the medium too"
)]
pub(super) struct FileData(Arc<Arc<Mutex<Bytes>>>);

impl FileData {
    pub fn bytes(&self) -> u64 {
        self.0.lock().seen.len() as u64
    }

    pub fn read(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let file = self.0.lock();
        let rest = file.seen.get(offset as usize..).and_then(|rest| rest.get(..buffer.len()));
        buffer.copy_from_slice(rest.ok_or(ErrorKind::UnexpectedEof)?);
        Ok(())
    }

    pub fn hold(&self) -> Arc<()> {
        self.0.lock().holders.clone()
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) {
        let (mut file, start) = (self.0.lock(), offset as usize);
        file.seen[start..][..bytes.len()].copy_from_slice(bytes);
        file.dirty_blocks.extend(start / BLOCK..(start + bytes.len()).div_ceil(BLOCK));
    }

    /// Forgets what a failed sync left in the cache alone.
    pub fn drop_cache(&self) {
        let Bytes { seen, synced, dirty_blocks, .. } = &mut *self.0.lock();
        for (number, block) in seen.chunks_mut(BLOCK).enumerate() {
            if !dirty_blocks.contains(&number) {
                let stored = synced.get(number * BLOCK..).unwrap_or_default();
                let bytes = stored.len().min(block.len());
                block[..bytes].copy_from_slice(&stored[..bytes]);
                block[bytes..].fill(0);
            }
        }
    }

    /// How many of its syncs have failed, with this one if it does.
    pub fn count_failures(&self, fails: bool) -> u64 {
        let mut file = self.0.lock();
        file.failed_syncs += u64::from(fails);
        file.failed_syncs
    }

    /// Leaves no block dirty, whether or not it was saved.
    pub fn sync(&self, saves: bool) {
        let mut file = self.0.lock();
        if saves {
            let length = file.seen.len();
            file.synced.resize(length, 0);
            file.write_back(0);
        }
        file.dirty_blocks.clear();
    }
}

impl Bytes {
    /// Saves the dirty blocks from an offset on, as the kernel may at any time.
    fn write_back(&mut self, from: usize) {
        let Self { seen, synced, dirty_blocks, .. } = self;
        let starts = dirty_blocks.range(from.div_ceil(BLOCK)..).map(|block| block * BLOCK);
        for start in starts.filter(|&start| start < seen.len()) {
            let block = start..seen.len().min(start + BLOCK);
            synced.resize(synced.len().max(block.end), 0);
            synced[block.clone()].copy_from_slice(&seen[block]);
        }
    }

    fn after_cut(&self, rng: &mut Rng, block_bytes: usize) -> Self {
        let (old, new) = (self.synced.len(), self.seen.len());
        let length = [old, new, new, rng.usize(old.min(new)..=old.max(new))][rng.usize(..4)];
        let mut left = self.synced.clone();
        left.resize(length, 0);
        let (kept_share, torn_share) =
            [(0.0, 0.0), (1.0, 0.0), (0.5, 0.0), (0.8, 0.2)][rng.usize(..4)];
        let blocks = self.dirty_blocks.iter().map(|page| page * BLOCK / block_bytes);
        for block in blocks.collect::<BTreeSet<_>>() {
            let end = length.min(new).min((block + 1) * block_bytes);
            for start in (block * block_bytes..end).step_by(SECTOR) {
                let sector = start..end.min(start + SECTOR);
                if rng.f32() < torn_share {
                    rng.fill(&mut left[sector]);
                } else if rng.f32() < kept_share {
                    left[sector.clone()].copy_from_slice(&self.seen[sector]);
                }
            }
        }
        Self { seen: left.clone(), synced: left, ..Self::default() }
    }
}

/// What a name leads to on the medium: a file, or with `None` a folder.
type Inode = Option<Arc<Mutex<Bytes>>>;

/// One atomic change to a folder.
struct Relink {
    removed: Option<PathBuf>,
    added: Vec<(PathBuf, Inode)>,
}

impl Relink {
    fn is_in(&self, folder: &Path) -> bool {
        let path = self.removed.as_ref().or(self.added.first().map(|(path, _)| path));
        path.and_then(|path| path.parent()) == Some(folder)
    }

    fn apply(self, names: &mut BTreeMap<PathBuf, Inode>) {
        if let Some(path) = self.removed {
            names.remove(&path);
        }
        names.extend(self.added);
    }
}

pub(super) struct Volume {
    pub rng: Rng,
    names: BTreeMap<PathBuf, Option<FileData>>,
    synced_names: BTreeMap<PathBuf, Inode>,
    unsynced: Vec<Relink>,
    in_use: Vec<Weak<Arc<Mutex<Bytes>>>>,
    pub block_bytes: u64,
    pub capacity: u64,
    pub bytes_peak: u64,
}

impl Volume {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            names: [("/".into(), None)].into(),
            synced_names: [("/".into(), None)].into(),
            unsynced: Vec::new(),
            in_use: Vec::new(),
            block_bytes: BLOCK_BYTES,
            capacity: u64::MAX,
            bytes_peak: 0,
        }
    }

    /// The part of a failing write that gets written.
    pub fn some_of<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        if self.rng.bool() { bytes } else { &bytes[..self.rng.usize(..=bytes.len())] }
    }

    pub fn bytes_used(&mut self) -> u64 {
        self.in_use.retain(|file| file.strong_count() > 0);
        let files = self.in_use.iter().filter_map(Weak::upgrade);
        files.map(|file| FileData(file).bytes().next_multiple_of(BLOCK_BYTES)).sum()
    }

    pub fn resize(&mut self, content: &FileData, bytes: u64) -> io::Result<()> {
        let blocks = |bytes: u64| bytes.next_multiple_of(BLOCK_BYTES);
        if blocks(bytes) > blocks(content.bytes()) {
            let used = self.bytes_used() + blocks(bytes) - blocks(content.bytes());
            if used > self.capacity {
                return Err(ErrorKind::StorageFull.into());
            }
            self.bytes_peak = self.bytes_peak.max(used);
        }
        let mut file = content.0.lock();
        if (bytes as usize) < file.seen.len() && self.rng.bool() {
            file.write_back(bytes as usize);
        }
        // Where the file grows back over what was cut off, the zeros have yet to be synced.
        let regrown = file.seen.len()..file.synced.len().min(bytes as usize);
        if !regrown.is_empty() {
            file.dirty_blocks.extend(regrown.start / BLOCK..regrown.end.div_ceil(BLOCK));
        }
        file.seen.resize(bytes as usize, 0);
        Ok(())
    }

    pub fn list(&self, folder: &Path) -> io::Result<Vec<(String, u64)>> {
        if self.names.get(folder).ok_or(ErrorKind::NotFound)?.is_some() {
            return Err(ErrorKind::NotADirectory.into());
        }
        let inside = self.names.iter().filter(|(path, _)| path.parent() == Some(folder));
        let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into();
        Ok(inside
            .map(|(path, file)| (name(path), file.as_ref().map_or(0, FileData::bytes)))
            .collect())
    }

    pub fn open(&self, path: &Path) -> io::Result<FileData> {
        Ok(self
            .names
            .get(path)
            .ok_or(ErrorKind::NotFound)?
            .clone()
            .ok_or(ErrorKind::IsADirectory)?)
    }

    pub fn create(&mut self, path: &Path) -> io::Result<FileData> {
        let content = self.occupy(Bytes::default());
        self.add(path, Some(content.clone())).map(|()| content)
    }

    pub fn create_folder(&mut self, path: &Path) -> io::Result<()> {
        self.add(path, None)
    }

    pub fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let content = self.open(from)?;
        let added = vec![(to.into(), Some(Arc::clone(&*content.0)))];
        self.unsynced.push(Relink { removed: Some(from.into()), added });
        self.names.remove(from);
        self.names.insert(to.into(), Some(content));
        Ok(())
    }

    pub fn exchange(&mut self, first: &Path, second: &Path) -> io::Result<()> {
        let swapped =
            [(first.to_owned(), self.open(second)?), (second.to_owned(), self.open(first)?)];
        let added =
            swapped.iter().map(|(path, content)| (path.clone(), Some(Arc::clone(&*content.0))));
        self.unsynced.push(Relink { removed: None, added: added.collect() });
        self.names.extend(swapped.map(|(path, content)| (path, Some(content))));
        Ok(())
    }

    pub fn remove(&mut self, path: &Path) -> io::Result<()> {
        self.open(path)?;
        self.names.remove(path);
        self.unsynced.push(Relink { removed: Some(path.into()), added: Vec::new() });
        Ok(())
    }

    pub fn sync_folder(&mut self, folder: &Path) {
        for relink in self.unsynced.extract_if(.., |relink| relink.is_in(folder)) {
            relink.apply(&mut self.synced_names);
        }
    }

    pub fn cut_power(&mut self) {
        let mut survivors = std::mem::take(&mut self.synced_names);
        for relink in self.unsynced.drain(..).filter(|_| self.rng.bool()) {
            relink.apply(&mut survivors);
        }
        self.names.clear();
        self.in_use.clear();
        // A folder sorts before what is in it.
        for (path, node) in survivors {
            if path.parent().is_none_or(|parent| self.names.contains_key(parent)) {
                let bytes = node
                    .map(|file| file.lock().after_cut(&mut self.rng, self.block_bytes as usize));
                let content = bytes.map(|bytes| self.occupy(bytes));
                self.synced_names
                    .insert(path.clone(), content.as_ref().map(|file| Arc::clone(&*file.0)));
                self.names.insert(path, content);
            }
        }
    }

    fn occupy(&mut self, bytes: Bytes) -> FileData {
        let content = FileData(Arc::new(Arc::new(Mutex::new(bytes))));
        self.in_use.push(Arc::downgrade(&content.0));
        content
    }

    fn add(&mut self, path: &Path, content: Option<FileData>) -> io::Result<()> {
        if self.names.contains_key(path) {
            return Err(ErrorKind::AlreadyExists.into());
        }
        self.list(path.parent().ok_or(ErrorKind::NotFound)?)?;
        let node = content.as_ref().map(|content| Arc::clone(&*content.0));
        self.unsynced.push(Relink { removed: None, added: vec![(path.into(), node)] });
        self.names.insert(path.into(), content);
        Ok(())
    }
}

impl Default for Volume {
    fn default() -> Self {
        Self::new(0)
    }
}
