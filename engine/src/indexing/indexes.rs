//! Keeping each partition's index in RAM in step with the catalog.
//!
//! An index holds every vector of its partition, except those that were found damaged.

use std::sync::Arc;

use super::TIERS;
use super::schedule::UNINDEXED_ROWS_MAX;
use super::table_file::{Chains, Stamp, TableFile, TableFiles};
use crate::catalog::{Catalog, Space};
use crate::contents::Contents;
use crate::disk::Folder;
use crate::format::names;
use crate::index::{Index, Table};
use crate::lock::Mutex;
use crate::{MemoryId, Result};

/// An index is never rebuilt for the sake of fewer dead rows than this.
const DEAD_ROWS_MIN: usize = 1024;
/// This many buffered rows are flushed at once, since they would slow the searches of the same
/// turn.
const LOOSE_ROWS_MAX: usize = 512;

/// A stored table in RAM.
#[derive(Clone)]
pub(super) struct Tier {
    pub stamp: Stamp,
    pub table: Arc<Table>,
}

#[derive(Clone)]
struct SpaceIndex {
    index: Index,
    tiers: Vec<Tier>,
    /// The stamp and length of the next tier's file, if that could not be read. It is not tried
    /// again.
    rejected: Option<(Stamp, u64)>,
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
    spaces: Vec<Option<Arc<SpaceIndex>>>,
}

impl Indexes {
    /// Loads each partition's tables and reads its other vectors.
    pub fn load(contents: &Contents, chains: &Chains) -> Self {
        let mut indexes = Self { in_ram: true, files: None, spaces: vec![None; chains.0.len()] };
        for (space, chain) in contents.catalog.spaces().zip(&chains.0) {
            let tiers = read_tiers(contents, space, chain, None);
            indexes.fill(contents, space, chain, tiers);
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
        Ok(Self::load(contents, &files.chains(*store_id, &contents.catalog)))
    }

    pub fn get(&self, space: Space) -> Option<&Index> {
        Some(&self.space(space)?.index)
    }

    /// Follows the catalog from `old` to `new`, between which the `touched` memories were written
    /// or forgotten. `known_vector` gives a memory's vector in a modality if RAM holds it.
    ///
    /// A few new rows stay buffered, so that a writer can [`settle`](Self::settle) them after its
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
        let added = catalog.spaces().skip(self.spaces.len());
        self.spaces.extend(added.map(|space| Some(Arc::new(SpaceIndex::new(catalog, space)))));
        for space in catalog.spaces() {
            let is_dropped = |catalog: &Catalog| catalog.schema.is_dropped(space.modality());
            if is_dropped(catalog) && !is_dropped(old) {
                self.spaces[space.0] = Some(Arc::new(SpaceIndex::new(catalog, space)));
            }
        }
        let mut buffer = Vec::new();
        for id in touched {
            self.remove(old, id);
            for space in catalog.rows.get(id.0).into_iter().flat_map(|row| row.spaces()) {
                let Some(held) = &mut self.spaces[space.0] else { continue };
                let index = &mut Arc::make_mut(held).index;
                if let Some(vector) = known_vector(id, space.modality()) {
                    index.insert(id, vector);
                } else if let Err(error) = insert_original(index, new, space, id, &mut buffer) {
                    log::error!("recall goes without an index: {error}");
                    self.spaces[space.0] = None;
                }
            }
        }
        self.settle(LOOSE_ROWS_MAX);
        for space in catalog.spaces() {
            self.free_dead_rows(new, space);
        }
    }

    /// Whether any index has at least `rows` buffered rows.
    pub fn has_loose(&self, rows: usize) -> bool {
        self.spaces.iter().flatten().any(|held| held.index.loose_rows() >= rows)
    }

