//! How a query was answered, and what it cost.

use std::fmt;

use crate::index::Cost;

/// The way that a query took.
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
    /// The way that it took.
    pub path: SearchPath,
    /// The vectors that it was asked among, before any filter.
    pub vectors: usize,
    /// The cells of the index, or the boxes of a tree, that it chose from.
    pub cells: usize,
    /// The rows whose distances it estimated, from one bit a value.
    pub scanned: usize,
    /// The rows and centres of cells that it measured finely, in RAM.
    pub measured: usize,
    /// The vectors that it read from disk.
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
