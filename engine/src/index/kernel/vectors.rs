//! Loops over vectors that are a multiple of four [`Floats`].

use super::{Floats, LANES, Simd};

pub const ZEROS: Floats = [0.0; LANES];

impl Simd {
    /// The sum over `a` and `b` of what `add_term` adds to a running sum.
    #[inline(always)]
    fn total<B: Copy>(
        self,
        a: &[Floats],
        b: &[B],
        add_term: impl Fn(Simd, Floats, B, Floats) -> Floats,
    ) -> f32 {
        self.run(
            #[inline(always)]
            move |simd| {
                // Several sums take turns, so that none waits for its last addition.
                let mut sums = [ZEROS; 4];
                for (a, b) in a.as_chunks::<4>().0.iter().zip(b.as_chunks::<4>().0) {
                    for turn in 0..4 {
                        sums[turn] = add_term(simd, a[turn], b[turn], sums[turn]);
                    }
                }
                simd.sum(simd.add(simd.add(sums[0], sums[1]), simd.add(sums[2], sums[3])))
            },
        )
    }

    #[inline(never)]
    pub fn dot(self, a: &[Floats], b: &[Floats]) -> f32 {
        self.total(
            a,
            b,
            #[inline(always)]
            |simd, a, b, sum| simd.mul_add(a, b, sum),
        )
    }

    /// The dot product with bytes.
    #[inline(never)]
    pub fn dot_bytes(self, a: &[Floats], b: &[[i8; LANES]]) -> f32 {
        self.total(
            a,
            b,
            #[inline(always)]
            |simd, a, b, sum| simd.mul_add(a, simd.widen(b), sum),
        )
    }

    #[inline(never)]
    pub fn squared_distance(self, a: &[Floats], b: &[Floats]) -> f32 {
        self.total(
            a,
            b,
            #[inline(always)]
            |simd, a, b, sum| {
                let difference = simd.sub(a, b);
                simd.mul_add(difference, difference, sum)
            },
        )
    }

    /// Adds `weight` times `term` to `sum`.
    #[inline(never)]
    pub fn add_scaled(self, sum: &mut [Floats], weight: f32, term: &[Floats]) {
        self.run(
            #[inline(always)]
            move |simd| {
                for (sum, &term) in sum.iter_mut().zip(term) {
                    *sum = simd.mul_add([weight; LANES], term, *sum);
                }
            },
        );
    }
}
