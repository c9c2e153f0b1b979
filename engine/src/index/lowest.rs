//! Picking the lowest few of many estimates.
//!
//! A selection algorithm branches on every comparison, and those branches cannot be predicted. But
//! the least value in each of 16 lanes is found without a branch, and the tenth lowest of those 16
//! is a limit that at least ten of all values are within, and usually about fifteen.

use std::array::from_fn;

use super::kernel::{Floats, LANES, Simd};
use crate::bits::ones;

/// Marks a lane that has no estimate. It is infinite, so it passes no limit.
pub const NONE: f32 = f32::INFINITY;

/// The minima of 16 lanes give a tight limit for up to this many values.
const RANK_MAX: usize = 12;

/// A finite limit that at least `count` of the values are within, and not many more. It is
/// `f32::MAX` if there are too few values.
#[inline(always)]
pub fn about_nth_lowest(simd: Simd, values: &[Floats], count: usize) -> f32 {
    // For a larger count the values are dealt into groups, each of which supplies its share.
    let groups = count.div_ceil(RANK_MAX);
    if groups > values.len() {
        return f32::MAX;
    }
    let (share, mut limit) = (count.div_ceil(groups), f32::MIN);
    for first in 0..groups {
        let minima = minima(simd, values[first..].iter().step_by(groups));
        limit = limit.max(nth_lowest_lane(simd, minima, share));
    }
    limit
}

/// The least of `values` in each lane.
#[inline(always)]
pub fn minima<'a>(simd: Simd, values: impl Iterator<Item = &'a Floats>) -> Floats {
    let mut minima = [NONE; LANES];
    for &values in values {
        minima = simd.min(minima, values);
    }
    minima
}

/// The `count`-th lowest of the lanes, but at most `f32::MAX`.
#[inline(always)]
fn nth_lowest_lane(simd: Simd, values: Floats, count: usize) -> f32 {
    sorted(simd, values)[count - 1].min(f32::MAX)
}

/// The lanes in rising order, by Batcher's bitonic network. None may be NaN.
#[inline(never)]
pub fn sorted(simd: Simd, values: Floats) -> Floats {
    simd.run(
        #[inline(always)]
        move |simd| {
            let pairs = exchange::<1>(simd, values);
            let fours = exchange::<1>(simd, exchange::<3>(simd, pairs));
            let eights = exchange::<1>(simd, exchange::<2>(simd, exchange::<7>(simd, fours)));
            sorted_halves(simd, exchange::<15>(simd, eights))
        },
    )
}

/// The lowest 16 of two sorted sets, sorted.
#[inline(always)]
pub fn merged(simd: Simd, a: Floats, b: Floats) -> Floats {
    let lowest = simd.min(a, from_fn(|lane| b[LANES - 1 - lane]));
    sorted_halves(simd, exchange::<8>(simd, lowest))
}

/// Sorts each half, which rises and then falls, or is a rotation of that.
#[inline(always)]
fn sorted_halves(simd: Simd, values: Floats) -> Floats {
    exchange::<1>(simd, exchange::<2>(simd, exchange::<4>(simd, values)))
}

/// Puts each lane in order with the one whose number differs by the bits of `PARTNER`.
#[inline(always)]
fn exchange<const PARTNER: usize>(simd: Simd, values: Floats) -> Floats {
    let partners = from_fn(|lane| values[lane ^ PARTNER]);
    let lows = simd.min(values, partners);
    let highs = simd.max(values, partners);
    from_fn(|lane| if lane < lane ^ PARTNER { lows[lane] } else { highs[lane] })
}

/// Adds to `taken` the positions of the lowest `count` estimates or somewhat more, and sets those
/// to [`NONE`].
#[inline(never)]
pub fn take_lowest(simd: Simd, estimates: &mut [Floats], count: usize, taken: &mut Vec<u32>) {
    simd.run(
        #[inline(always)]
        move |simd| {
            let limit = nth_lowest_lane(simd, minima(simd, estimates.iter()), count.min(RANK_MAX));
            let mut found = Found::default();
            for (first, estimates) in
                (0..).step_by(Found::PLACES).zip(estimates.chunks_mut(Found::BLOCKS))
            {
                for (found, estimates) in found.0.iter_mut().zip(&*estimates) {
                    *found = simd.at_most(estimates, limit);
                }
                found.take(first, estimates, taken);
            }
        },
    );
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

/// A bit for each of the first `count` lanes, which are from 1 to 16.
#[inline(always)]
pub fn first_lanes(count: usize) -> u16 {
    u16::MAX >> (LANES - count)
}

/// The values of some lanes, and `other` in the rest.
#[inline(always)]
pub fn only(lanes: u16, values: Floats, other: f32) -> Floats {
    // Masks vectorise better than choices do.
    let mut chosen = values;
    for (lane, value) in chosen.iter_mut().enumerate() {
        let mask = (i32::from(lanes) << (31 - lane) >> 31) as u32;
        *value = f32::from_bits(value.to_bits() & mask | other.to_bits() & !mask);
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::kernel::vectorised;

    #[test]
    fn the_networks_sort_and_merge() {
        // A network that sorts all zeros and ones sorts anything.
        let bits = |bits: u32| from_fn(|lane| (bits >> lane & 1) as f32);
        let ones_last = |ones: u32| bits(0xffff_0000 >> ones);
        for pattern in 0..1 << LANES {
            let result = vectorised(|simd| sorted(simd, bits(pattern)));
            assert_eq!(result, ones_last(pattern.count_ones()));
        }
        for (a, b) in (0..=16).flat_map(|a| (0..=16).map(move |b| (a, b))) {
            let result = vectorised(|simd| merged(simd, ones_last(a), ones_last(b)));
            assert_eq!(result, ones_last((a + b).saturating_sub(16)));
        }
    }

    #[test]
    fn a_limit_holds_enough_values_and_not_many_more() {
        let mut rng = fastrand::Rng::with_seed(0);
        let values: Vec<Floats> = (0..500).map(|_| from_fn(|_| rng.f32())).collect();
        for count in [1, 10, 13, 100, 1000] {
            let limit = vectorised(|simd| about_nth_lowest(simd, &values, count));
            let within = values.as_flattened().iter().filter(|&&value| value <= limit).count();
            assert!((count..=4 * count).contains(&within), "{within} for {count}");
        }
    }
}
