//! The records that have been found damaged.
//!
//! Damage is noticed by whichever read meets it first: a recall, a build, a dream or a user's own.
//! That read fails, and puts the record on a list which all snapshots of the store share. Recall,
//! builds and dreams go on without what is listed, so one damaged record costs that record alone.
//! An entry lapses when its record is overwritten or removed.
//!
//! The writer keeps the list in a file, so that the next program knows of the damage before it
//! meets it. That file is only a hint. It is never synced, and each record in it is read again.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use crate::catalog::Catalog;
use crate::disk::Folder;
use crate::format::{SEAL_BYTES, names, seal, unseal, words};
use crate::lock::Mutex;
use crate::{Error, MemoryId, Result};

/// An entry of the file is four numbers: the kind of record, and up to three that identify it.
const ENTRY_BYTES: usize = 4 * 8;
/// This keeps the file within 16 blocks.
const FILE_ENTRIES_MAX: usize = 2047;

/// Identifies a record.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Record {
    /// A memory as one commit wrote it.
    Memory {
        id: MemoryId,
        revision: u64,
    },
    Step(u64),
    /// A version of a state, by the hash of its name and where it lies.
    State {
        name: u64,
        file: u32,
        offset: u64,
    },
}

impl Record {
    pub fn is_in(self, catalog: &Catalog) -> bool {
        match self {
            Self::Memory { id, revision } => {
                catalog.rows.get(id.0).is_some_and(|row| row.revision == revision)
            }
            Self::Step(number) => catalog.steps.get(number).is_some(),
            Self::State { name, file, offset } => catalog.states.name(name).is_some_and(|name| {
                let mut versions = catalog.states.versions(name).iter();
                versions.any(|extent| (extent.file, extent.offset) == (file, offset))
            }),
        }
    }

    fn encode(self) -> [u64; 4] {
        match self {
            Self::Memory { id, revision } => [1, id.0, revision, 0],
            Self::Step(number) => [2, number, 0, 0],
            Self::State { name, file, offset } => [3, name, file.into(), offset],
        }
    }

    fn decode(entry: &[u8]) -> Option<Self> {
        match words(entry) {
            [1, id, revision, _] => Some(Self::Memory { id: MemoryId(id), revision }),
            [2, number, ..] => Some(Self::Step(number)),
            [3, name, file, offset] => Some(Self::State { name, file: file as u32, offset }),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(crate) struct SetAside {
    /// Never held during I/O, so a control loop may take it.
    records: Mutex<RecordList>,
    /// The number of records, so that a store without damage never takes the lock.
    count: AtomicUsize,
    /// Whether new damage is logged. It is not for `verify`, which returns the damage instead.
    logs: AtomicBool,
}

#[derive(Default)]
struct RecordList {
    in_order: Vec<Record>,
    known: BTreeSet<Record>,
}

impl SetAside {
    pub fn start_logging(&self) {
        self.logs.store(true, SeqCst);
    }

    /// How many records were ever listed. It never falls.
    pub fn count(&self) -> usize {
        self.count.load(SeqCst)
    }

    pub fn contains(&self, record: Record) -> bool {
        self.count() > 0 && self.records.lock().known.contains(&record)
    }

    /// The records that were listed after the first `count`.
    pub fn since(&self, count: usize) -> Vec<Record> {
        self.records.lock().in_order[count..].to_vec()
    }

    /// The listed records that the catalog still has.
    pub fn live(&self, catalog: &Catalog) -> Vec<Record> {
        let mut records = if self.count() == 0 { Vec::new() } else { self.since(0) };
        records.retain(|record| record.is_in(catalog));
        records
    }

    pub fn add(&self, record: Record, error: &Error) {
        let mut records = self.records.lock();
        if records.known.insert(record) {
            records.in_order.push(record);
            self.count.store(records.in_order.len(), SeqCst);
            drop(records);
            if self.logs.load(SeqCst) {
                log::error!("{error}; that record is set aside");
            }
        }
    }
}

/// What the last writer knew to be damaged. A file that is missing or unsound lists nothing.
pub(crate) fn read_file(folder: &Arc<Folder>) -> Option<Vec<Record>> {
    let file = folder.open(names::SET_ASIDE, false).ok()??;
    let bytes_max = SEAL_BYTES + FILE_ENTRIES_MAX * ENTRY_BYTES;
    let mut part = vec![0; file.bytes().ok()?.min(bytes_max as u64) as usize];
    file.read_at(0, &mut part).ok()?;
    unseal(&part, 0)?.chunks_exact(ENTRY_BYTES).map(Record::decode).collect()
}

/// The writer's copy of the list on disk.
#[derive(Default)]
pub(crate) struct SetAsideFile {
    /// What the file lists, once this writer has written it.
    saved: Option<Vec<Record>>,
}

impl SetAsideFile {
    /// Brings the file up to date. It is only a hint, so a failure is no error.
    pub fn save(&mut self, folder: &Arc<Folder>, records: Vec<Record>) {
        if self.saved.as_ref() != Some(&records) && write_file(folder, &records).is_ok() {
            self.saved = Some(records);
        }
    }
}

pub(crate) fn write_file(folder: &Arc<Folder>, records: &[Record]) -> Result<()> {
    if records.is_empty() {
        return folder.remove_all(|name| name == names::SET_ASIDE);
    }
    let mut part = Vec::new();
    seal(&mut part, 0, |out| {
        for record in records.iter().take(FILE_ENTRIES_MAX) {
            out.extend_from_slice(bytemuck::cast_slice(&record.encode()));
        }
    });
    folder.create(names::SET_ASIDE)?.write_at(0, &part)
}
