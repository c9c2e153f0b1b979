//! The ledger: a local cache of the entries that one destination has of one robot.
//!
//! Without it, each push would download them all. The cache is used only if its digest is the one
//! in the destination's newest manifest, so a ledger that is behind, or ahead, is never believed.
//!
//! sled does not survive power cuts or flipped bits. So a checksum of its files, the *seal*, is
//! written after it has closed, and files that fail it are removed before sled sees them.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use dormouse::{MemoryId, Snapshot};
use walkdir::WalkDir;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::manifest;
use crate::row::MemoryEntry;

/// The entries of this many ids make one value in sled. That means few writes for a first push, and
/// small ones later.
const IDS_PER_PAGE: u64 = 256;
/// sled gives space back poorly, so it is wiped once it exceeds twice the entries' size plus this.
const SLACK_BYTES: u64 = 4 << 20;
/// Holds the digest, and then [`RemoteEntries::segments`]. It comes after the key of every page.
const SEGMENTS_KEY: &[u8] = b"segments";

/// What a destination has of a robot's memories.
pub(crate) struct RemoteEntries {
    pub entries: Vec<MemoryEntry>,
    /// The checksums, in order, of the segments whose memories have been found to agree with them.
    pub segments: Vec<u64>,
}

impl RemoteEntries {
    /// Entries that no store has been compared with.
    pub fn unchecked(entries: Vec<MemoryEntry>) -> Self {
        Self { entries, segments: Vec::new() }
    }

    /// Entries that were made from this snapshot, so that all its segments count as compared.
    pub fn of(snapshot: &Snapshot, entries: Vec<MemoryEntry>) -> Self {
        let mut segments = Vec::new();
        for entry in &entries {
            let segment = snapshot.segment_checksum(MemoryId(entry.id)).ok().flatten();
            if let Some(segment) = segment
                && segments.last() != Some(&segment)
            {
                segments.push(segment);
            }
        }
        segments.sort_unstable();
        segments.dedup();
        Self { entries, segments }
    }
}

pub(crate) struct Ledger {
    folder: PathBuf,
    /// Absent only while it is being closed.
    tree: Option<sled::Db>,
    _lock: File,
}

impl Ledger {
    /// Fails with `WouldBlock` while another push has it.
    pub fn open(root: &Path, destination: &str, robot: &str) -> io::Result<Self> {
        let name = xxh3_128(format!("{destination}\0{robot}").as_bytes());
        let folder = root.join(format!("{name:032x}"));
        // sled makes its files readable by all, so the folders keep others out.
        DirBuilder::new().recursive(true).mode(0o700).create(folder.join("sled"))?;
        let lock = File::create(folder.join("lock"))?;
        lock.try_lock()?;
        let mut ledger = Self { folder, tree: None, _lock: lock };
        let seal = fs::read(ledger.folder.join("seal")).ok();
        if seal != Some(ledger.seal()?.into()) || ledger.start().is_err() {
            ledger.start_afresh()?;
        }
        Ok(ledger)
    }

    /// What it holds, if that has this digest.
    pub fn read(&self, digest: u64) -> Option<RemoteEntries> {
        let segments = self.tree().get(SEGMENTS_KEY).ok()??;
        let segments = bytemuck::pod_collect_to_vec(segments.strip_prefix(&digest.to_le_bytes())?);
        let mut entries = Vec::new();
        for page in self.tree().range(..SEGMENTS_KEY).values() {
            unpack(&page.ok()?, &mut entries)?;
        }
        (manifest::digest(&entries) == digest).then_some(RemoteEntries { entries, segments })
    }

    /// Writes the pages that differ.
    pub fn save(mut self, RemoteEntries { entries, segments }: &RemoteEntries) -> io::Result<()> {
        if self.tree().size_on_disk()? > 2 * size_of_val(&entries[..]) as u64 + SLACK_BYTES {
            self.start_afresh()?;
        }
        let (tree, page_of) = (self.tree(), |entry: &MemoryEntry| entry.id / IDS_PER_PAGE);
        let mut keys = Vec::new();
        for page in entries.chunk_by(|a, b| page_of(a) == page_of(b)) {
            let (key, bytes) = (page_of(&page[0]).to_be_bytes(), pack(page));
            if tree.get(key)?.is_none_or(|old| old != bytes) {
                tree.insert(key, bytes)?;
            }
            keys.push(key);
        }
        for key in tree.range(..SEGMENTS_KEY).keys() {
            let key = key?;
            if keys.binary_search_by(|kept| kept[..].cmp(&key)).is_err() {
                tree.remove(key)?;
            }
        }
        let digest = manifest::digest(entries).to_le_bytes();
        tree.insert(SEGMENTS_KEY, [&digest, bytemuck::cast_slice(segments)].concat())?;
        Ok(tree.flush().map(drop)?)
    }

    fn tree(&self) -> &sled::Db {
        self.tree.as_ref().expect("it is open")
    }

    fn start(&mut self) -> io::Result<()> {
        let config = sled::Config::new().cache_capacity(1 << 20).flush_every_ms(None);
        self.tree = Some(config.path(self.folder.join("sled")).open()?);
        Ok(())
    }

    fn start_afresh(&mut self) -> io::Result<()> {
        self.tree = None;
        fs::remove_dir_all(self.folder.join("sled"))?;
        self.start()
    }

    /// The checksum of sled's files.
    fn seal(&self) -> io::Result<[u8; 8]> {
        let mut checksum = Xxh3::new();
        for file in WalkDir::new(self.folder.join("sled")).sort_by_file_name() {
            let file = file?;
            checksum.update(file.file_name().as_encoded_bytes());
            if file.file_type().is_file() {
                io::copy(&mut File::open(file.path())?, &mut checksum)?;
            }
        }
        Ok(checksum.digest().to_le_bytes())
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        if self.tree.take().is_some() {
            // Without its seal it is only rebuilt.
            let _ = self.seal().and_then(|seal| fs::write(self.folder.join("seal"), seal));
        }
    }
}

type Words = [u64; size_of::<MemoryEntry>() / 8];

/// The most likely next entry: the same, with the next id. Usually only its checksum differs, and
/// it is then packed into 9 bytes in place of 40.
fn guess_after(entry: MemoryEntry) -> Words {
    bytemuck::cast(MemoryEntry { id: entry.id.wrapping_add(1), ..entry })
}

/// Packs each entry as a byte with a bit for each word that differs from the guess, and then those
/// words.
fn pack(page: &[MemoryEntry]) -> Vec<u8> {
    let (mut bytes, mut guess) = (Vec::with_capacity(size_of_val(page)), Words::default());
    for entry in page {
        let (start, words) = (bytes.len(), bytemuck::cast::<_, Words>(*entry));
        bytes.push(0);
        for at in (0..words.len()).filter(|at| words[*at] != guess[*at]) {
            bytes[start] |= 1 << at;
            bytes.extend_from_slice(&words[at].to_le_bytes());
        }
        guess = guess_after(*entry);
    }
    bytes
}

fn unpack(mut bytes: &[u8], entries: &mut Vec<MemoryEntry>) -> Option<()> {
    let mut words = Words::default();
    while let Some(given) = bytes.split_off_first() {
        for at in (0..words.len()).filter(|at| given >> at & 1 == 1) {
            let word;
            (word, bytes) = bytes.split_first_chunk()?;
            words[at] = u64::from_le_bytes(*word);
        }
        entries.push(bytemuck::cast(words));
        words = guess_after(bytemuck::cast(words));
    }
    Some(())
}
