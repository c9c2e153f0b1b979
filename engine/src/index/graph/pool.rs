//! The rows that a walk has scored. Neither structure branches on a score: such branches are
//! mispredicted about half the time, and would cost more than the scoring.

use crate::index::kernel::{LANES, Simd};

/// Rows yet to be expanded, in no order. Taking the nearest is one vectorised pass.
#[derive(Default)]
pub struct Open {
    /// The bits of estimates, which are not negative, and [`SPARE`] from `len` on.
    keys: Vec<u32>,
    rows: Vec<u32>,
    len: usize,
}

const SPARE: u32 = f32::INFINITY.to_bits();

impl Open {
    pub fn clear(&mut self) {
        self.keys[..self.len].fill(SPARE);
        self.len = 0;
    }

    #[inline(always)]
    pub fn push(&mut self, estimate: f32, row: u32) {
        if self.len == self.keys.len() {
            self.grow();
        }
        self.keys[self.len] = estimate.to_bits();
        self.rows[self.len] = row;
        self.len += 1;
    }

    #[cold]
    fn grow(&mut self) {
        self.keys.resize(2 * self.len + LANES, SPARE);
        self.rows.resize(self.keys.len(), 0);
    }

    /// Takes the nearest row, if it is within `limit`.
    #[inline(always)]
    pub fn pop(&mut self, simd: Simd, limit: f32) -> Option<(f32, u32)> {
        let last = self.len.checked_sub(1)?;
        let padded = self.len.next_multiple_of(LANES);
        // The place rides in the lowest bits of the key, which hardly matter to the order.
        let mask = padded.next_power_of_two() as u32 - 1;
        let place = (simd.least(self.keys[..padded].as_chunks().0, mask) & mask) as usize;
        let nearest = (f32::from_bits(self.keys[place]), self.rows[place]);
        (nearest.0 <= limit && place <= last).then(|| {
            (self.keys[place], self.rows[place]) = (self.keys[last], self.rows[last]);
            (self.keys[last], self.len) = (SPARE, last);
            nearest
        })
    }

    /// Adds to `rows` those whose estimates are at most `limit`.
    pub fn within(&self, limit: f32, rows: &mut Vec<u32>) {
        let mut len = rows.len();
        rows.resize(len + self.len, 0);
        for (&key, &row) in self.keys.iter().zip(&self.rows[..self.len]) {
            rows[len] = row;
            len += usize::from(f32::from_bits(key) <= limit);
        }
        rows.truncate(len);
    }
}

/// The lowest estimates so far, sorted.
#[derive(Default)]
pub struct Best {
    /// The bits of estimates.
    keys: Vec<[u32; LANES]>,
    limit: usize,
}

impl Best {
    pub fn reset(&mut self, limit: usize) {
        self.keys.clear();
        self.keys.resize(limit.div_ceil(LANES), [f32::MAX.to_bits(); LANES]);
        self.limit = limit;
    }

    /// The highest of the lowest `limit`, or `f32::MAX` while there are fewer.
    #[inline(always)]
    pub fn last(&self) -> f32 {
        self.at(self.limit)
    }

    /// Ranks count from 1.
    #[inline(always)]
    pub fn at(&self, rank: usize) -> f32 {
        f32::from_bits(self.keys.as_flattened()[rank - 1])
    }

    #[inline(always)]
    pub fn insert(&mut self, simd: Simd, estimate: f32) {
        simd.insert(&mut self.keys, estimate.to_bits());
    }
}
