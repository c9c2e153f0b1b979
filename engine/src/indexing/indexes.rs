//! Keeping each partition's index in RAM in step with the catalog.
//!
//! An index holds every vector of its partition, except those that were found damaged.

use std::sync::Arc;

use super::schedule::UNINDEXED_ROWS_MAX;
use super::table_file::{Chains, TableFile, TableFiles, TableStamp, Tier};
use super::{Preloaded, TIERS};
use crate::catalog::{Catalog, PAGE_IDS, Partition, RowPage};
use crate::contents::Contents;
use crate::disk::Folder;
use crate::format::names;
use crate::index::Index;
use crate::{MemoryId, Result};

/// An index is never rebuilt for the sake of fewer dead rows than this.
const DEAD_ROWS_MIN: usize = 1024;
/// This many buffered rows are flushed at once, since they would slow the searches of the same
/// turn.
const BUFFERED_ROWS_MAX: usize = 512;

#[derive(Clone)]
struct PartitionIndex {
    index: Index,
    tiers: Vec<Tier>,
    /// The stamp and length of the next tier's file, if that could not be read. It is not tried
    /// again.
    rejected: Option<(TableStamp, u64)>,
    /// How many rows have been removed since `index` was made. Each may still take RAM.
    removed: usize,
}

/// The indexes of all partitions. A partition without one is searched by reading its originals.
/// That happens if the user asked for no indexes, or if the disk failed while the index was being
/// filled.
#[derive(Clone, Default)]
pub(crate) struct Indexes {
    in_ram: bool,
    /// While they are not in RAM, the folder of the table files and the store's id.
    files: Option<(Arc<Folder>, u64)>,
    partitions: Vec<Option<Arc<PartitionIndex>>>,
}

impl Indexes {
    /// Loads each partition's tables, unless they are `preloaded`, and reads its other vectors.
    pub fn load(contents: &Contents, chains: &Chains, preloaded: &Preloaded) -> Self {
        let mut indexes =
            Self { in_ram: true, files: None, partitions: vec![None; chains.0.len()] };
        for (partition, chain) in contents.catalog.partitions().zip(&chains.0) {
            let known = preloaded.tiers(partition, contents.catalog.modality(partition));
            let tiers = read_tiers(contents, partition, chain, &known);
            indexes.fill(contents, partition, chain, tiers);
        }
        indexes
    }

    /// Indexes that are not in RAM until something needs them [`loaded`](Self::loaded).
    pub fn on_demand(folder: Arc<Folder>, store_id: u64) -> Self {
        Self { files: Some((folder, store_id)), ..Self::default() }
    }

    /// These indexes in RAM. They are read from the files unless they are in RAM already.
    pub fn loaded(&self, contents: &Contents) -> Result<Self> {
        let Some((folder, store_id)) = &self.files else { return Ok(self.clone()) };
        let files = TableFiles::open(folder, &folder.list()?)?;
        Ok(Self::load(contents, &files.chains(*store_id, &contents.catalog), &Preloaded::default()))
    }

    pub fn get(&self, partition: Partition) -> Option<&Index> {
        Some(&self.partition(partition)?.index)
    }

