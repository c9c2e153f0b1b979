//! Stores on a simulated disk, seeded vectors, and brute-force search.

use std::collections::BTreeMap;

use dormouse::disk::SimulatedDisk;
use dormouse::{
    Builder, Dreams, Filter, Hit, Memory, MemoryId, Metric, Orientation, Result, SettingsPatch,
    Store, Time, Transaction,
};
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

/// A store without modalities, whose replay log keeps `steps_max` steps.
pub fn store_of_steps(steps_max: u64) -> Store {
    let settings = SettingsPatch { steps_max: Some(steps_max), ..SettingsPatch::default() };
    let builder = Store::builder().disk(SimulatedDisk::new(0)).background(false);
    builder.settings(settings).open(PATH).unwrap()
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T>, cause: &str) {
    let message = result.err().expect(cause).to_string();
    assert!(message.contains(cause), "{message:?} does not name {cause:?}");
}

pub fn facing(yaw: f64) -> Orientation {
    Orientation::from_yaw(yaw).unwrap()
}

/// A filter for the memories that meet a condition.
pub fn meeting(condition: &str) -> Filter {
    Filter::new().condition(condition.parse().unwrap_or_else(|error| panic!("{error}")))
}

/// A memory with only a `visual` vector.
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

/// The vectors that a store should hold, for brute force to search.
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

/// A store with a main table, a recent table and unindexed vectors, and forgotten memories in each.
/// Each memory's time, place and tags follow from its position.
pub fn lived_in(builder: &Builder, world: &mut World) -> (Store, Model) {
    let (store, mut model) = (builder.open(PATH).unwrap(), Model::new());
    for (count, sleeps) in [(8000, true), (1200, true), (400, false)] {
        let (first, vectors) = (model.len(), world.vectors(count));
        let memories = (first..).zip(&vectors).map(|(at, vector)| {
            let memory =
                seen(vector).time(Time(at as i64)).place((at % 100) as f64, (at / 100) as f64);
            memory.tag(format!("half {}", at % 2)).tag(format!("rare {}", at % 333))
        });
        model.extend(store.remember_many(memories).unwrap().into_iter().zip(vectors));
        if sleeps {
            store.nrem().unwrap();
        }
    }
    let mut transaction = store.transaction();
    forget_some(&mut model, &mut transaction, |id| id.0 % 7 == 0);
    transaction.commit().unwrap();
    (store, model)
}
