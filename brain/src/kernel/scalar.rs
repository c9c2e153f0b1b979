//! The reference that the other instruction sets are held to, and the fallback.

use std::array::from_fn;

use half::f16;

use super::simd::{LANES, Simd};

#[derive(Clone, Copy)]
pub(super) struct Scalar;

impl Simd for Scalar {
    type Lanes = [f32; LANES];

    fn splat(self, value: f32) -> Self::Lanes {
        [value; LANES]
    }

    fn widen(self, halves: &[u16; LANES]) -> Self::Lanes {
        halves.map(|bits| f16::from_bits(bits).to_f32())
    }

    fn narrow(self, lanes: Self::Lanes) -> [u16; LANES] {
        lanes.map(|value| f16::from_f32(value).to_bits())
    }

    fn mul_add(self, a: Self::Lanes, b: Self::Lanes, c: Self::Lanes) -> Self::Lanes {
        from_fn(|lane| a[lane] * b[lane] + c[lane])
    }
}
