//! An index beside the plain list of its vectors, and ways to make those.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;

use crate::index::{Cost, Hit, Index, Originals, Search, Subset, Table, distance};
use crate::{MemoryId, Metric, Result};

pub type Vectors = Vec<Vec<f32>>;

pub fn gaussian(rng: &mut Rng, width: usize) -> Vec<f32> {
    let mut normal =
        || (-2.0 * (1.0 - rng.f32()).ln()).sqrt() * (std::f32::consts::TAU * rng.f32()).cos();
    (0..width).map(|_| normal()).collect()
}

pub fn isotropic(seed: u64, rows: usize, width: usize) -> Vectors {
    let mut rng = Rng::with_seed(seed);
    (0..rows).map(|_| gaussian(&mut rng, width)).collect()
}

pub fn near(rng: &mut Rng, centre: &[f32], spread: f32) -> Vec<f32> {
    gaussian(rng, centre.len()).iter().zip(centre).map(|(noise, x)| x + spread * noise).collect()
}

/// Like an encoder's output: a few factors behind many columns, and some noise.
pub fn embedded(seed: u64, rows: usize, width: usize) -> Vectors {
    let (columns, mut rng) = (isotropic(seed, width, 10), Rng::with_seed(seed + 1));
    let row = |factors: Vec<f32>| {
        let mix = |column: &Vec<f32>| column.iter().zip(&factors).map(|(a, b)| a * b).sum();
        near(&mut rng, &columns.iter().map(mix).collect::<Vec<f32>>(), 0.3)
    };
    isotropic(seed + 2, rows, 10).into_iter().map(row).collect()
}

/// A curved sheet of 16 dimensions, whose rows are all about equally long.
pub fn curved(seed: u64, rows: usize, width: usize) -> Vectors {
    let columns = isotropic(seed, width, 16);
    let row = |factors: Vec<f32>| {
        let mix = |column: &Vec<f32>| column.iter().zip(&factors).map(|(a, b)| a * b).sum::<f32>();
        columns.iter().map(|column| (mix(column) / 2.0).tanh()).collect()
    };
    isotropic(seed + 1, rows, 16).into_iter().map(row).collect()
}

/// Like the embeddings of texts: each row is the sum of a few words from one vocabulary.
pub fn sentences(seed: u64, rows: usize) -> Vectors {
    let (words, mut rng) = (isotropic(0, 100, 64), Rng::with_seed(seed));
    let sentence = |_| {
        let chosen = [(); 4].map(|()| &words[rng.usize(..words.len())]);
        (0..64).map(|column| chosen.iter().map(|word| word[column]).sum()).collect()
    };
    (0..rows).map(sentence).collect()
}

/// A run of drifting near-copies after each scene, in time order.
pub fn lingering(scenes: &[Vec<f32>], run: usize, spread: f32) -> Vectors {
    let mut rng = Rng::with_seed(9);
    let mut rows = Vec::new();
    for scorer in scenes {
        let mut frame = scorer.clone();
        for _ in 0..run {
            frame = near(&mut rng, &frame, spread);
            rows.push(frame.clone());
        }
    }
    rows
}

/// Pads narrow rows with zeros, so that they get cells and codes.
pub fn too_wide_for_a_tree(mut rows: Vectors) -> Vectors {
    rows.iter_mut().for_each(|row| row.resize(crate::index::tree::WIDTH_MAX + 1, 0.0));
    rows
}

/// Takes out `count` rows, evenly spread, to serve as queries.
pub fn hold_out(rows: &mut Vectors, count: usize) -> Vectors {
    let every = rows.len() / count;
    (0..count).rev().map(|index| rows.remove(index * every + index % every)).collect()
}

pub struct Only(pub Vec<MemoryId>);

impl Subset for Only {
    fn contains(&self, id: MemoryId) -> bool {
        self.0.binary_search(&id).is_ok()
    }

    fn members_if_few(&self) -> Option<&[MemoryId]> {
        // Either answer is right, and both plans must be tried.
        self.0.len().is_multiple_of(2).then_some(&self.0)
    }

    fn members(&self) -> Option<&[MemoryId]> {
        Some(&self.0)
    }
}

pub struct World {
    pub metric: Metric,
    pub width: usize,
    pub index: Index,
    pub rows: BTreeMap<MemoryId, Vec<f32>>,
}

impl Originals for World {
    fn read(&self, id: MemoryId, vector: &mut [f32]) -> Result<()> {
        vector.copy_from_slice(&self.rows[&id]);
        Ok(())
    }
}

impl World {
    /// All of `rows` are unindexed, with ids from 1.
    pub fn awake(metric: Metric, rows: &[Vec<f32>]) -> Self {
        let width = rows[0].len();
        let index = Index::new(metric, width);
        let mut world = Self { metric, width, index, rows: BTreeMap::new() };
        world.extend(rows);
        world
    }

    /// All of `rows` are in one stored table.
    pub fn slept(metric: Metric, rows: &[Vec<f32>]) -> Self {
        let mut world = Self::awake(metric, rows);
        world.sleep();
        world
    }

    pub fn extend(&mut self, rows: &[Vec<f32>]) {
        let last = self.rows.keys().next_back().map_or(0, |id| id.0);
        for (id, row) in (last + 1..).map(MemoryId).zip(rows) {
            self.index.insert(id, row);
            self.rows.insert(id, row.clone());
        }
        self.index.flush();
    }

    pub fn put(&mut self, id: MemoryId, vector: &[f32]) {
        self.forget(id);
        self.index.insert(id, vector);
        self.index.flush();
        self.rows.insert(id, vector.to_vec());
    }