    /// Follows the catalog from `old` to `new`, between which the `touched` memories were written
    /// or forgotten. `known_vector` gives a memory's vector in a modality if RAM holds it.
    ///
    /// A few new rows stay buffered, so that a writer can [`flush`](Self::flush) them after its
    /// turn.
    pub fn update<'v>(
        &mut self,
        old: &Catalog,
        new: &Contents,
        touched: impl Iterator<Item = MemoryId>,
        known_vector: impl Fn(MemoryId, usize) -> Option<&'v [f32]>,
    ) {
        if !self.in_ram {
            return;
        }
        let catalog = &new.catalog;
        let added = catalog.partitions().skip(self.partitions.len());
        self.partitions
            .extend(added.map(|partition| Some(Arc::new(PartitionIndex::new(catalog, partition)))));
        for partition in catalog.partitions() {
            let is_dropped = |catalog: &Catalog| catalog.schema.is_dropped(partition.modality());
            if is_dropped(catalog) && !is_dropped(old) {
                self.partitions[partition.0] =
                    Some(Arc::new(PartitionIndex::new(catalog, partition)));
            }
        }
        let mut buffer = Vec::new();
        for id in touched {
            self.remove(old, id);
            for partition in catalog.rows.get(id.0).into_iter().flat_map(|row| row.partitions()) {
                let Some(held) = &mut self.partitions[partition.0] else { continue };
                let index = &mut Arc::make_mut(held).index;
                if let Some(vector) = known_vector(id, partition.modality()) {
                    index.insert(id, vector);
                } else if let Err(error) = insert_original(index, new, partition, id, &mut buffer) {
                    log::error!("recall goes without an index: {error}");
                    self.partitions[partition.0] = None;
                }
            }
        }
        self.flush(BUFFERED_ROWS_MAX);
        for partition in catalog.partitions() {
            self.free_dead_rows(new, partition);
        }
    }

    /// Whether any index has at least `rows` buffered rows.
    pub fn has_buffered(&self, rows: usize) -> bool {
        self.partitions.iter().flatten().any(|held| held.index.buffered_rows() >= rows)
    }

    /// Flushes each index that has at least `rows` buffered rows.
    pub fn flush(&mut self, rows: usize) {
        for held in
            self.partitions.iter_mut().flatten().filter(|held| held.index.buffered_rows() >= rows)
        {
            Arc::make_mut(held).index.flush();
        }
    }

    /// As [`update`](Self::update), and also loads the tables that other processes have built
    /// since.
    pub fn follow(
        &mut self,
        old: &Catalog,
        new: &Contents,
        touched: impl Iterator<Item = MemoryId>,
        chains: &Chains,
    ) {
        if !self.in_ram {
            return;
        }
        self.partitions.resize(chains.0.len(), None);
        let mut changed = Vec::new();
        for (partition, chain) in new.catalog.partitions().zip(&chains.0) {
            if !self.partition(partition).is_some_and(|held| held.has_all_of(chain)) {
                let before = self.partitions[partition.0].take();
                let known = before.as_ref().map_or(&[][..], |before| &before.tiers);
                changed.push((partition, chain, read_tiers(new, partition, chain, known)));
            }
        }
        self.update(old, new, touched, |_, _| None);
        for (partition, chain, tiers) in changed {
            self.fill(new, partition, chain, tiers);
        }
    }

    /// Takes out the vectors that a memory has in `catalog`.
    pub fn remove(&mut self, catalog: &Catalog, id: MemoryId) {
        for partition in catalog.rows.get(id.0).into_iter().flat_map(|row| row.partitions()) {
            if let Some(Some(held)) = self.partitions.get_mut(partition.0) {
                let held = Arc::make_mut(held);
                held.index.remove(id);
                held.removed += 1;
            }
        }
    }

    /// The table files that could not be read, and those that depend on them.
    pub fn rejected_files(&self) -> Vec<String> {
        let mut files = Vec::new();
        for (partition, held) in self.partitions.iter().enumerate() {
            if let Some(held) = held
                && held.rejected.is_some()
            {
                for tier in held.tiers.len()..TIERS {
                    files.push(names::table(partition, tier));
                }
            }
        }
        files
    }

    pub fn are_in_ram(&self) -> bool {
        self.in_ram
    }

    pub(super) fn tiers(&self, partition: Partition) -> &[Tier] {
        self.partition(partition).map_or(&[], |held| &held.tiers)
    }

    pub(super) fn tier(&self, partition: Partition, stamp: TableStamp) -> Option<&Tier> {
        self.tiers(partition).iter().find(|tier| tier.stamp == stamp)
    }

    /// Gives a partition other tables. Whatever they do not hold becomes unindexed.
    pub(super) fn set_tiers(
        &mut self,
        contents: &Contents,
        partition: Partition,
        tiers: Vec<Tier>,
    ) {
        if self.in_ram {
            let old = self.partitions[partition.0].take().map(Arc::unwrap_or_clone);
            self.put(partition, PartitionIndex::with_tiers(contents, partition, old, tiers));
        }
    }

    fn partition(&self, partition: Partition) -> Option<&PartitionIndex> {
        self.partitions.get(partition.0)?.as_deref()
    }

    /// Makes a partition's index anew, with the tiers that could be read from `chain`.
    fn fill(
        &mut self,
        contents: &Contents,
        partition: Partition,
        chain: &[TableFile],
        tiers: Vec<Tier>,
    ) {
        let rejected = chain.get(tiers.len()).map(TableFile::identity);
        let made = PartitionIndex::with_tiers(contents, partition, None, tiers);
        self.put(partition, made.map(|made| PartitionIndex { rejected, ..made }));
    }

    fn put(&mut self, partition: Partition, made: Result<PartitionIndex>) {
        let made = made.inspect_err(|error| log::error!("recall goes without an index: {error}"));
        self.partitions[partition.0] = made.ok().map(Arc::new);
    }

    /// Makes the index anew once more rows have died than are left, so that its RAM follows the
    /// live memories even if no table is ever built. That costs less than one read for each dead
    /// row.
    fn free_dead_rows(&mut self, contents: &Contents, partition: Partition) {
        let Some(old) = self.partition(partition) else { return };
        let live = old.index.len();
        if old.removed <= live.max(DEAD_ROWS_MIN) {
            return;
        }
        // A large partition keeps its tables until they are rebuilt. A small one is as quick
        // without.
        let table_rows: usize = old.tiers.iter().map(|tier| tier.stamp.rows).sum();
        let keeps_tables = live >= UNINDEXED_ROWS_MAX || table_rows <= 2 * live;
        let tiers = if keeps_tables { old.tiers.clone() } else { Vec::new() };
        let rejected = old.rejected;
        // After a failed read the old index is still right, and the next commit tries again.
        if let Ok(new) = PartitionIndex::with_tiers(contents, partition, None, tiers) {
            self.partitions[partition.0] = Some(Arc::new(PartitionIndex { rejected, ..new }));
        }
    }
}

