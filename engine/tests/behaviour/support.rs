//! Stores in RAM, seeded vectors, and brute force.

use std::collections::BTreeMap;

use dormouse::disk::SimulatedDisk;
use dormouse::{Builder, Dreams, Filter, Hit, Memory, MemoryId, Metric, Store, Transaction};
use fastrand::Rng;

pub const PATH: &str = "/robot.mem";

/// For a store with the modality `visual`, on a disk of its own.
pub fn builder(width: usize, metric: Metric) -> Builder {
    let builder = Store::builder().disk(SimulatedDisk::new(0)).background(false).threads(1);
    builder.modality("visual", width, metric)
}

pub fn store(width: usize, metric: Metric) -> Store {
    builder(width, metric).open(PATH).unwrap()
}

pub fn seen(vector: impl AsRef<[f32]>) -> Memory {
    Memory::new().vector("visual", vector)
}

pub fn gaussian(rng: &mut Rng, width: usize) -> Vec<f32> {
    let mut value =
        || (-2.0 * (1.0 - rng.f32()).ln()).sqrt() * (std::f32::consts::TAU * rng.f32()).cos();
    (0..width).map(|_| value()).collect()
}

/// Vectors like an encoder's: in clusters, with most of their variance in few dimensions.
pub struct World {
    pub rng: Rng,
    centres: Vec<Vec<f32>>,
}

impl World {
    pub fn new(seed: u64, width: usize) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self { centres: (0..20).map(|_| gaussian(&mut rng, width)).collect(), rng }
    }

    pub fn vector(&mut self) -> Vec<f32> {
        let centre = &self.centres[self.rng.usize(..self.centres.len())];
        let noise = gaussian(&mut self.rng, centre.len());
        (0..centre.len()).map(|at| (centre[at] + noise[at]) / (1.0 + at as f32 / 8.0)).collect()
    }

    pub fn vectors(&mut self, count: usize) -> Vec<Vec<f32>> {
        (0..count).map(|_| self.vector()).collect()
    }
}

pub fn distance(metric: Metric, a: &[f32], b: &[f32]) -> f64 {
    let sum = |term: fn(f64, f64) -> f64| {
        a.iter().zip(b).map(|(&x, &y)| term(x.into(), y.into())).sum::<f64>()
    };
    match metric {
        Metric::Dot => -sum(|x, y| x * y),
        Metric::L2 => sum(|x, y| (x - y) * (x - y)).sqrt(),
        Metric::Cosine => 1.0 - sum(|x, y| x * y) / (sum(|x, _| x * x) * sum(|_, y| y * y)).sqrt(),
    }
}

pub type Model = BTreeMap<MemoryId, Vec<f32>>;

pub fn fill(store: &Store, vectors: Vec<Vec<f32>>) -> Model {
    store.remember_many(vectors.iter().map(seen)).unwrap().into_iter().zip(vectors).collect()
}

pub fn forget_some(
    model: &mut Model,
    transaction: &mut Transaction,
    mut is_chosen: impl FnMut(MemoryId) -> bool,
) {
    for id in model.keys().copied().filter(|id| is_chosen(*id)).collect::<Vec<_>>() {
        model.remove(&id);
        transaction.forget(id);
    }
}

/// The ids of the lowest ranks, lowest first.
pub fn lowest(ranks: impl Iterator<Item = (MemoryId, f64)>, limit: usize) -> Vec<MemoryId> {
    let mut ranks: Vec<_> = ranks.collect();
    ranks.sort_by(|a, b| a.1.total_cmp(&b.1));
    ranks.into_iter().take(limit).map(|(id, _)| id).collect()
}

pub fn nearest(model: &Model, metric: Metric, query: &[f32], limit: usize) -> Vec<MemoryId> {
    lowest(model.iter().map(|(id, vector)| (*id, distance(metric, query, vector))), limit)
}

pub fn ids(hits: &[Hit]) -> Vec<MemoryId> {
    hits.iter().map(|hit| hit.id).collect()
}

/// The share of the expected ids that are found, over pairs of (found, expected).
pub fn share_found(pairs: impl Iterator<Item = (Vec<MemoryId>, Vec<MemoryId>)>) -> f64 {
    let (found, expected) = pairs.fold((0, 0), |(right, all), (found, expected)| {
        assert_eq!(found.len(), expected.len());
        (right + expected.iter().filter(|id| found.contains(id)).count(), all + expected.len())
    });
    found as f64 / expected as f64
}

pub fn listed(store: &Store, dreams: Dreams) -> Vec<MemoryId> {
    store.snapshot().list(&Filter::new().dreams(dreams)).unwrap().map(|memory| memory.id).collect()
}

pub fn score(store: &Store, id: MemoryId) -> f64 {
    store.snapshot().summary(id).unwrap().score
}
