//! Matrices packed in the order that a product reads them.

use super::dispatch::Dispatch;
use super::simd::{Kernel, LANES, Simd};

/// Sixteen neighbouring weights of one row, aligned so that a load never straddles a cache line.
pub(crate) trait Line: Copy + Default + Send + 'static {
    fn pack<S: Simd>(simd: S, values: &[f32; LANES]) -> Self;
    fn load<S: Simd>(&self, simd: S) -> S::Lanes;
}

/// Exact weights, for training.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct Single([f32; LANES]);

impl Line for Single {
    #[inline(always)]
    fn pack<S: Simd>(_: S, values: &[f32; LANES]) -> Self {
        Self(*values)
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> S::Lanes {
        simd.load(&self.0)
    }
}

/// Half floats, for thinking: one step is bound by reading the weights, so half is twice as fast.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(crate) struct Half([u16; LANES]);

impl Line for Half {
    #[inline(always)]
    fn pack<S: Simd>(simd: S, values: &[f32; LANES]) -> Self {
        Self(simd.narrow(simd.load(values)))
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> S::Lanes {
        simd.widen(&self.0)
    }
}

/// A matrix as panels of sixteen columns, each contiguous from its first row to its last.
#[derive(Clone, Default)]
pub(crate) struct Panels<L> {
    lines: Vec<L>,
    pub(super) rows: usize,
    pub(super) columns: usize,
}

impl<L: Line> Panels<L> {
    /// Becomes the row-major `matrix`, reusing the allocation.
    pub fn pack(&mut self, matrix: &[f32], columns: usize) {
        self.reshape(matrix.len() / columns, columns);
        Pack { panels: self, matrix }.dispatch();
    }

    #[inline(always)]
    pub(super) fn panel(&self, index: usize) -> &[L] {
        &self.lines[index * self.rows..][..self.rows]
    }

    fn reshape(&mut self, rows: usize, columns: usize) {
        (self.rows, self.columns) = (rows, columns);
        let lines = rows * columns.div_ceil(LANES);
        if lines > self.lines.len() {
            self.lines.reserve_exact(lines - self.lines.len());
            self.lines.resize(lines, L::default());
        }
    }
}

impl Panels<Half> {
    /// The weights as they lie, which is the same on every CPU.
    pub fn bytes_mut(&mut self) -> impl Iterator<Item = &mut [u8]> {
        self.lines.iter_mut().map(|line| bytemuck::cast_slice_mut(&mut line.0))
    }
}

impl Panels<Single> {
    /// Becomes the transpose of the row-major `matrix`, which has `width` columns.
    pub fn pack_transposed(&mut self, matrix: &[f32], width: usize) {
        self.reshape(width, matrix.len() / width);
        for (panel, band) in self.lines.chunks_mut(width).zip(matrix.chunks(LANES * width)) {
            // A block at a time keeps the lines being filled in the first cache.
            for (block, lines) in panel.chunks_mut(LANES).enumerate() {
                for (lane, row) in (0..LANES).zip(band.chunks_exact(width)) {
                    for (line, &value) in lines.iter_mut().zip(&row[block * LANES..]) {
                        line.0[lane] = value;
                    }
                }
            }
        }
    }
}

pub(super) struct Pack<'a, L> {
    pub panels: &'a mut Panels<L>,
    pub matrix: &'a [f32],
}

impl<L: Line> Kernel for Pack<'_, L> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        /// Rows read side by side: few enough for the prefetcher, enough to write whole lines.
        const BAND: usize = 8;
        let Panels { ref mut lines, rows, columns } = *self.panels;
        for (band, values) in self.matrix.chunks(BAND * columns).enumerate() {
            for panel in 0..columns.div_ceil(LANES) {
                let lines = &mut lines[panel * rows + band * BAND..];
                for (line, row) in lines.iter_mut().zip(values.chunks_exact(columns)) {
                    let rest = &row[panel * LANES..];
                    *line = if let Some(whole) = rest.first_chunk() {
                        L::pack(simd, whole)
                    } else {
                        let mut padded = [0.0; LANES];
                        padded[..rest.len()].copy_from_slice(rest);
                        L::pack(simd, &padded)
                    };
                }
            }
        }
    }
}
