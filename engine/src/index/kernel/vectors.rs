//! Loops over vectors that are a multiple of four [`Floats`]. Call them inside
//! [`vectorised`](super::vectorised).

use super::{Floats, LANES, Simd};

pub const ZEROS: Floats = [0.0; LANES];

impl Simd {
    /// The sum over `a` and `b` of what `add_term` adds to a running sum.
    #[inline(always)]
    pub fn total<A: Copy, B: Copy>(
        self,
        a: &[A],
        b: &[B],
        add_term: impl Fn(A, B, Floats) -> Floats,
    ) -> f32 {
        // Several sums take turns, so that none waits for its last addition.
        let mut sums = [ZEROS; 4];
        for (a, b) in a.as_chunks::<4>().0.iter().zip(b.as_chunks::<4>().0) {
            for turn in 0..4 {
                sums[turn] = add_term(a[turn], b[turn], sums[turn]);
            }
        }
        self.sum(self.add(self.add(sums[0], sums[1]), self.add(sums[2], sums[3])))
    }

    #[inline(always)]
    pub fn dot(self, a: &[Floats], b: &[Floats]) -> f32 {
        self.total(
            a,
            b,
            #[inline(always)]
            |a, b, sum| self.mul_add(a, b, sum),
        )
    }

    /// The dot product with bytes.
    #[inline(always)]
    pub fn dot_bytes(self, a: &[Floats], b: &[[i8; LANES]]) -> f32 {
        self.total(
            a,
            b,
            #[inline(always)]
            |a, b, sum| self.mul_add(a, self.widen(b), sum),
        )
    }

    #[inline(always)]
    pub fn squared_distance(self, a: &[Floats], b: &[Floats]) -> f32 {
        self.total(
            a,
            b,
            #[inline(always)]
            |a, b, sum| self.mul_add(self.sub(a, b), self.sub(a, b), sum),
        )
    }

    /// Adds `weight` times `term` to `sum`.
    #[inline(always)]
    pub fn add_scaled(self, sum: &mut [Floats], weight: f32, term: &[Floats]) {
        for (sum, &term) in sum.iter_mut().zip(term) {
            *sum = self.mul_add([weight; LANES], term, *sum);
        }
    }
}
