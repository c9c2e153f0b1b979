//! A layout by similarity: the two directions in which a modality's vectors differ most.
//!
//! These are the first principal components of a sample, found by power iteration. A plane has no
//! randomness and places any vector alone, so a memory keeps its spot under every filter.

use dormouse::{Filter, Metric, Modality, Snapshot};

use super::selection::sample;

const SAMPLE_VALUES: usize = 1 << 18;
const SAMPLE_MEMORIES: (usize, usize) = (100, 1000);
const ITERATIONS: usize = 24;

pub(super) struct Plane {
    /// How many the store had when it was fitted.
    memories: usize,
    modality: Modality,
    axes: [Vec<f64>; 2],
}

impl Plane {
    pub fn fit(snapshot: &Snapshot, position: usize, memories: usize) -> dormouse::Result<Self> {
        let (modality, all) = (&snapshot.modalities()[position], Filter::new());
        let most = (SAMPLE_VALUES / modality.width).clamp(SAMPLE_MEMORIES.0, SAMPLE_MEMORIES.1);
        let is_picked = sample(most, memories);
        let picked = snapshot.list(&all)?.filter(|memory| is_picked(memory.id));
        let vectors =
            picked.filter_map(|memory| snapshot.vector(memory.id, &modality.name).ok()?);
        let mut rows: Vec<_> = vectors.map(|vector| row(&vector, modality.metric)).collect();

        let mut mean = vec![0.0; modality.width];
        rows.iter().for_each(|row| add(&mut mean, row, (rows.len() as f64).recip()));
        rows.iter_mut().for_each(|row| add(row, &mean, -1.0));
        let axes = [(); 2].map(|()| take_widest_direction(&mut rows, modality.width));
        Ok(Self { memories, modality: modality.clone(), axes })
    }

    /// A plane stays until the memories have doubled or halved, so that the map holds still as they
    /// come in. A modality that was dropped and added again may have another width.
    pub fn still_suits(&self, modality: &Modality, memories: usize) -> bool {
        self.modality == *modality && (self.memories / 2..2 * self.memories).contains(&memories)
    }

    pub fn project(&self, vector: &[f32]) -> [f64; 2] {
        let row = row(vector, self.modality.metric);
        self.axes.each_ref().map(|axis| dot(axis, &row))
    }
}

/// Finds it, and flattens the rows along it. It is all zeros if they do not differ.
fn take_widest_direction(rows: &mut [Vec<f64>], width: usize) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut axis: Vec<_> = (0..width).map(|_| rng.f64() - 0.5).collect();
    for _ in 0..ITERATIONS {
        let mut next = vec![0.0; width];
        rows.iter().for_each(|row| add(&mut next, row, dot(row, &axis)));
        axis = unit(next);
    }
    for row in rows {
        let along = dot(row, &axis);
        add(row, &axis, -along);
    }
    axis
}

/// Under cosine only the direction counts. Under L2 and the dot product the length counts too.
fn row(vector: &[f32], metric: Metric) -> Vec<f64> {
    let row = vector.iter().map(|&value| value.into()).collect();
    if metric == Metric::Cosine { unit(row) } else { row }
}

fn unit(mut vector: Vec<f64>) -> Vec<f64> {
    let scale = dot(&vector, &vector).sqrt().max(f64::MIN_POSITIVE).recip();
    vector.iter_mut().for_each(|value| *value *= scale);
    vector
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add(sum: &mut [f64], term: &[f64], weight: f64) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += weight * term);
}
