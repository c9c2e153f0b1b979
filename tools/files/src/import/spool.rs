//! Entries that have been checked and wait to be committed, so that nothing is decoded twice.
//!
//! A few stay in RAM. More go in blocks to a file with no name, which no cut can leave behind.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use crate::error::Context;
use crate::sources::Entry;
use crate::text::shown;
use crate::{Error, Result};

const RAM_BYTES_MAX: usize = 16 << 20;
const BLOCK_BYTES: usize = 256 << 10;

/// Where an import keeps its working files: on the store's disk, since `/tmp` is often in RAM.
pub fn working_folder(store: &Path) -> PathBuf {
    store.ancestors().find(|path| path.is_dir()).unwrap_or(Path::new(".")).into()
}

/// A queue whose entries lie in three places, from oldest to newest: `in_ram`, `file` and `block`.
#[derive(Default)]
pub struct Spool {
    folder: PathBuf,
    in_ram: VecDeque<Entry>,
    ram_bytes: usize,
    file: Option<File>,
    /// The length and the checksum of each block in the file.
    blocks: VecDeque<(usize, u64)>,
    /// The entries that will make the next block.
    block: Vec<Entry>,
    block_bytes: usize,
    buffer: Vec<u8>,
}

impl Spool {
    pub fn new(store: &Path) -> Self {
        Self { folder: working_folder(store), ..Self::default() }
    }

    pub fn push(&mut self, entry: Entry) -> Result<()> {
        if self.ram_bytes < RAM_BYTES_MAX {
            self.ram_bytes += entry.bytes();
            self.in_ram.push_back(entry);
            return Ok(());
        }
        self.block_bytes += entry.bytes();
        self.block.push(entry);
        if self.block_bytes < BLOCK_BYTES {
            return Ok(());
        }
        self.write_block().with_context(|| format!("working space in {}", shown(&self.folder)))
    }

    fn write_block(&mut self) -> Result<()> {
        let file = self.file.take().map_or_else(|| tempfile::tempfile_in(&self.folder), Ok)?;
        self.buffer.clear();
        for entry in &self.block {
            let start = self.buffer.len() + size_of::<usize>();
            self.buffer.resize(start, 0);
            entry.encode(&mut self.buffer);
            let length = (self.buffer.len() - start).to_le_bytes();
            self.buffer[start - length.len()..start].copy_from_slice(&length);
        }
        self.file.insert(file).write_all(&self.buffer)?;
        self.blocks.push_back((self.buffer.len(), xxh3_64(&self.buffer)));
        self.block.clear();
        self.block_bytes = 0;
        Ok(())
    }

    /// To be called between the last `push` and the first `pop`.
    pub fn rewind(&mut self) -> Result<()> {
        Ok(self.file.iter_mut().try_for_each(File::rewind)?)
    }

    /// Takes the oldest entry.
    pub fn pop(&mut self) -> Result<Option<Entry>> {
        if self.in_ram.is_empty() {
            self.in_ram = match (self.blocks.pop_front(), &mut self.file) {
                (Some((bytes, checksum)), Some(file)) => {
                    self.buffer.resize(bytes, 0);
                    file.read_exact(&mut self.buffer)?;
                    let is_sound = xxh3_64(&self.buffer) == checksum;
                    if !is_sound {
                        let cause = "the import's working file was damaged on the disk";
                        return Err(Error::Io(std::io::Error::other(cause)));
                    }
                    decode_block(&self.buffer)?
                }
                _ => std::mem::take(&mut self.block).into(),
            };
        }
        Ok(self.in_ram.pop_front())
    }
}

/// A block is its entries, each after its length.
fn decode_block(mut bytes: &[u8]) -> Result<VecDeque<Entry>> {
    let mut entries = VecDeque::new();
    while let Some((length, rest)) = bytes.split_first_chunk() {
        let entry;
        (entry, bytes) = rest.split_at(usize::from_le_bytes(*length));
        entries.push_back(Entry::decode(entry)?);
    }
    Ok(entries)
}
