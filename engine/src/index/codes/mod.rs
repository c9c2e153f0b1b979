//! The compact forms of a vector that RAM holds.
//!
//! A vector is first taken as an offset from a nearby point and turned by a fixed random
//! [`Rotation`]. Whatever the data, its values then look like independent normal noise, so the
//! error of rounding them is known in advance and is the same for every query.
//!
//! | Code | Bits a value | Error of a distance | Use |
//! | --- | --- | --- | --- |
//! | [`signs`] | 1 | about 3% | Rules out most rows, 16 at a time |
//! | [`fine`] | 8 | about 0.03% | Measures the few that are left |
//! | The fine code's extra bits | up to 8 | 2 to 256 times less | Settles near ties |
//!
//! The errors are for width 512, and are shares of the offset's length.

pub mod fine;
mod rotation;
pub mod signs;

use self::rotation::Rotation;
use super::kernel::{Buffer, Floats, LANES, vectorised};
use super::metric::{Point, length};
use crate::Metric;

/// Vectors are padded to a multiple of this, which is what the kernels take at a time.
const PADDING: usize = 4 * LANES;

/// The most bytes that the extra bits of a fine code may take.
const EXTRA_BYTES_MAX: usize = 128;

/// The sizes of the codes of one modality, and its rotation.
pub struct CodeFormat {
    pub metric: Metric,
    pub width: usize,
    /// The width after padding.
    pub dimensions: usize,
    rotation: Rotation,
}

impl CodeFormat {
    pub fn new(metric: Metric, width: usize) -> Self {
        let dimensions = Self::dimensions(width);
        Self { metric, width, dimensions, rotation: Rotation::new(dimensions) }
    }

    pub fn dimensions(width: usize) -> usize {
        width.next_multiple_of(PADDING)
    }

    /// The size of a row's extra bits: 8, 4, 2, 1 or none for each dimension.
    pub fn extra_bytes(dimensions: usize) -> usize {
        let sizes = [8, 4, 2, 1].map(|bits| dimensions * bits / 8);
        sizes.into_iter().find(|&bytes| bytes <= EXTRA_BYTES_MAX).unwrap_or(0)
    }

    /// How many [`Floats`] a rotated vector has.
    #[inline(always)]
    pub fn chunks(&self) -> usize {
        self.dimensions / LANES
    }

    /// Sets `offset` to `point` less `weight` times `origin`, rotated.
    pub fn offset(&self, point: Point<'_>, weight: f64, origin: &[f32], offset: &mut Offset) {
        let Offset { direction, length: offset_length, spare } = offset;
        direction.set_len(self.chunks());
        let (values, padding) = direction.as_flattened_mut().split_at_mut(self.width);
        padding.fill(0.0);
        vectorised(
            #[inline(always)]
            |_| point.offset_from(weight, origin, values),
        );
        *offset_length = length(values);
        // In two steps, because the inverse of a tiny length does not fit an `f32`.
        let half = if *offset_length > 0.0 { offset_length.recip().sqrt() as f32 } else { 0.0 };
        vectorised(
            #[inline(always)]
            |simd| {
                for chunk in direction.iter_mut() {
                    *chunk = simd.mul(simd.mul(*chunk, [half; LANES]), [half; LANES]);
                }
                self.rotation.apply(simd, direction, spare);
            },
        );
    }
}

/// The vector from one point to another, rotated. Its length is kept apart from its direction, so
/// that vectors of any size can be compared without an overflow.
#[derive(Default)]
pub struct Offset {
    /// Of length 1, or all zeros.
    pub direction: Buffer<Floats>,
    pub length: f64,
    spare: Buffer<Floats>,
}

/// Rounds a value below 2²² to the nearest integer. Unlike a saturating cast, this vectorises.
#[inline(always)]
fn round(value: f32) -> i32 {
    /// 1.5 · 2²³. Adding it leaves the rounded value in the low bits of the float.
    const SHIFT: f32 = 12_582_912.0;
    (value + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as i32
}
