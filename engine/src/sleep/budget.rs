//! Who goes when a byte budget is met: the lowest unpinned scores, and among equals the oldest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::MemoryId;
use crate::catalog::{Catalog, Row};
use crate::index::Graph;

/// The bytes of the graphs that so many vectors in each space will need.
pub(crate) fn graph_bytes(catalog: &Catalog, vectors: &[usize]) -> u64 {
    let spaces = catalog.spaces().zip(vectors).filter(|(_, rows)| **rows >= Graph::ROWS_MIN);
    spaces.map(|(space, &rows)| Graph::bytes_estimate(rows, catalog.modality(space).width)).sum()
}

pub(crate) struct Eviction {
    /// Enough to free the bytes that were asked for, or else all that may go.
    pub victims: Vec<MemoryId>,
    /// What would still be needed with all gone that may go.
    pub bytes_left_min: u64,
}

impl Eviction {
    pub fn new(catalog: &Catalog, bytes: u64, is_spared: impl Fn(MemoryId) -> bool) -> Self {
        // A checkpoint counts twice, since the next is written beside the last.
        let weight = |row: &Row| u64::from(row.extent.bytes) + 2 * row.checkpoint_bytes();
        let mut left = catalog.live_bytes() + 2 * catalog.checkpoint_bytes();
        let (mut vectors_left, mut candidates) = (catalog.vectors.clone(), Vec::new());
        for (id, row) in
            catalog.memories().filter(|(id, row)| !row.standing.pinned && !is_spared(*id))
        {
            left -= weight(row);
            row.spaces().for_each(|space| vectors_left[space.0] -= 1);
            candidates.push(Reverse((catalog.score(row), id, weight(row))));
        }

        let graph_share = graph_bytes(catalog, &catalog.vectors) / catalog.rows.len().max(1) as u64;
        let (mut candidates, mut victims, mut freed) =
            (BinaryHeap::from(candidates), Vec::new(), 0);
        while freed < bytes
            && let Some(Reverse((_, id, weight))) = candidates.pop()
        {
            victims.push(id);
            freed += weight + graph_share;
        }
        victims.sort_unstable();
        Self { victims, bytes_left_min: left + graph_bytes(catalog, &vectors_left) }
    }
}
