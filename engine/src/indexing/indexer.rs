//! Building the tables that are due, without holding up a commit.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::schedule::{self, BuildTrigger, Due};
use super::table_file::{TableFile, TableStamp, Tier};
use super::{Indexes, Lease, TierChange};
use crate::catalog::Partition;
use crate::contents::Contents;
use crate::disk::Folder;
use crate::index::{CodeFormat, Index, Originals, Table};
use crate::lock::Mutex;
use crate::{Error, MemoryId, Result};

pub(crate) struct BuildOptions<'a> {
    pub trigger: BuildTrigger,
    pub threads: usize,
    /// Is told the name of the work and the share done, and stops it by returning an error.
    pub progress: &'a (dyn Fn(&str, f32) -> Result<()> + Sync),
    /// Returns the contents of the store's latest commit.
    pub contents: &'a (dyn Fn() -> Contents + Sync),
    /// Returns the indexes of that commit.
    pub indexes: &'a (dyn Fn() -> Indexes + Sync),
    /// Hands a result to the writer.
    pub install: &'a (dyn Fn(TierChange) -> Result<()> + Sync),
}

pub(crate) struct Indexer {
    folder: Arc<Folder>,
    store_id: u64,
    lease: Arc<Lease>,
    /// Held during a run, so that there is one build at a time.
    running: Mutex<()>,
    /// How many callers wait for `running`. A build in the background stops to let them in.
    callers_waiting: AtomicUsize,
}

impl Indexer {
    pub fn new(folder: Arc<Folder>, store_id: u64, lease: Arc<Lease>) -> Self {
        Self {
            folder,
            store_id,
            lease,
            running: Mutex::default(),
            callers_waiting: AtomicUsize::new(0),
        }
    }

    /// Builds or drops the tables that are due. It goes through all partitions even if one fails,
    /// and returns the first error.
    pub fn run(&self, options: &BuildOptions<'_>) -> Result<()> {
        let callers = usize::from(!options.trigger.is_background());
        self.callers_waiting.fetch_add(callers, SeqCst);
        let _running = self.running.lock();
        self.callers_waiting.fetch_sub(callers, SeqCst);

        let mut outcome = Ok(());
        let partitions = (options.contents)().catalog.partitions();
        for partition in partitions {
            self.lease.grant(options.contents);
            let change = self.prepare_change(partition, options);
            // The lease may keep removed files open, and the new table may need their disk space.
            self.lease.revoke();
            let installed = change.and_then(|change| change.map_or(Ok(()), options.install));
            outcome = outcome.and(installed);
        }
        outcome
    }

    fn prepare_change(
        &self,
        partition: Partition,
        options: &BuildOptions<'_>,
    ) -> Result<Option<TierChange>> {
        let due = self.leased(|contents| {
            let stamps = self.usable_stamps(contents, partition, options);
            Ok(schedule::due(contents, partition, &stamps, options.trigger))
        })?;
        let after = match due {
            Due::Nothing => return Ok(None),
            Due::Drop { tier } => return Ok(Some(TierChange { partition, tier, new: None })),
            Due::Build { after } => after,
        };
        let new = match self.build(partition, after, options) {
            Err(Error::Damaged { .. }) => {
                self.set_damaged_vectors_aside(partition, after)?;
                self.build(partition, after, options)?
            }
            built => built?,
        };
        Ok(Some(TierChange { partition, tier: new.stamp.tier(), new: Some(new) }))
    }

    fn build(&self, partition: Partition, after: u64, options: &BuildOptions<'_>) -> Result<Tier> {
        let (modality, stamp, ids) = self.leased(|contents| {
            let catalog = &contents.catalog;
            let ids = ids_after(contents, partition, after);
            let stamp = TableStamp { after, built_at: catalog.counters.revision, rows: ids.len() };
            Ok((catalog.modality(partition).clone(), stamp, ids))
        })?;
        let work = format!("indexing {}", modality.name);
        let progress = |share| {
            if options.trigger.is_background() && self.callers_waiting.load(SeqCst) > 0 {
                return Err(Error::Interrupted);
            }
            (options.progress)(&work, share)
        };
        let originals = LeasedOriginals { indexer: self, partition };
        let format = CodeFormat::new(modality.metric, modality.width).into();
        // A recent table reuses the main table's origin, which was computed from memories that may
        // since have been forgotten. That is safe, because the recent table goes when the main one
        // does.
        let origin =
            (options.indexes)().get(partition).filter(|_| after > 0).and_then(Index::main_origin);
        let table =
            Table::build(format, ids, &originals, origin.as_ref(), options.threads, &progress)?;
        Ok(Tier { stamp, table: table.into() })
    }

    /// Reads all vectors of a build, which sets the damaged ones aside. The build then has to start
    /// again only once, however many they are.
    fn set_damaged_vectors_aside(&self, partition: Partition, after: u64) -> Result<()> {
        let mut vector = Vec::new();
        for id in self.leased(|contents| Ok(ids_after(contents, partition, after)))? {
            self.leased(|contents| contents.read_if_sound(id, partition.modality(), &mut vector))?;
        }
        Ok(())
    }

    /// The tables that the next program to open the store could use.
    fn usable_stamps(
        &self,
        contents: &Contents,
        partition: Partition,
        options: &BuildOptions<'_>,
    ) -> Vec<TableStamp> {
        let (indexes, trigger) = ((options.indexes)(), options.trigger);
        let is_usable = |file: &TableFile| {
            if !indexes.are_in_ram() {
                // By day, reading a whole table would take longer than the write that led here.
                let reads =
                    || matches!(file.read(contents.catalog.modality(partition)), Ok(Some(_)));
                return file.looks_usable() && (!trigger.is_thorough() || reads());
            }
            indexes.tier(partition, file.stamp).is_some()
                && (!trigger.is_thorough() || file.check().is_ok())
        };
        let usable = self.chain(contents, partition).into_iter().take_while(is_usable);
        usable.map(|file| file.stamp).collect()
    }

    fn chain(&self, contents: &Contents, partition: Partition) -> Vec<TableFile> {
        let open = |name: &str| self.folder.open(name, false).ok().flatten();
        TableFile::chain(self.store_id, &contents.catalog, partition, open)
    }

    /// Runs a job on the leased files. The lease is revoked only when the disk is full.
    fn leased<T>(&self, job: impl FnOnce(&Contents) -> Result<T>) -> Result<T> {
        let disk_full = || Err(Error::DiskFull { path: self.folder.path().into() });
        self.lease.with(job).unwrap_or_else(disk_full)
    }
}

fn ids_after(contents: &Contents, partition: Partition, after: u64) -> Vec<MemoryId> {
    contents
        .sound_rows(partition)
        .filter(|(_, row)| row.revision > after)
        .map(|(id, _)| id)
        .collect()
}

struct LeasedOriginals<'a> {
    indexer: &'a Indexer,
    partition: Partition,
}

impl Originals for LeasedOriginals<'_> {
    fn read(&self, id: MemoryId, vector: &mut [f32]) -> Result<()> {
        self.indexer
            .leased(|contents| contents.originals(self.partition.modality()).read(id, vector))
    }
}