impl PartitionIndex {
    fn new(catalog: &Catalog, partition: Partition) -> Self {
        let modality = catalog.modality(partition);
        let index = Index::new(modality.metric, modality.width);
        Self { index, tiers: Vec::new(), rejected: None, removed: 0 }
    }

    /// An index with these tables. The vectors that they lack are taken from `old` where it has
    /// them, and are otherwise read from disk.
    fn with_tiers(
        contents: &Contents,
        partition: Partition,
        old: Option<Self>,
        tiers: Vec<Tier>,
    ) -> Result<Self> {
        let catalog = &contents.catalog;
        let built_at = |old: &Self| old.tiers.last().map_or(0, |tier| tier.stamp.built_at);
        let known_after = old.as_ref().map_or(u64::MAX, built_at);
        let Self { mut index, removed, .. } = old.unwrap_or_else(|| Self::new(catalog, partition));

        let tables: Vec<_> = tiers.iter().map(|tier| tier.table.clone()).collect();
        // The ids rise, so most lie in the page of the one before.
        let mut page: Option<&RowPage> = None;
        index.set_tables(&tables, &mut |tier, MemoryId(id)| {
            if page.is_none_or(|page| page.first != id - id % PAGE_IDS) {
                page = catalog.rows.page(id);
            }
            let row = page.and_then(|page| page.get(id));
            row.is_some_and(|row| row.is_in(partition) && tiers[tier].stamp.covers(row.revision))
        });
        if index.len() < catalog.vectors[partition.0] {
            let mut buffer = Vec::new();
            for (id, row) in contents.sound_rows(partition) {
                // A stamp does not tell which rows a table has, since a build leaves out damaged
                // ones.
                if row.revision <= known_after && !index.is_stored(id) {
                    index.remove(id);
                    insert_original(&mut index, contents, partition, id, &mut buffer)?;
                }
            }
        }
        index.flush();
        Ok(Self { index, tiers, rejected: None, removed })
    }

    /// Whether the chain has no table that this index has not seen. The index may have more than
    /// the chain, since a table stays in use after its file was removed to make room.
    fn has_all_of(&self, chain: &[TableFile]) -> bool {
        chain.iter().zip(&self.tiers).all(|(file, tier)| file.stamp == tier.stamp)
            && chain.get(self.tiers.len()).is_none_or(|next| Some(next.identity()) == self.rejected)
    }
}

/// The tables of a chain, up to the first that cannot be used. Those in `known` are not read again.
fn read_tiers(
    contents: &Contents,
    partition: Partition,
    chain: &[TableFile],
    known: &[Tier],
) -> Vec<Tier> {
    let read = |file: &TableFile| {
        if let Some(tier) = known.iter().find(|tier| tier.stamp == file.stamp) {
            return Some(tier.clone());
        }
        let table = file.read(contents.catalog.modality(partition)).unwrap_or_else(|error| {
            log::warn!("{error}; the index is made again from the originals");
            None
        });
        Some(Tier { stamp: file.stamp, table: table?.into() })
    };
    chain.iter().map_while(read).collect()
}

/// Reads a vector from disk into an index, unless it is damaged.
fn insert_original(
    index: &mut Index,
    contents: &Contents,
    partition: Partition,
    id: MemoryId,
    buffer: &mut Vec<f32>,
) -> Result<()> {
    if contents.read_if_sound(id, partition.modality(), buffer)? {
        index.insert(id, buffer);
    }
    Ok(())
}
