//! The inner loops, once for each instruction set, behind safe functions.
//!
//! An instruction set supplies two integer dot products, each over eight rows at a time so that
//! their horizontal sums share the work, and the few operations of [`Simd`]. `scalar` is the
//! reference. All other loops are written once, and [`vectorised`] compiles them for each set.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod cache;
mod matrix;
#[cfg(target_arch = "aarch64")]
mod neon;
mod scalar;
mod score;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

pub use cache::{Aligned, prefetch};
pub use matrix::Matrix;
pub use score::{LINES_MAX, Probe, TAIL_WEIGHT, Trailer};

/// One cache line.
pub type Line = [u8; 64];

/// How many rows a kernel takes at a time.
pub const GROUP: usize = 8;

/// How many words [`Simd`] takes at a time.
pub const LANES: usize = 16;

pub type Floats = [f32; LANES];

/// An instruction set. Only [`Isa::supported`] makes one, so holding it proves that it runs here.
#[derive(Clone, Copy, Debug)]
enum Isa {
    Scalar,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "aarch64")]
    Neon,
    #[cfg(target_arch = "aarch64")]
    NeonDot,
}

static BEST: LazyLock<Isa> = LazyLock::new(|| Isa::supported().pop().unwrap_or(Isa::Scalar));

/// Calls the function of this name in the module of an instruction set.
macro_rules! dispatch {
    ($isa:expr, $name:ident($($argument:expr),*)) => {
        match $isa {
            Isa::Scalar => scalar::$name($($argument),*),
            // SAFETY: `Isa::supported` detected the features that the function enables.
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => unsafe { avx2::$name($($argument),*) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => unsafe { avx512::$name($($argument),*) },
            // SAFETY: as above.
            #[cfg(target_arch = "aarch64")]
            Isa::Neon => unsafe { neon::widening::$name($($argument),*) },
            // SAFETY: as above.
            #[cfg(target_arch = "aarch64")]
            Isa::NeonDot => unsafe { neon::sdot::$name($($argument),*) },
        }
    };
}

impl Isa {
    /// What this processor runs, slowest first.
    fn supported() -> Vec<Self> {
        let mut sets = vec![Self::Scalar];
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("bmi1") && has!("bmi2") && has!("fma") {
                sets.push(Self::Avx2);
                if has!("avx512bw") && has!("avx512dq") && has!("avx512vl") && has!("avx512vnni") {
                    sets.push(Self::Avx512);
                }
            }
        }
        #[cfg(target_arch = "aarch64")]
        {
            use std::arch::is_aarch64_feature_detected as has;
            sets.extend(has!("neon").then_some(Self::Neon));
            sets.extend(has!("dotprod").then_some(Self::NeonDot));
        }
        sets
    }

    #[inline]
    fn score(self, job: score::Job<'_>) {
        dispatch!(self, score(job));
    }

    fn multiply(self, matrix: &[Line], vector: &[Line], products: &mut [[i32; GROUP]]) {
        dispatch!(self, multiply(matrix, vector, products));
    }
}

/// Estimates the squared distance from `probe` to each of `rows`, from their coarse `codes`.
#[inline]
pub fn estimate(codes: &[Line], probe: &Probe, rows: &[[u32; GROUP]], out: &mut [[f32; GROUP]]) {
    BEST.score(score::Job { codes, probe, rows, out, margin: None });
}

/// Gives for each of `rows` a distance that it is unlikely to be nearer than, allowing for a
/// rounding error of `margin` steps of its code along the line to the probe.
#[inline]
pub fn lower_bound(
    codes: &[Line],
    probe: &Probe,
    margin: f32,
    rows: &[[u32; GROUP]],
    out: &mut [[f32; GROUP]],
) {
    BEST.score(score::Job { codes, probe, rows, out, margin: Some(margin) });
}

/// Multiplies a row-major `matrix` of bytes below 128 by a `vector` of signed bytes above -128.
pub fn multiply(matrix: &[Line], vector: &[Line], products: &mut [[i32; GROUP]]) {
    BEST.multiply(matrix, vector, products);
}

/// Runs `work` compiled for the widest vectors at hand. That reaches only code which is inlined
/// into it, so mark the closure and what it calls `#[inline(always)]`.
#[inline]
pub fn vectorised<T>(work: impl FnOnce(Simd) -> T) -> T {
    dispatch!(*BEST, run(work))
}

/// What the compiler does not vectorise well by itself. Within [`vectorised`] the instruction set
/// is a constant, so each of these comes down to a few instructions.
#[derive(Clone, Copy)]
pub struct Simd(Isa);

impl Simd {
    /// A bit for each of `values` that is at most `limit`.
    #[inline(always)]
    pub fn at_most(self, values: &Floats, limit: f32) -> u16 {
        dispatch!(self.0, at_most(values, limit))
    }

    /// The least of `keys`, after the bits of `mask` in each are replaced by its place.
    #[inline(always)]
    pub fn least(self, keys: &[[u32; LANES]], mask: u32) -> u32 {
        dispatch!(self.0, least(keys, mask))
    }

    /// Puts `key` among the `sorted`, and drops the greatest.
    #[inline(always)]
    pub fn insert(self, sorted: &mut [[u32; LANES]], key: u32) {
        dispatch!(self.0, insert(sorted, key));
    }

    /// `a * b + c`, with one rounding where the processor can.
    #[inline(always)]
    pub fn mul_add(self, a: Floats, b: Floats, c: Floats) -> Floats {
        dispatch!(self.0, mul_add(a, b, c))
    }

    #[inline(always)]
    pub fn widen_i8(self, values: [i8; LANES]) -> Floats {
        dispatch!(self.0, widen_i8(values))
    }

    #[inline(always)]
    pub fn widen_i16(self, values: [i16; LANES]) -> Floats {
        dispatch!(self.0, widen_i16(values))
    }

    #[inline(always)]
    pub fn sum(self, values: Floats) -> f32 {
        dispatch!(self.0, sum(values))
    }
}
