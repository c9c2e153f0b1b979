//! Best-first search of a graph, on coarse codes.
//!
//! The walk descends the upper layers greedily, as in HNSW (Malkov and Yashunin, 2018), and then
//! keeps expanding the nearest open row. It has no beam width. It stops when that row is farther
//! than the k-th best by more than a calibrated slack, so easy queries end early and hard ones go
//! on. A row of an upper layer brings its long edges too, which lead out of a run of near-copies.

use super::links::{DEGREE, LEVEL_MAX, Links, List, level, prefetch_list};
use super::pool::{Best, Open};
use crate::index::bits::ones;
use crate::index::codes::coarse::{Noise, Query};
use crate::index::kernel::{self, GROUP, LANES, Line, Simd, prefetch, vectorised};

/// How many standard deviations of an estimate weigh as much in the slack as the estimate itself.
const NOISE_WEIGHT: f32 = 20.0;

/// When a walk stops, and what it returns.
#[derive(Clone, Copy)]
pub struct Rule {
    /// The k of the k-th best.
    pub limit: usize,
    /// How far past the k-th best a row is still expanded, as a share of its squared distance.
    pub slack: f32,
    /// How far past the k-th best a row is still returned, in standard deviations.
    pub window: f32,
    /// The walk gives up after scoring so many rows.
    pub work_max: usize,
}

/// What follows from the k-th best estimate.
#[derive(Clone, Copy)]
struct Borders {
    expand: f32,
    keep: f32,
    give: f32,
}

impl Borders {
    #[inline(always)]
    fn new(last: f32, rule: &Rule, noise: &Noise) -> Self {
        let (squared, deviation) = noise.at(last);
        let expand = (last + rule.slack * (squared + NOISE_WEIGHT * deviation)).min(f32::MAX);
        let give = (last + rule.window * deviation).min(f32::MAX);
        Self { expand, keep: expand.max(give), give }
    }
}

/// Rows seen for the first time, whose codes are on their way from RAM.
struct Batch {
    rows: [u32; Self::CAPACITY],
    len: usize,
}

impl Batch {
    const CAPACITY: usize = (DEGREE * (LEVEL_MAX as usize + 1) + GROUP).next_power_of_two();
}

impl Default for Batch {
    fn default() -> Self {
        Self { rows: [0; Self::CAPACITY], len: 0 }
    }
}

/// Scratch space for walking, and the outcome of the latest walk.
#[derive(Default)]
pub struct Walk {
    seen: Vec<u64>,
    batches: [Batch; 2],
    open: Open,
    closed: Vec<(f32, u32)>,
    best: Best,
    give: f32,
    /// How many rows were scored.
    pub work: usize,
}

/// A walk under way.
struct Walker<'a, P> {
    codes: &'a [Line],
    query: &'a Query,
    rule: &'a Rule,
    passes: P,
    base: &'a [List],
    seen: &'a mut [u64],
    open: &'a mut Open,
    best: &'a mut Best,
    borders: Borders,
    work: usize,
    estimates: [[f32; GROUP]; Batch::CAPACITY / GROUP],
}

impl Walk {
    /// Walks through all rows, but counts towards the k best only those that pass. Returns whether
    /// it found k of them within the work allowed.
    pub fn run(
        &mut self,
        links: &Links,
        codes: &[Line],
        query: &Query,
        rule: &Rule,
        passes: impl Fn(u32) -> bool,
    ) -> bool {
        let Self { seen, batches: [ready, next], open, closed, best, .. } = self;
        seen.clear();
        // A power of two, so that a mask can stand in for a bounds check.
        seen.resize(links.base.len().div_ceil(64).next_power_of_two(), 0);
        open.clear();
        closed.clear();
        best.reset(rule.limit);
        (ready.len, next.len) = (0, 0);
        let mut walker = Walker {
            codes,
            query,
            rule,
            passes,
            base: &links.base,
            seen,
            open,
            best,
            borders: Borders { expand: f32::MAX, keep: f32::MAX, give: f32::MAX },
            work: 0,
            estimates: [[0.0; GROUP]; _],
        };
        vectorised(
            #[inline(always)]
            |simd| {
                let start = walker.descend(simd, links);
                walker.gather(&[start], ready);
                walker.explore(simd, links, [ready, next], closed);
            },
        );
        (self.give, self.work) = (walker.borders.give, walker.work);
        self.work <= rule.work_max && self.last() < f32::MAX
    }

    /// The k-th best estimate.
    pub fn last(&self) -> f32 {
        self.best.last()
    }

    /// The estimates and rows within the window, passing or not.
    pub fn found(&self) -> impl Iterator<Item = (f32, u32)> {
        self.closed.iter().copied().chain(self.open.iter()).filter(|met| met.0 <= self.give)
    }

    /// The estimates and rows that were expanded.
    pub fn expanded(&self) -> &[(f32, u32)] {
        &self.closed
    }

    pub fn has_seen(&self, row: u32) -> bool {
        self.seen[row as usize / 64] >> (row % 64) & 1 == 1
    }
}

