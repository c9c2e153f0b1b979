//! Sorts many rows into groups that lie together, by Lloyd's k-means.
//!
//! The rows are held as fine codes, which take a quarter of the room of floats. A row finds its
//! nearest centre as a query does: the sign codes pick a few, and the fine codes decide. No two
//! seeds are very close, so all the frames of a parked camera end up in one group.

use super::cell_rows;
use super::points::{RowSource, UNIT_MIN};
use super::split::TIGHTNESS;
use crate::Result;
use crate::index::Progress;
use crate::index::centres::Centres;
use crate::index::codes::Offset;
use crate::index::codes::fine::{self, Levels, Multiplier};
use crate::index::codes::signs::Lookup;
use crate::index::kernel::{Aligned, Buffer, Floats, Simd, ZEROS, vectorised};
use crate::index::lowest::take_lowest;
use crate::index::meter::Meter;
use crate::index::scale::Weights;
use crate::parallel::{share, workers};

/// The centres are trained on a sample of this many rows for each.
const TRAINING_ROWS: usize = 32;
/// The rounds of Lloyd's algorithm.
const ROUNDS: usize = 4;

/// About this many centres are measured for each row. Ties can bring more, up to twice as many.
const MEASURED: usize = 6;

/// This many rows are one job for a thread.
const JOB_ROWS: usize = 256;

/// The shares of the time that reading and training take, roughly.
const READING: f32 = 0.3;
const TRAINING: f32 = 0.4;

/// With these weights a score is the squared distance, less the row's own squared length.
const WEIGHTS: Weights = Weights { bias: 1.0, dot: -2.0 };

pub struct Group {
    /// Rising.
    pub rows: Vec<u32>,
    pub centre: Vec<Levels>,
    pub step: f32,
    /// The squared distance of the centre from the origin.
    pub away: f32,
    /// For each row, a bound on its squared distance from the centre.
    pub squares: Vec<f32>,
}

impl Group {
    /// The rows at some positions in the group.
    pub fn rows_of(&self, members: &[u32]) -> Vec<u32> {
        members.iter().map(|&member| self.rows[member as usize]).collect()
    }
}

/// Groups the rows. Also returns the length of the longest offset from `origin`, which is the unit
/// of the groups' lengths.
pub fn cluster(
    source: RowSource<'_>,
    origin: &[f32],
    rows: Vec<u32>,
    threads: usize,
    progress: Progress<'_>,
) -> Result<(f64, Vec<Group>)> {
    let reading = |share| progress(READING * share);
    let (unit, coded) = Coded::read(source, origin, &rows, threads, &reading)?;
    let mut order: Vec<u32> = (0..rows.len() as u32).collect();
    fastrand::Rng::with_seed(0).shuffle(&mut order);
    let count = rows.len() / cell_rows(rows.len());
    let mut centres = coded.seeds(&order[..count]);

    let sample = &mut order[..(TRAINING_ROWS * count).min(rows.len())];
    sample.sort_by_cached_key(|&row| u64::from(row));
    for round in 0..ROUNDS {
        let training =
            |share| progress(READING + TRAINING * (round as f32 + share) / ROUNDS as f32);
        centres = coded.means(&coded.assign(&centres, sample, threads, &training)?);
    }
    let order: Vec<u32> = (0..rows.len() as u32).collect();
    let assigning = |share| progress(READING + TRAINING + (1.0 - READING - TRAINING) * share);
    let members = coded.assign(&centres, &order, threads, &assigning)?;
    let groups = members.into_iter().enumerate().filter(|(_, members)| !members.is_empty());
    let group = |(number, members): (usize, Vec<(u32, f32)>)| Group {
        rows: members.iter().map(|&(member, _)| rows[member as usize]).collect(),
        centre: centres.levels_of(number).to_vec(),
        step: centres.terms[number][1],
        away: centres.terms[number][0],
        squares: members.iter().map(|&(_, distance)| distance * distance).collect(),
    };
    Ok((unit, groups.map(group).collect()))
}

/// The rows of a region, as fine codes about its origin.
struct Coded {
    dimensions: usize,
    chunks: usize,
    levels: Aligned<Levels>,
    steps: Vec<f32>,
}

#[derive(Default)]
struct Worker {
    point: Vec<Floats>,
    lookup: Lookup,
    multiplier: Multiplier,
    estimates: Buffer<Floats>,
    taken: Vec<u32>,
}

