//! Nearest-neighbour search over the vectors of one modality.

use std::io::{self, Read, Write};
use std::sync::Arc;

use crate::{MemoryId, Metric, Result};

/// A memory that a query found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The memory.
    pub id: MemoryId,
    /// How far it is from the query, in the modality's metric.
    pub distance: f32,
}

/// The vectors as the user gave them, which stay on disk.
pub(crate) trait Originals: Sync {
    fn read(&self, id: MemoryId, vector: &mut [f32]) -> Result<()>;
}

/// The memories that a filtered search may return.
pub(crate) trait Subset: Sync {
    fn contains(&self, id: MemoryId) -> bool;
    /// All members, rising. The first call scans the catalog; some may be absent from this index.
    fn members(&self) -> &[MemoryId];
}

/// One question to an [`Index`].
#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub vector: &'a [f32],
    pub limit: usize,
    /// The expected share of the true nearest that is found; 1 is exact search.
    pub recall: f32,
    pub distance_max: f32,
    pub subset: Option<&'a dyn Subset>,
    /// `None` answers from RAM alone, as well as the codes allow.
    pub originals: Option<&'a dyn Originals>,
}

/// The true distance between two vectors.
pub(crate) fn distance(metric: Metric, a: &[f32], b: &[f32]) -> f32 {
    let dot = |a: &[f32], b: &[f32]| -> f64 {
        a.iter().zip(b).map(|(&x, &y)| f64::from(x) * f64::from(y)).sum()
    };
    match metric {
        Metric::Cosine => (1.0 - dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()).max(0.0) as f32,
        Metric::L2 => (dot(a, a) + dot(b, b) - 2.0 * dot(a, b)).max(0.0).sqrt() as f32,
    }
}

/// An immutable, calibrated search graph over a fixed set of memories.
pub(crate) struct Graph {
    ids: Vec<MemoryId>,
    vectors: Vec<f32>,
}

impl Graph {
    /// Below this many vectors a scan is as quick as a graph.
    pub const ROWS_MIN: usize = 1024;

    /// `ids` rise. `progress` hears the share done, and stops the build by returning an error.
    pub fn build(
        _metric: Metric,
        width: usize,
        ids: Vec<MemoryId>,
        originals: &dyn Originals,
        _threads: usize,
        progress: &(dyn Fn(f32) -> Result<()> + Sync),
    ) -> Result<Self> {
        progress(0.0)?;
        let mut vectors = vec![0.0; ids.len() * width];
        for (&id, vector) in ids.iter().zip(vectors.chunks_mut(width)) {
            originals.read(id, vector)?;
        }
        Ok(Self { ids, vectors })
    }

    /// About how many bytes [`Graph::write`] gives for so many rows, erring high.
    pub fn bytes_estimate(rows: usize, width: usize) -> u64 {
        (8 + rows * (8 + 4 * width)) as u64
    }

    /// The caller adds the checksum.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&(self.ids.len() as u64).to_le_bytes())?;
        self.ids.iter().try_for_each(|id| out.write_all(&id.0.to_le_bytes()))?;
        out.write_all(bytemuck::cast_slice(&self.vectors))
    }

    /// Reads the `bytes` that [`Graph::write`] gave. Any other bytes give `InvalidData` or a graph
    /// that is safe to search, and never allocate much more than `bytes`.
    pub fn read(
        _metric: Metric,
        width: usize,
        input: &mut dyn Read,
        bytes: u64,
    ) -> io::Result<Self> {
        let mut ids = vec![0u64; 1 + bytes as usize / (8 + 4 * width)];
        input.read_exact(bytemuck::cast_slice_mut(&mut ids))?;
        let mut vectors = vec![0.0; (ids.len() - 1) * width];
        input.read_exact(bytemuck::cast_slice_mut(&mut vectors))?;
        Ok(Self { ids: ids[1..].iter().map(|&id| MemoryId(id)).collect(), vectors })
    }
}

/// Up to two graphs and the day. Every commit clones it, so clones share nearly everything.
#[derive(Clone)]
pub(crate) struct Index {
    metric: Metric,
    width: usize,
    rows: Arc<std::collections::BTreeMap<MemoryId, Arc<[f32]>>>,
}

impl Index {
    pub fn new(metric: Metric, width: usize) -> Self {
        Self { metric, width, rows: Arc::default() }
    }

    /// Adds a vector to the day. The id is not in the index, but may be lower than others.
    pub fn insert(&mut self, id: MemoryId, vector: &[f32]) {
        Arc::make_mut(&mut self.rows).insert(id, vector.into());
    }

    /// Does nothing if the id is absent.
    pub fn remove(&mut self, id: MemoryId) {
        Arc::make_mut(&mut self.rows).remove(&id);
    }

    /// Replaces the graphs, main first. A row of graph `g` is live if `is_live(g, id)`, which
    /// holds for at most one graph and is asked in rising order; live rows leave the day.
    pub fn set_graphs(&mut self, graphs: &[Arc<Graph>], is_live: &dyn Fn(usize, MemoryId) -> bool) {
        for (g, graph) in graphs.iter().enumerate() {
            for (&id, vector) in graph.ids.iter().zip(graph.vectors.chunks(self.width)) {
                if is_live(g, id) {
                    self.insert(id, vector);
                }
            }
        }
    }

    /// The live rows, in graphs and in the day.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The min(limit, matches) nearest, by rising distance and then by rising id.
    pub fn search(&self, search: &Search<'_>) -> Result<Vec<Hit>> {
        let mut hits: Vec<Hit> = (self.rows.iter())
            .filter(|(id, _)| search.subset.is_none_or(|subset| subset.contains(**id)))
            .map(|(&id, row)| Hit { id, distance: distance(self.metric, search.vector, row) })
            .filter(|hit| hit.distance <= search.distance_max)
            .collect();
        hits.sort_by(|a, b| a.distance.total_cmp(&b.distance));
        hits.truncate(search.limit);
        Ok(hits)
    }

    /// For each of the rising `ids`, all in the index, a range that surely holds its true
    /// distance from `vector`. Reads RAM alone.
    pub fn bounds(&self, vector: &[f32], ids: &[MemoryId]) -> Vec<(f32, f32)> {
        ids.iter().map(|id| distance(self.metric, vector, &self.rows[id])).map(|d| (d, d)).collect()
    }
}
