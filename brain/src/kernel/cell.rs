//! The LSTM cell, element by element, in loops that the compiler turns into vectors.
//!
//! A row of gates is four blocks of `hidden` values in PyTorch's order: input, forget, candidate
//! and output. Every slice holds one row for each sequence of the batch.

use super::simd::{Kernel, Simd};

/// Turns `gates` from sums into activations, advances `cell`, and writes `output`.
pub(crate) struct CellForward<'a> {
    pub hidden: usize,
    pub gates: &'a mut [f32],
    pub cell: &'a mut [f32],
    pub output: &'a mut [f32],
}

impl Kernel for CellForward<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        let n = self.hidden;
        let states = self.cell.chunks_exact_mut(n).zip(self.output.chunks_exact_mut(n));
        for (gates, (cell, output)) in self.gates.chunks_exact_mut(4 * n).zip(states) {
            forward_row(split(gates, n), cell, output);
        }
    }
}

#[inline(always)]
fn forward_row([i, f, g, o]: [&mut [f32]; 4], cell: &mut [f32], output: &mut [f32]) {
    for gate in [&mut *i, &mut *f, &mut *o] {
        for value in gate {
            *value = 0.5 + 0.5 * tanh(0.5 * *value);
        }
    }
    for ((g, cell), (i, f)) in g.iter_mut().zip(&mut *cell).zip(i.iter().zip(&*f)) {
        *g = tanh(*g);
        *cell = f * *cell + i * *g;
    }
    for (output, (o, cell)) in output.iter_mut().zip(o.iter().zip(&*cell)) {
        *output = o * tanh(*cell);
    }
}

/// Turns `gates` from activations into the gradient of their sums, and takes `cell_gradient`
/// one step back.
pub(crate) struct CellBackward<'a> {
    pub hidden: usize,
    pub gates: &'a mut [f32],
    pub cell_before: &'a [f32],
    pub cell_after: &'a [f32],
    pub output_gradient: &'a [f32],
    pub cell_gradient: &'a mut [f32],
}

impl Kernel for CellBackward<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        let n = self.hidden;
        for (row, gates) in self.gates.chunks_exact_mut(4 * n).enumerate() {
            let [i, f, g, o] = split(gates, n);
            let before = &self.cell_before[row * n..][..n];
            let after = &self.cell_after[row * n..][..n];
            let d_output = &self.output_gradient[row * n..][..n];
            let d_cell = &mut self.cell_gradient[row * n..][..n];
            for ((o, d_cell), (after, d_output)) in
                o.iter_mut().zip(&mut *d_cell).zip(after.iter().zip(d_output))
            {
                let squashed = tanh(*after);
                *d_cell += d_output * *o * (1.0 - squashed * squashed);
                *o = d_output * squashed * *o * (1.0 - *o);
            }
            for ((i, g), d_cell) in i.iter_mut().zip(g).zip(&*d_cell) {
                (*i, *g) = (d_cell * *g * *i * (1.0 - *i), d_cell * *i * (1.0 - *g * *g));
            }
            for ((f, d_cell), before) in f.iter_mut().zip(d_cell).zip(before) {
                (*f, *d_cell) = (*d_cell * before * *f * (1.0 - *f), *d_cell * *f);
            }
        }
    }
}

#[inline(always)]
fn split(gates: &mut [f32], hidden: usize) -> [&mut [f32]; 4] {
    let (front, back) = gates.split_at_mut(2 * hidden);
    let ((i, f), (g, o)) = (front.split_at_mut(hidden), back.split_at_mut(hidden));
    [i, f, g, o]
}

/// A rational approximation, within 1e-6 everywhere. Unlike the C library's, it has no branches.
#[inline(always)]
pub(super) fn tanh(x: f32) -> f32 {
    let x = x.clamp(-7.905_311, 7.905_311);
    let s = x * x;
    let mut odd = -2.760_768_4e-16 * s + 2.000_188e-13;
    odd = odd * s - 8.604_672e-11;
    odd = odd * s + 5.122_297_3e-8;
    odd = odd * s + 1.485_722_35e-5;
    odd = odd * s + 6.372_619_5e-4;
    odd = odd * s + 4.893_524_6e-3;
    let even = ((1.198_258_4e-6 * s + 1.185_347_1e-4) * s + 2.268_434_7e-3) * s + 4.893_525e-3;
    x * odd / even
}