impl Coded {
    fn read(
        source: RowSource<'_>,
        origin: &[f32],
        rows: &[u32],
        threads: usize,
        progress: Progress<'_>,
    ) -> Result<(f64, Self)> {
        let dimensions = source.format.dimensions;
        let chunks = source.format.chunks();
        let mut levels = Aligned::zeroed(rows.len() * chunks);
        let mut sizes = vec![(0.0, 0.0); rows.len()];
        let outputs = levels.chunks_mut(JOB_ROWS * chunks).zip(sizes.chunks_mut(JOB_ROWS));
        let jobs = rows.chunks(JOB_ROWS).enumerate().zip(outputs);
        let mut workers: Vec<(Vec<f32>, Offset)> = workers(threads);
        share(&mut workers, jobs, |(vector, offset), ((job, job_rows), (levels, sizes))| {
            progress((job * JOB_ROWS) as f32 / rows.len() as f32)?;
            for ((&row, levels), size) in job_rows.iter().zip(levels.chunks_mut(chunks)).zip(sizes)
            {
                source.format.offset(source.point(row, vector)?, 1.0, origin, offset);
                let step = fine::encode(Simd::best(), &offset.direction, levels);
                *size = (offset.length, step);
            }
            Ok(())
        })?;
        let unit = sizes.iter().map(|&(length, _)| length).fold(UNIT_MIN, f64::max);
        let steps = sizes.iter().map(|&(length, step)| (length / unit) as f32 * step).collect();
        Ok((unit, Self { dimensions, chunks, levels, steps }))
    }

    #[inline(always)]
    fn levels_of(&self, row: u32) -> &[Levels] {
        &self.levels[row as usize * self.chunks..][..self.chunks]
    }

    /// The first centres: those of `rows` that are not very close to an earlier one.
    fn seeds(&self, rows: &[u32]) -> Centres {
        let mut seeds = Centres::new(self.dimensions);
        let mut worker = Worker::default();
        for &row in rows {
            let Nearest { squared_distance, squared_length, .. } =
                self.nearest(&seeds, row, &mut worker);
            if TIGHTNESS.powi(2) * squared_distance > squared_length {
                let terms = [squared_length, self.steps[row as usize]];
                seeds.push(Simd::best(), self.levels_of(row), terms, &mut worker.point);
            }
        }
        seeds
    }

    /// For each centre, the `rows` that are nearest to it, and a bound on how far they are.
    fn assign(
        &self,
        centres: &Centres,
        rows: &[u32],
        threads: usize,
        progress: Progress<'_>,
    ) -> Result<Vec<Vec<(u32, f32)>>> {
        let mut found = vec![(0, 0.0); rows.len()];
        let jobs = rows.chunks(JOB_ROWS).enumerate().zip(found.chunks_mut(JOB_ROWS));
        share(&mut workers(threads), jobs, |worker, ((job, job_rows), found)| {
            progress((job * JOB_ROWS) as f32 / rows.len() as f32)?;
            for (&row, found) in job_rows.iter().zip(found) {
                let nearest = self.nearest(centres, row, worker);
                // This covers the rounding of the row's code, and cancellation in its distance.
                let error = self.steps[row as usize] * (self.dimensions as f32).sqrt();
                *found = (nearest.centre, 1.001 * nearest.squared_distance.sqrt() + error + 1e-17);
            }
            Ok(())
        })?;
        let mut members = vec![Vec::new(); centres.len()];
        for (&row, (centre, distance)) in rows.iter().zip(found) {
            members[centre as usize].push((row, distance));
        }
        Ok(members)
    }

    fn nearest(&self, centres: &Centres, row: u32, worker: &mut Worker) -> Nearest {
        let Worker { point, lookup, multiplier, estimates, taken } = worker;
        vectorised(
            #[inline(always)]
            |simd| {
                point.clear();
                point.resize(self.chunks, ZEROS);
                fine::add_decoded(simd, self.levels_of(row), self.steps[row as usize], point);
                lookup.set(simd, point);
                multiplier.set(point);
                centres.estimate(simd, lookup, WEIGHTS, estimates);
                taken.clear();
                take_lowest(simd, estimates, MEASURED, taken);
                let meter = Meter::new(&centres.levels, multiplier, WEIGHTS);
                let (mut centre, mut least) = (0, f32::INFINITY);
                for &other in taken.iter().take(2 * MEASURED) {
                    let score = meter.score(simd, other, centres.terms[other as usize]);
                    (centre, least) = if score < least { (other, score) } else { (centre, least) };
                }
                let squared_length = simd.dot(point, point);
                Nearest {
                    centre,
                    squared_distance: (least + squared_length).max(0.0),
                    squared_length,
                }
            },
        )
    }

    /// The mean of each group that has members.
    fn means(&self, groups: &[Vec<(u32, f32)>]) -> Centres {
        let mut centres = Centres::new(self.dimensions);
        let mut mean = Vec::new();
        let mut levels = vec![Levels::default(); self.chunks];
        let simd = Simd::best();
        for members in groups.iter().filter(|members| !members.is_empty()) {
            mean.clear();
            mean.resize(self.chunks, ZEROS);
            for &(row, _) in members {
                let step = self.steps[row as usize] / members.len() as f32;
                fine::add_decoded(simd, self.levels_of(row), step, &mut mean);
            }
            let step = Centres::snap(simd, &mut mean, &mut levels);
            centres.push(simd, &levels, [simd.dot(&mean, &mean), step], &mut mean);
        }
        centres
    }
}

struct Nearest {
    centre: u32,
    squared_distance: f32,
    squared_length: f32,
}
