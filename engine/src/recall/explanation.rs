//! How a query was answered, and what it cost.

use std::fmt;

use crate::index::Cost;

/// How a query was answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SearchPath {
    /// The index scanned only the cells near the query.
    NearCells,
    /// The index could rule out few cells, so it scanned most of its rows.
    Scan,
    /// The index ruled rows out only by sure bounds, and compared the hits on their originals.
    Exact,
    /// Several modalities, or score or recency, were weighed together.
    Blend,
    /// No index was in RAM, so every vector that passed the filter was read from disk.
    Originals,
}

impl fmt::Display for SearchPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NearCells => "near cells",
            Self::Scan => "scan",
            Self::Exact => "exact",
            Self::Blend => "blend",
            Self::Originals => "originals",
        })
    }
}

/// What [`Snapshot::explain`](crate::Snapshot::explain) tells of a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Explanation {
    /// How the query was answered.
    pub path: SearchPath,
    /// How many vectors were searched among, before any filter.
    pub vectors: usize,
    /// How many cells of the index, or boxes of a tree, the search chose from.
    pub cells: usize,
    /// How many rows had their distances estimated, from one bit a value.
    pub scanned: usize,
    /// How many rows and centres of cells were measured finely, in RAM.
    pub measured: usize,
    /// How many vectors were read from disk.
    pub reads: usize,
}

impl Explanation {
    pub(super) fn new(path: SearchPath, vectors: usize, cost: Cost) -> Self {
        let Cost { cells, scanned, measured, reads } = cost;
        let is_scan = path == SearchPath::NearCells && 2 * scanned.max(measured) > vectors;
        Self {
            path: if is_scan { SearchPath::Scan } else { path },
            vectors,
            cells,
            scanned,
            measured,
            reads,
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, vectors, cells, scanned, measured, reads } = self;
        write!(f, "path: {path}; vectors: {vectors}; cells: {cells}; ")?;
        write!(f, "scanned: {scanned}; measured: {measured}; disk reads: {reads}")
    }
}
