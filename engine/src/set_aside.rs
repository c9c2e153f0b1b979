//! The records that have been found damaged.
//!
//! Damage is noticed by whichever read meets it first: a recall, a build, a dream or a user's own.
//! That read fails, and puts the record on a list which all snapshots of the store share. Recall,
//! builds and dreams go on without what is listed, so one damaged record costs that record alone.
//! An entry lapses when its record is overwritten or removed.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::catalog::Catalog;
use crate::lock::Mutex;
use crate::{Error, MemoryId};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Record {
    /// A memory as one commit wrote it.
    Memory { id: MemoryId, revision: u64 },
}

impl Record {
    pub fn is_in(self, catalog: &Catalog) -> bool {
        match self {
            Self::Memory { id, revision } => {
                catalog.rows.get(id.0).is_some_and(|row| row.revision == revision)
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct SetAside {
    /// Never held during I/O, so a control loop may take it.
    records: Mutex<Records>,
    /// How many there are, so that a sound store never takes the lock.
    count: AtomicUsize,
}

#[derive(Default)]
struct Records {
    in_order: Vec<Record>,
    known: BTreeSet<Record>,
}

impl SetAside {
    /// How many were ever listed. It only rises.
    pub fn count(&self) -> usize {
        self.count.load(SeqCst)
    }

    pub fn contains(&self, record: Record) -> bool {
        self.count() > 0 && self.records.lock().known.contains(&record)
    }

    /// Those that were listed after the first `count`.
    pub fn since(&self, count: usize) -> Vec<Record> {
        self.records.lock().in_order[count..].to_vec()
    }

    pub fn add(&self, record: Record, error: &Error) {
        let mut records = self.records.lock();
        if records.known.insert(record) {
            records.in_order.push(record);
            self.count.store(records.in_order.len(), SeqCst);
            drop(records);
            log::error!("{error}; that record is set aside");
        }
    }
}
