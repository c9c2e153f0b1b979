//! The one matrix product behind thinking and training.
//!
//! Every sum runs over the inner dimension in order, so the result does not depend on the tiling.

use std::ops::Range;

use super::dispatch::Dispatch;
use super::panels::{Line, Panels};
use super::simd::{Kernel, LANES, Simd};

/// `out += left × right`, where `left` and `out` are row-major.
pub(crate) fn multiply_add<L: Line>(left: &[f32], right: &Panels<L>, out: &mut [f32]) {
    Product { left, right, out }.dispatch();
}

pub(super) struct Product<'a, L> {
    pub left: &'a [f32],
    pub right: &'a Panels<L>,
    pub out: &'a mut [f32],
}

impl<L: Line> Kernel for Product<'_, L> {
    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        let rows = self.left.len() / self.right.rows;
        assert_eq!(self.left.len(), rows * self.right.rows);
        assert_eq!(self.out.len(), rows * self.right.columns);
        let mut panels = 0..self.right.columns.div_ceil(LANES);
        if rows == 1 {
            // Bound by RAM: four streams at once keep more reads in flight than one.
            self.columns::<S, 1, 4>(simd, rows, &mut panels);
        } else if S::WIDE {
            self.columns::<S, 8, 2>(simd, rows, &mut panels);
        }
        self.columns::<S, 6, 1>(simd, rows, &mut panels);
    }
}

impl<L: Line> Product<'_, L> {
    /// Takes `PANELS` panels at a time from `panels`, for as long as there are that many.
    #[inline(always)]
    fn columns<S: Simd, const ROWS: usize, const PANELS: usize>(
        &mut self,
        simd: S,
        rows: usize,
        panels: &mut Range<usize>,
    ) {
        while panels.len() >= PANELS {
            let mut row = 0;
            while row < rows {
                row += match rows - row {
                    left if left >= ROWS => self.tile::<S, ROWS, PANELS>(simd, row, panels.start),
                    4.. => self.tile::<S, 4, PANELS>(simd, row, panels.start),
                    _ => self.tile::<S, 1, PANELS>(simd, row, panels.start),
                };
            }
            panels.start += PANELS;
        }
    }

    /// Sums one block of the output in registers, and returns how many rows that was.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "constant bounds unroll into registers")]
    fn tile<S: Simd, const ROWS: usize, const PANELS: usize>(
        &mut self,
        simd: S,
        row: usize,
        panel: usize,
    ) -> usize {
        const PREFETCH_BYTES: usize = 1024;
        let (depth, columns) = (self.right.rows, self.right.columns);
        let mut left = [&self.left[..depth]; ROWS];
        for r in 0..ROWS {
            left[r] = &self.left[(row + r) * depth..][..depth];
            // The output is far away in RAM, and not needed until the sums are done.
            let out = self.out.as_ptr().wrapping_add((row + r) * columns + panel * LANES);
            for line in 0..=PANELS {
                simd.prefetch(out.wrapping_add(line * LANES));
            }
        }
        let mut right = [self.right.panel(panel); PANELS];
        for p in 0..PANELS {
            right[p] = self.right.panel(panel + p);
        }

        let mut sums = [[simd.splat(0.0); PANELS]; ROWS];
        for k in 0..depth {
            let mut weights = [simd.splat(0.0); PANELS];
            for p in 0..PANELS {
                simd.prefetch((&raw const right[p][k]).wrapping_byte_add(PREFETCH_BYTES));
                weights[p] = right[p][k].load(simd);
            }
            for r in 0..ROWS {
                let value = simd.splat(left[r][k]);
                for p in 0..PANELS {
                    sums[r][p] = simd.mul_add(value, weights[p], sums[r][p]);
                }
            }
        }

        for r in 0..ROWS {
            let out = &mut self.out[(row + r) * columns..][..columns];
            for p in 0..PANELS {
                add(simd, sums[r][p], &mut out[(panel + p) * LANES..]);
            }
        }
        ROWS
    }
}

/// Adds `lanes` to the start of `out`, which may be shorter.
#[inline(always)]
fn add<S: Simd>(simd: S, lanes: S::Lanes, out: &mut [f32]) {
    #[inline(never)]
    fn ragged(values: [f32; LANES], out: &mut [f32]) {
        out.iter_mut().zip(values).for_each(|(out, value)| *out += value);
    }
    match out.first_chunk_mut() {
        Some(whole) => *whole = simd.store(simd.mul_add(lanes, simd.splat(1.0), simd.load(whole))),
        None => ragged(simd.store(lanes), out),
    }
}