impl<P: Fn(u32) -> bool> Walker<'_, P> {
    /// Goes greedily down the upper layers, to the row where the search proper starts.
    #[inline(always)]
    fn descend(&mut self, simd: Simd, links: &Links) -> u32 {
        let (mut nearest, mut nearest_key) = (links.entry, u32::MAX);
        for layer in &links.upper {
            loop {
                let list = layer.list(nearest);
                list.iter().for_each(|&row| prefetch_code(self.codes, self.query.probe.lines, row));
                let estimates = &mut self.estimates[..DEGREE / GROUP];
                kernel::estimate(self.codes, &self.query.probe, list.as_chunks().0, estimates);
                self.work += DEGREE;
                let keys = bytemuck::cast_slice(estimates.as_flattened());
                let least = simd.least(keys, DEGREE as u32 - 1) as usize;
                if (least / DEGREE) as u32 >= nearest_key {
                    break;
                }
                (nearest, nearest_key) = (list[least % DEGREE], (least / DEGREE) as u32);
                prefetch_list(self.base, nearest);
            }
        }
        nearest
    }

    /// Scores one row's neighbours while the next row's are being fetched.
    #[inline(always)]
    fn explore(
        &mut self,
        simd: Simd,
        links: &Links,
        [mut ready, mut next]: [&mut Batch; 2],
        closed: &mut Vec<(f32, u32)>,
    ) {
        while self.work <= self.rule.work_max {
            if let Some((estimate, row)) = self.open.pop(simd, self.borders.expand) {
                closed.push((estimate, row));
                self.gather(&self.base[row as usize], next);
                let level = level(row);
                if level > 0 {
                    for layer in links.upper.iter().filter(|layer| layer.level <= level) {
                        self.gather(layer.list(row), next);
                    }
                }
            } else if ready.len + next.len == 0 {
                break;
            }
            self.score(simd, ready);
            std::mem::swap(&mut ready, &mut next);
        }
    }

    /// Adds the unseen of `rows` to the batch, without a branch, and prefetches their codes.
    #[inline(always)]
    fn gather<const N: usize>(&mut self, rows: &[u32; N], batch: &mut Batch) {
        match self.query.probe.lines {
            1 => gather(rows, self.seen, self.codes, 1, batch),
            2 => gather(rows, self.seen, self.codes, 2, batch),
            lines => gather(rows, self.seen, self.codes, lines, batch),
        }
    }

    /// Empties the batch into the pool.
    #[inline(always)]
    fn score(&mut self, simd: Simd, batch: &mut Batch) {
        let (len, first) = (std::mem::take(&mut batch.len), batch.rows[0]);
        self.work += len.max(GROUP);
        batch.rows[len..len + GROUP].fill(first);
        let groups = &batch.rows.as_chunks().0[..len.div_ceil(GROUP)];
        kernel::estimate(self.codes, &self.query.probe, groups, &mut self.estimates);

        let estimates = self.estimates.as_flattened().as_chunks::<DEGREE>().0;
        let lists = estimates.iter().zip(batch.rows.as_chunks::<DEGREE>().0);
        for (start, (estimates, rows)) in (0..len).step_by(DEGREE).zip(lists) {
            let used = !(u64::MAX << (len - start).min(DEGREE));
            for lane in ones(used & at_most(simd, estimates, self.best.last())) {
                if (self.passes)(rows[lane % DEGREE]) {
                    self.best.insert(simd, estimates[lane % DEGREE]);
                }
            }
            self.borders = Borders::new(self.best.last(), self.rule, &self.query.noise);
            for lane in ones(used & at_most(simd, estimates, self.borders.keep)) {
                prefetch_list(self.base, rows[lane % DEGREE]);
                self.open.push(estimates[lane % DEGREE], rows[lane % DEGREE]);
            }
        }
    }
}

#[inline(always)]
fn gather(rows: &[u32], seen: &mut [u64], codes: &[Line], lines: usize, batch: &mut Batch) {
    let (mut len, Some(mask)) = (batch.len, seen.len().checked_sub(1)) else { return };
    for &row in rows {
        // The codes of rows seen before are in the cache, and cheaper to ask for than to skip.
        prefetch_code(codes, lines, row);
        let word = &mut seen[(row as usize / 64) & mask];
        batch.rows[len % Batch::CAPACITY] = row;
        len += (!*word >> (row % 64) & 1) as usize;
        *word |= 1 << (row % 64);
    }
    batch.len = len;
}

#[inline(always)]
fn at_most(simd: Simd, estimates: &[f32; DEGREE], limit: f32) -> u64 {
    let halves = estimates.as_chunks().0;
    u64::from(simd.at_most(&halves[0], limit)) | u64::from(simd.at_most(&halves[1], limit)) << LANES
}

#[inline(always)]
fn prefetch_code(codes: &[Line], lines: usize, row: u32) {
    (0..lines).for_each(|line| prefetch(codes, row as usize * lines + line));
}
