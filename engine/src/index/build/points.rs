//! Reading rows for a build, as rotated offsets from a region's origin.

use std::sync::Arc;

use crate::index::Originals;
use crate::index::codes::{CodeFormat, Offset};
use crate::index::fingerprints::fingerprint_of;
use crate::index::kernel::{Buffer, Floats, LANES, Simd, ZEROS, vectorised};
use crate::index::metric::Point;
use crate::{MemoryId, Result};

/// An origin is the mean of up to this many rows.
const SAMPLE_ROWS: usize = 256;

/// An offered origin is checked against up to this many rows.
const TRIAL_ROWS: usize = 8;

/// An origin is near enough if it is within this many times the rows' own spread.
const ORIGIN_SPREADS_MAX: f64 = 5.0;

/// The unit of a region whose rows all lie on its origin.
pub const UNIT_MIN: f64 = 1e-45;

/// Where a build gets its rows from.
#[derive(Clone, Copy)]
pub struct RowSource<'a> {
    pub format: &'a Arc<CodeFormat>,
    pub ids: &'a [MemoryId],
    pub originals: &'a dyn Originals,
}

impl RowSource<'_> {
    /// Reads a row into `vector`.
    pub fn point<'v>(&self, row: u32, vector: &'v mut Vec<f32>) -> Result<Point<'v>> {
        vector.resize(self.format.width, 0.0);
        self.originals.read(self.ids[row as usize], vector)?;
        Ok(Point::new(self.format.metric, vector))
    }

    /// The origin for a region of `rows`: the `offered` one if it is near enough, or else their
    /// mean.
    pub fn origin(&self, rows: &[u32], offered: Option<&Arc<[f32]>>) -> Result<Arc<[f32]>> {
        if let Some(offered) = offered {
            let (mean, variances) = self.moments(rows, TRIAL_ROWS, offered)?;
            let away: f64 = mean.iter().map(|value| value * value).sum();
            if away <= ORIGIN_SPREADS_MAX.powi(2) * variances.iter().sum::<f64>() {
                return Ok(offered.clone());
            }
        }
        let (mean, _) = self.sample_moments(rows)?;
        Ok(mean.into_iter().map(|value| value as f32).collect())
    }

    /// The mean and the variance of each column, in a sample of `rows`.
    pub fn sample_moments(&self, rows: &[u32]) -> Result<(Vec<f64>, Vec<f64>)> {
        self.moments(rows, SAMPLE_ROWS, &vec![0.0; self.format.width])
    }

    /// For each column, the mean offset from `origin` and the variance, in an even sample of
    /// `rows`.
    fn moments(&self, rows: &[u32], count: usize, origin: &[f32]) -> Result<(Vec<f64>, Vec<f64>)> {
        let count = count.min(rows.len());
        let mut mean = vec![0.0; origin.len()];
        let mut squares = vec![0.0; origin.len()];
        let (mut vector, weight) = (Vec::new(), (count as f64).recip());
        for index in 0..count {
            let point = self.point(rows[index * rows.len() / count], &mut vector)?;
            let sums = mean.iter_mut().zip(&mut squares);
            for ((mean, squares), (&value, &origin)) in sums.zip(point.vector.iter().zip(origin)) {
                let offset = f64::from(value) * point.scale - f64::from(origin);
                *mean += weight * offset;
                *squares += weight * offset * offset;
            }
        }
        let variances =
            mean.iter().zip(squares).map(|(mean, squares)| squares - mean * mean).collect();
        Ok((mean, variances))
    }
}

/// Some rows as floats, in the unit of their region.
#[derive(Default)]
pub struct Points {
    pub rows: Vec<u32>,
    pub fingerprints: Vec<u64>,
    pub chunks: usize,
    values: Buffer<Floats>,
    offset: Offset,
}

impl Points {
    /// Replaces the points by those of `rows`. If no `unit` is given, the longest offset is the
    /// unit. Returns the unit that it used.
    pub fn read(
        &mut self,
        source: RowSource<'_>,
        origin: &[f32],
        unit: Option<f64>,
        rows: &[u32],
    ) -> Result<f64> {
        self.rows = rows.to_vec();
        self.chunks = source.format.chunks();
        self.fingerprints.clear();
        self.values.set_len(rows.len() * self.chunks);
        let (mut vector, mut lengths) = (Vec::new(), Vec::new());
        for (&row, values) in rows.iter().zip(self.values.chunks_mut(self.chunks)) {
            let point = source.point(row, &mut vector)?;
            source.format.offset(point, 1.0, origin, &mut self.offset);
            self.fingerprints.push(fingerprint_of(point.vector));
            values.copy_from_slice(&self.offset.direction);
            lengths.push(self.offset.length);
        }
        let unit = unit.unwrap_or_else(|| lengths.iter().copied().fold(UNIT_MIN, f64::max));
        vectorised(
            #[inline(always)]
            |simd| {
                for (values, length) in self.values.chunks_mut(self.chunks).zip(lengths) {
                    for chunk in values {
                        *chunk = simd.mul(*chunk, [(length / unit) as f32; LANES]);
                    }
                }
            },
        );
        Ok(unit)
    }

    #[inline(always)]
    pub fn get(&self, point: u32) -> &[Floats] {
        &self.values[point as usize * self.chunks..][..self.chunks]
    }

    /// Sets `mean` to the mean of `members`, of which there must be at least one.
    #[inline(never)]
    pub fn mean(&self, simd: Simd, members: &[u32], mean: &mut Vec<Floats>) {
        mean.clear();
        mean.resize(self.chunks, ZEROS);
        for &member in members {
            simd.add_scaled(mean, (members.len() as f32).recip(), self.get(member));
        }
    }
}
