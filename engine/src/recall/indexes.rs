//! Keeping each space's index in step with the catalog.

use std::sync::Arc;

use super::graph_file::{GraphFile, Stamp};
use crate::catalog::{Catalog, Space};
use crate::contents::Contents;
use crate::index::{Graph, Index, Originals};
use crate::{Error, MemoryId, Result};

#[derive(Clone)]
pub(crate) struct Tier {
    pub stamp: Stamp,
    pub graph: Arc<Graph>,
}

#[derive(Clone)]
struct Indexed {
    index: Index,
    tiers: Vec<Tier>,
}

/// A space without an index is searched by reading its originals. That is so when the user asked
/// for none, and when an original that belongs in the index cannot be read.
#[derive(Clone, Default)]
pub(crate) struct Indexes {
    wanted: bool,
    spaces: Vec<Option<Arc<Indexed>>>,
}

impl Indexes {
    /// Loads each space's chain of graphs, or takes them from `previous` if they are the same, and
    /// reads the rest into the day. The chains are cut to what could be used.
    pub fn load(contents: &Contents, chains: &mut [Vec<GraphFile>], previous: &Self) -> Self {
        let mut indexes = Self { wanted: true, spaces: vec![None; chains.len()] };
        for (space, chain) in contents.catalog.spaces().zip(chains) {
            let load = |file: &GraphFile| {
                let known = previous.tiers(space).iter().find(|tier| tier.stamp == file.stamp);
                known.cloned().or_else(|| {
                    let graph = file.read(contents.catalog.modality(space));
                    let warn = |error: &Error| {
                        log::warn!("{error}; the index is made again from the originals")
                    };
                    Some(Tier { stamp: file.stamp, graph: graph.inspect_err(warn).ok()?.into() })
                })
            };
            indexes.set_tiers(contents, space, chain.iter().map_while(load).collect());
            chain.truncate(indexes.tiers(space).len());
        }
        indexes
    }

    pub fn get(&self, space: Space) -> Option<&Index> {
        Some(&self.spaces.get(space.0)?.as_ref()?.index)
    }

    pub fn tiers(&self, space: Space) -> &[Tier] {
        self.spaces.get(space.0).and_then(Option::as_ref).map_or(&[], |indexed| &indexed.tiers)
    }

    /// Gives a space other graphs. Whatever they do not hold goes into the day.
    pub fn set_tiers(&mut self, contents: &Contents, space: Space, tiers: Vec<Tier>) {
        if self.wanted {
            let old = self.spaces[space.0].take().map(Arc::unwrap_or_clone);
            let indexed = attach(contents, space, old, tiers).transpose();
            // Only graphs with sound checksums and the wrong rows need the second try.
            let indexed = indexed.or_else(|| attach(contents, space, None, Vec::new()).transpose());
            let warn = |error: &Error| log::error!("recall goes without an index: {error}");
            self.spaces[space.0] = indexed.and_then(|it| it.inspect_err(warn).ok()).map(Arc::new);
        }
    }

    /// Follows the catalog from `old` to `new`, between which the `touched` memories were written
    /// or forgotten. `insert` adds a memory's vector of one modality.
    pub fn update(
        &mut self,
        old: &Catalog,
        new: &Catalog,
        touched: impl Iterator<Item = MemoryId>,
        mut insert: impl FnMut(&mut Index, MemoryId, usize) -> Result<()>,
    ) {
        if !self.wanted {
            return;
        }
        let added = new.spaces().skip(self.spaces.len());
        self.spaces.extend(added.map(|space| Some(Arc::new(Indexed::new(new, space)))));
        for id in touched {
            for space in old.rows.get(id.0).into_iter().flat_map(|row| row.spaces()) {
                if let Some(indexed) = &mut self.spaces[space.0] {
                    Arc::make_mut(indexed).index.remove(id);
                }
            }
            for space in new.rows.get(id.0).into_iter().flat_map(|row| row.spaces()) {
                if let Some(indexed) = &mut self.spaces[space.0]
                    && let Err(error) =
                        insert(&mut Arc::make_mut(indexed).index, id, space.modality())
                {
                    log::error!("recall goes without an index: {error}");
                    self.spaces[space.0] = None;
                }
            }
        }
    }
}

impl Indexed {
    fn new(catalog: &Catalog, space: Space) -> Self {
        let modality = catalog.modality(space);
        Self { index: Index::new(modality.metric, modality.width), tiers: Vec::new() }
    }
}

/// `None` if the graphs do not hold what their stamps say.
fn attach(
    contents: &Contents,
    space: Space,
    old: Option<Indexed>,
    tiers: Vec<Tier>,
) -> Result<Option<Indexed>> {
    let catalog = &contents.catalog;
    let built_at = |tiers: &[Tier]| tiers.last().map_or(0, |tier| tier.stamp.built_at);
    let in_day_after = old.as_ref().map_or(u64::MAX, |old| built_at(&old.tiers));
    let mut index = old.unwrap_or_else(|| Indexed::new(catalog, space)).index;

    let graphs: Vec<_> = tiers.iter().map(|tier| tier.graph.clone()).collect();
    index.set_graphs(&graphs, &|tier, id| {
        let row = catalog.rows.get(id.0);
        row.is_some_and(|row| row.is_in(space) && tiers[tier].stamp.covers(row.revision))
    });
    if index.len() < catalog.vectors[space.0] {
        let missing = built_at(&tiers) + 1..=in_day_after;
        let originals = contents.originals(space.modality());
        let mut vector = vec![0.0; catalog.modality(space).width];
        for (id, row) in catalog.memories() {
            if missing.contains(&row.revision) && row.is_in(space) {
                originals.read(id, &mut vector)?;
                index.insert(id, &vector);
            }
        }
    }
    Ok((index.len() == catalog.vectors[space.0]).then_some(Indexed { index, tiers }))
}
