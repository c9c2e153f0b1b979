//! What an instruction set provides, and what a kernel is.

pub(super) const LANES: usize = 16;

/// Sixteen `f32` lanes, in as many registers as that takes.
pub(crate) trait Simd: Copy {
    /// Whether one register holds all the lanes, which leaves room for larger tiles.
    const WIDE: bool = false;
    type Lanes: bytemuck::Pod;

    fn splat(self, value: f32) -> Self::Lanes;
    #[inline(always)]
    fn load(self, values: &[f32; LANES]) -> Self::Lanes {
        bytemuck::cast(*values)
    }
    #[inline(always)]
    fn store(self, lanes: Self::Lanes) -> [f32; LANES] {
        bytemuck::cast(lanes)
    }
    fn widen(self, halves: &[u16; LANES]) -> Self::Lanes;
    fn narrow(self, lanes: Self::Lanes) -> [u16; LANES];
    /// `a * b + c`.
    fn mul_add(self, a: Self::Lanes, b: Self::Lanes, c: Self::Lanes) -> Self::Lanes;
    /// Hints that `address`, which need not be valid, will soon be read.
    #[inline(always)]
    fn prefetch<T>(self, _address: *const T) {}
}

/// Work for any instruction set. `run` must be `#[inline(always)]` to be compiled for each.
pub(crate) trait Kernel: Sized {
    fn run<S: Simd>(self, simd: S);
}
