//! The receipt: the number of the last acknowledged commit, in a file of its own.
//!
//! A log alone cannot tell a damaged or missing last commit from one that was torn before it was
//! acknowledged, and would roll back in silence. The receipt is written after each commit's sync
//! and is never synced itself. So it costs the disk next to nothing, and it may lag behind the log
//! but is never ahead of it.
//!
//! While writers have the store open, the same file also holds their [`Notice`] to each other.

use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroU64;
use std::sync::Arc;

use super::Position;
use crate::disk::{Folder, Handle};
use crate::error::if_sound;
use crate::format::{Counters, FileHeader, FileKind, HEADER_BYTES, names, words};
use crate::{Error, Result};

const AWAITED_AT: usize = HEADER_BYTES;
const VERSION_AT: usize = AWAITED_AT + 8;
const NOTICE_END: usize = VERSION_AT + 8;

pub(crate) struct Receipt {
    pub store_id: u64,
    pub revision: u64,
    /// The log's generation, for salvage.
    pub generation: u64,
    /// The highest id that was given out, for salvage.
    pub last_id: u64,
}

impl From<FileHeader> for Receipt {
    fn from(FileHeader { store_id, fields: [revision, generation, last_id] }: FileHeader) -> Self {
        Self { store_id, revision, generation, last_id }
    }
}

/// Reads the receipt. `None` if it is missing or torn, as it may be after a power cut.
pub(crate) fn read(folder: &Arc<Folder>) -> Result<Option<Receipt>> {
    let Some(file) = folder.open(names::RECEIPT, false)? else { return Ok(None) };
    Ok(if_sound(FileHeader::read(&file, FileKind::Receipt))?.map(Receipt::from))
}

pub(crate) fn write(file: &Handle, position: Position, counters: Counters) -> Result<()> {
    let Position { store_id, generation, .. } = position;
    file.write_at(
        0,
        &FileHeader { store_id, fields: [counters.revision, generation, counters.last_id] }
            .encode(FileKind::Receipt),
    )
}

/// A version number for the names and sizes of all of a store's files. Its upper half is drawn at
/// random at each recovery, and its lower half counts the changes since.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct FolderVersion(NonZeroU64);

impl FolderVersion {
    pub fn after_recovery() -> Self {
        Self(NonZeroU64::MIN | RandomState::new().hash_one(()) << 32)
    }

    pub fn next(self) -> Self {
        self.0.checked_add(1).map_or_else(Self::after_recovery, Self)
    }

    pub fn has_same_recovery(self, other: Self) -> bool {
        self.0.get() >> 32 == other.0.get() >> 32
    }
}

/// What a writer learns of the others in one read. It means nothing after a power cut.
#[derive(Default)]
pub(crate) struct Notice {
    pub receipt: Option<Receipt>,
    /// `None` while a writer is changing the files, and if that writer never finished.
    pub version: Option<FolderVersion>,
    /// Whether a writer has long been waiting for its turn.
    pub is_awaited: bool,
}

impl Notice {
    pub fn read(file: &Handle) -> Result<Self> {
        let mut bytes = [0; NOTICE_END];
        match file.read_at(0, &mut bytes) {
            Err(Error::Damaged { .. }) => return Ok(Self::default()),
            read => read?,
        }
        let (header, rest) = bytes.split_at(HEADER_BYTES);
        let receipt =
            if_sound(FileHeader::decode(header, file, FileKind::Receipt))?.map(Receipt::from);
        let [awaited, version] = words(rest);
        Ok(Self {
            receipt,
            version: NonZeroU64::new(version).map(FolderVersion),
            is_awaited: awaited != 0,
        })
    }

    pub fn post_version(file: &Handle, version: FolderVersion) -> Result<()> {
        file.write_at(VERSION_AT as u64, &version.0.get().to_le_bytes())
    }

    pub fn post_awaited(file: &Handle, is_awaited: bool) -> Result<()> {
        file.write_at(AWAITED_AT as u64, &u64::from(is_awaited).to_le_bytes())
    }

    /// Removes the notice by truncating the file. Unlike a write, that works on any full disk.
    pub fn withdraw(file: &Handle) -> Result<()> {
        if file.bytes()? > HEADER_BYTES as u64 {
            file.truncate(HEADER_BYTES as u64)
        } else {
            Ok(())
        }
    }
}