    pub fn forget(&mut self, id: MemoryId) {
        self.index.remove(id);
        self.rows.remove(&id);
    }

    pub fn ids(&self) -> Vec<MemoryId> {
        self.rows.keys().copied().collect()
    }

    pub fn table(&self, ids: Vec<MemoryId>, threads: usize) -> Arc<Table> {
        Arc::new(
            Table::build(
                crate::index::CodeFormat::new(self.metric, self.width).into(),
                ids,
                self,
                None,
                threads,
                &|_| Ok(()),
            )
            .unwrap(),
        )
    }

    pub fn sleep(&mut self) {
        self.index.set_tables(&[self.table(self.ids(), 1)], &mut |_, _| true);
    }

    pub fn ask<'a>(&'a self, vector: &'a [f32], limit: usize, recall: f32) -> Search<'a> {
        let distance_max = f32::INFINITY;
        Search { vector, limit, recall, distance_max, subset: None, originals: Some(self) }
    }

    pub fn search(&self, search: &Search<'_>) -> Vec<Hit> {
        self.index.search(search, &mut Cost::default()).unwrap()
    }

    /// Every match, by brute force.
    pub fn matches(&self, search: &Search<'_>) -> Vec<Hit> {
        let rows = self.rows.iter().filter(|(id, _)| search.admits(**id));
        let mut hits: Vec<Hit> = rows
            .map(|(&id, row)| Hit { id, distance: distance(self.metric, search.vector, row) })
            .filter(|hit| hit.distance <= search.distance_max)
            .collect();
        hits.sort_unstable_by(|a, b| a.distance.total_cmp(&b.distance).then(a.id.cmp(&b.id)));
        hits
    }

    /// Checks all that a search promises of each answer, and returns its recall.
    pub fn check(&self, search: &Search<'_>, matches: &[Hit]) -> f32 {
        let truth = &matches[..search.limit.min(matches.len())];
        let hits = self.search(search);
        assert_eq!(hits.len(), truth.len());
        assert!(hits.is_sorted_by(|a, b| (a.distance, a.id) < (b.distance, b.id)), "{hits:?}");
        if search.recall >= 1.0 {
            assert_eq!(hits, truth);
        }
        let mut found = 0;
        for hit in &hits {
            let real = distance(self.metric, search.vector, &self.rows[&hit.id]);
            assert!(
                (hit.distance - real).abs() <= 0.01 * real.abs(),
                "{hit:?} is really at {real}"
            );
            assert!(search.admits(hit.id) && real <= search.distance_max);
            found += usize::from(real <= truth[truth.len() - 1].distance);
        }
        if hits.is_empty() { 1.0 } else { found as f32 / hits.len() as f32 }
    }

    /// Checks that each of `asks`, a limit and a recall, is met over `queries`.
    pub fn check_recall(&self, queries: &Vectors, subset: Option<&Only>, asks: &[(usize, f32)]) {
        let subset = subset.map(|only| only as &dyn Subset);
        let mut sums = vec![0.0; asks.len()];
        for query in queries {
            let matches = self.matches(&Search { subset, ..self.ask(query, 1, 1.0) });
            for (sum, &(limit, recall)) in sums.iter_mut().zip(asks) {
                *sum += self.check(&Search { subset, ..self.ask(query, limit, recall) }, &matches);
            }
        }
        for (sum, &(limit, recall)) in sums.into_iter().zip(asks) {
            let reached = sum / queries.len() as f32;
            // So few queries have a sampling error of their own.
            let error = (recall * (1.0 - recall) / (queries.len() * limit.min(100)) as f32).sqrt();
            assert!(
                reached >= recall - (2.5 * error).max(0.005),
                "limit {limit}: {reached} for {recall}"
            );
        }
    }

    /// The mean recall@10 and the total cost of `queries`, at the default recall.
    pub fn measure(&self, queries: &Vectors, uses_disk: bool) -> (f32, Cost) {
        let (mut found, mut cost) = (0, Cost::default());
        for query in queries {
            let search = self.ask(query, 10, 0.99);
            let search = Search { originals: search.originals.filter(|_| uses_disk), ..search };
            let last = self.matches(&search)[9].distance;
            let hits = self.index.search(&search, &mut cost).unwrap();
            let is_true = |hit: &&Hit| distance(self.metric, query, &self.rows[&hit.id]) <= last;
            found += hits.iter().filter(is_true).count();
        }
        (found as f32 / (10 * queries.len()) as f32, cost)
    }

    /// Checks that the sure ranges and bounds hold for every row, and that RAM alone gives hits.
    pub fn check_bounds(&self, queries: &[Vec<f32>]) {
        for query in queries {
            let (mut computer, cost) =
                (self.index.distance_computer(query, 0.0), &mut Cost::default());
            computer.sweep(f32::INFINITY, cost);
            for (&id, row) in &self.rows {
                let (range, real) =
                    (computer.measure(id, cost).unwrap(), distance(self.metric, query, row));
                assert!(
                    (range.low..=range.high).contains(&real),
                    "{real}: {} to {}",
                    range.low,
                    range.high
                );
                let mut low = [(id, 0.0)];
                computer.add_lows(1.0, &mut low);
                assert!(low[0].1 <= real.into(), "{real}: {low:?}");
            }
            let hits = self.search(&Search { originals: None, ..self.ask(query, 5, 0.99) });
            assert_eq!(hits.iter().filter(|hit| hit.distance.is_finite()).count(), 5);
        }
    }

    pub fn check_own_vectors(&self, limit: usize) {
        for (&id, row) in &self.rows {
            let hits = self.search(&self.ask(row, limit, 0.9));
            assert_eq!(hits[0], Hit { id, distance: 0.0 });
        }
    }
}