    /// Flushes each index that has at least `rows` buffered rows.
    pub fn settle(&mut self, rows: usize) {
        for held in self.spaces.iter_mut().flatten().filter(|held| held.index.loose_rows() >= rows)
        {
            Arc::make_mut(held).index.settle();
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
        self.spaces.resize(chains.0.len(), None);
        let mut changed = Vec::new();
        for (space, chain) in new.catalog.spaces().zip(&chains.0) {
            if !self.space(space).is_some_and(|held| held.has_all_of(chain)) {
                let before = self.spaces[space.0].take();
                changed.push((space, chain, read_tiers(new, space, chain, before.as_deref())));
            }
        }
        self.update(old, new, touched, |_, _| None);
        for (space, chain, tiers) in changed {
            self.fill(new, space, chain, tiers);
        }
    }

    /// Takes out the vectors that a memory has in `catalog`.
    pub fn remove(&mut self, catalog: &Catalog, id: MemoryId) {
        for space in catalog.rows.get(id.0).into_iter().flat_map(|row| row.spaces()) {
            if let Some(Some(held)) = self.spaces.get_mut(space.0) {
                let held = Arc::make_mut(held);
                held.index.remove(id);
                held.removed += 1;
            }
        }
    }

    /// The table files that could not be read, and those that depend on them.
    pub fn rejected_files(&self) -> Vec<String> {
        let mut files = Vec::new();
        for (space, held) in self.spaces.iter().enumerate() {
            if let Some(held) = held
                && held.rejected.is_some()
            {
                for tier in held.tiers.len()..TIERS {
                    files.push(names::table(space, tier));
                }
            }
        }
        files
    }

    pub fn are_in_ram(&self) -> bool {
        self.in_ram
    }

    pub(super) fn tiers(&self, space: Space) -> &[Tier] {
        self.space(space).map_or(&[], |held| &held.tiers)
    }

    pub(super) fn tier(&self, space: Space, stamp: Stamp) -> Option<&Tier> {
        self.tiers(space).iter().find(|tier| tier.stamp == stamp)
    }

    /// Gives a partition other tables. Whatever they do not hold becomes unindexed.
    pub(super) fn set_tiers(&mut self, contents: &Contents, space: Space, tiers: Vec<Tier>) {
        if self.in_ram {
            let old = self.spaces[space.0].take().map(Arc::unwrap_or_clone);
            self.put(space, SpaceIndex::with_tiers(contents, space, old, tiers));
        }
    }

    fn space(&self, space: Space) -> Option<&SpaceIndex> {
        self.spaces.get(space.0)?.as_deref()
    }

    /// Makes a partition's index anew, with the tiers that could be read from `chain`.
    fn fill(&mut self, contents: &Contents, space: Space, chain: &[TableFile], tiers: Vec<Tier>) {
        let rejected = chain.get(tiers.len()).map(TableFile::identity);
        let made = SpaceIndex::with_tiers(contents, space, None, tiers);
        self.put(space, made.map(|made| SpaceIndex { rejected, ..made }));
    }

    fn put(&mut self, space: Space, made: Result<SpaceIndex>) {
        let made = made.inspect_err(|error| log::error!("recall goes without an index: {error}"));
        self.spaces[space.0] = made.ok().map(Arc::new);
    }

    /// Makes the index anew once more rows have died than are left, so that its RAM follows the
    /// live memories even if no table is ever built. That costs less than one read for each dead
    /// row.
    fn free_dead_rows(&mut self, contents: &Contents, space: Space) {
        let Some(old) = self.space(space) else { return };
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
        if let Ok(new) = SpaceIndex::with_tiers(contents, space, None, tiers) {
            self.spaces[space.0] = Some(Arc::new(SpaceIndex { rejected, ..new }));
        }
    }
}

impl SpaceIndex {
    fn new(catalog: &Catalog, space: Space) -> Self {
        let modality = catalog.modality(space);
        let index = Index::new(modality.metric, modality.width);
        Self { index, tiers: Vec::new(), rejected: None, removed: 0 }
    }

    /// An index with these tables. The vectors that they lack are taken from `old` where it has
    /// them, and are otherwise read from disk.
    fn with_tiers(
        contents: &Contents,
        space: Space,
        old: Option<Self>,
        tiers: Vec<Tier>,
    ) -> Result<Self> {
        let catalog = &contents.catalog;
        let built_at = |old: &Self| old.tiers.last().map_or(0, |tier| tier.stamp.built_at);
        let known_after = old.as_ref().map_or(u64::MAX, built_at);
        let Self { mut index, removed, .. } = old.unwrap_or_else(|| Self::new(catalog, space));

        let tables: Vec<_> = tiers.iter().map(|tier| tier.table.clone()).collect();
        let in_tables = Mutex::new(Vec::new());
        index.set_tables(&tables, &|tier, id| {
            let row = catalog.rows.get(id.0).filter(|row| row.is_in(space));
            let is_live = row.is_some_and(|row| tiers[tier].stamp.covers(row.revision));
            if is_live {
                in_tables.lock().push(id);
            }
            is_live
        });
        if index.len() < catalog.vectors[space.0] {
            // A stamp does not tell which rows a table has, since a build leaves out damaged ones.
            let (mut in_tables, mut buffer) = (in_tables.lock(), Vec::new());
            in_tables.sort_unstable();
            for (id, row) in contents.sound_rows(space) {
                if row.revision <= known_after && in_tables.binary_search(&id).is_err() {
                    index.remove(id);
                    insert_original(&mut index, contents, space, id, &mut buffer)?;
                }
            }
        }
        index.settle();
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
    space: Space,
    chain: &[TableFile],
    known: Option<&SpaceIndex>,
) -> Vec<Tier> {
    let known = known.map_or(&[][..], |known| &known.tiers);
    let read = |file: &TableFile| {
        if let Some(tier) = known.iter().find(|tier| tier.stamp == file.stamp) {
            return Some(tier.clone());
        }
        let table = file.read(contents.catalog.modality(space)).unwrap_or_else(|error| {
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
    space: Space,
    id: MemoryId,
    buffer: &mut Vec<f32>,
) -> Result<()> {
    if contents.read_if_sound(id, space.modality(), buffer)? {
        index.insert(id, buffer);
    }
    Ok(())
}
