//! The two compact forms of a vector that RAM holds.
//!
//! A coarse code is a few cache lines, and tells which rows are worth a closer look. A fine code
//! has the vector's full width, and gives its distance to within a known error.

mod basis;
pub mod coarse;
pub mod fine;
mod projection;

use super::kernel::{LANES, Simd};
pub use projection::{Projection, Projector, Sketch};

/// The largest absolute value.
#[inline(always)]
fn peak(values: &[f32]) -> f32 {
    // Magnitudes order as their bits do, and a maximum of integers vectorises.
    f32::from_bits(values.iter().fold(0, |peak, value| peak.max(value.abs().to_bits())))
}

/// Rounds a value below 2²² to the nearest integer. Unlike a saturating cast, this vectorises.
#[inline(always)]
fn round(value: f32) -> i32 {
    const SHIFT: f32 = 12_582_912.0;
    (value + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as i32
}

/// The dot product.
#[inline(always)]
fn dot(simd: Simd, a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (&a, &b) in a.iter().zip(b) {
        sums = simd.mul_add(a, b, sums);
    }
    simd.sum(sums) + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
