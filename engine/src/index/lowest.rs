//! Picking the lowest few of many estimates.
//!
//! A selection algorithm branches on every comparison, and those branches cannot be predicted.
//! Counting how many values are within a limit vectorises, so a few steps of bisection are quicker.

use super::bits::ones;
use super::kernel::{Floats, LANES, Simd};

/// Stands for no estimate.
pub const NONE: f32 = f32::MAX;

/// A limit of at most `high` that `count` of the values are within, or a few more. It is `high`
/// if too few are within that.
#[inline(always)]
pub fn about_nth_lowest(simd: Simd, values: &[Floats], count: usize, mut high: f32) -> f32 {
    const STEPS_MAX: usize = 12;
    let enough = count..=count.saturating_add(count / 4);
    if count_within(simd, values, high) <= *enough.end() {
        return high;
    }
    let mut negated = [NONE; LANES];
    for values in values {
        let mut signed = [NONE; LANES];
        for (signed, &value) in signed.iter_mut().zip(values) {
            *signed = if value <= high { -value } else { NONE };
        }
        negated = simd.min(negated, signed);
    }
    let mut low = simd.least(minima(simd, values));
    high = -simd.least(negated);
    for _ in 0..STEPS_MAX {
        let middle = 0.5 * low + 0.5 * high;
        let within = count_within(simd, values, middle);
        if enough.contains(&within) {
            return middle;
        }
        (low, high) = if within < count { (middle, high) } else { (low, middle) };
    }
    high
}

/// The least of `values` in each lane.
#[inline(always)]
pub fn minima(simd: Simd, values: &[Floats]) -> Floats {
    let mut minima = [NONE; LANES];
    for &values in values {
        minima = simd.min(minima, values);
    }
    minima
}

/// Takes the places of the lowest `estimates`: `count` of them, which is at most 16, or a few more.
/// The `count`-th lowest of the lanes' minima is a limit for that.
#[inline(always)]
pub fn take_lowest(simd: Simd, estimates: &mut [Floats], count: usize, taken: &mut Vec<u32>) {
    let limit = about_nth_lowest(simd, &[minima(simd, estimates)], count, NONE.next_down());
    let mut found = Found::default();
    for (first, estimates) in (0..).step_by(Found::PLACES).zip(estimates.chunks_mut(Found::BLOCKS))
    {
        for (block, estimates) in estimates.iter().enumerate() {
            found.0[block] = simd.at_most(estimates, limit);
        }
        found.take(first, estimates, taken);
    }
}

/// The lanes that were found in some blocks. Taking them afterwards, 64 at a time, spares most of
/// the branches that would be mispredicted in each block.
#[derive(Default)]
pub struct Found(pub [u16; Self::BLOCKS]);

impl Found {
    pub const BLOCKS: usize = 32;
    pub const PLACES: usize = Self::BLOCKS * LANES;

    /// Adds their places, counted from `first`, to `taken`, and clears their estimates.
    #[inline(always)]
    pub fn take(&mut self, first: usize, estimates: &mut [Floats], taken: &mut Vec<u32>) {
        let words: [u64; Self::BLOCKS / 4] = bytemuck::must_cast(std::mem::take(&mut self.0));
        for (start, &word) in (0..).step_by(64).zip(&words[..estimates.len().div_ceil(4)]) {
            for place in ones(word) {
                estimates.as_flattened_mut()[start + place] = NONE;
                taken.push((first + start + place) as u32);
            }
        }
    }
}

#[inline(always)]
fn count_within(simd: Simd, values: &[Floats], limit: f32) -> usize {
    let mut count = 0;
    for values in values {
        count += simd.at_most(values, limit).count_ones() as usize;
    }
    count
}

/// The values of some lanes, and `other` in the rest.
#[inline(always)]
pub fn only(lanes: u16, mut values: Floats, other: f32) -> Floats {
    for (lane, value) in values.iter_mut().enumerate() {
        *value = if u32::from(lanes) & 1 << lane != 0 { *value } else { other };
    }
    values
}

/// A bit for each lane that holds an estimate.
#[inline(always)]
pub fn present(simd: Simd, estimates: &Floats) -> u16 {
    simd.at_most(estimates, NONE.next_down())
}
