//! The inner loops, once for each instruction set, behind safe functions.
//!
//! An instruction set supplies the few operations of [`Simd`], and `scalar` is the reference for
//! them. All loops are written once, and [`vectorised`] compiles them for each set.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod cache;
#[cfg(target_arch = "aarch64")]
mod neon;
mod scalar;
#[cfg(test)]
mod tests;
mod vectors;

use std::sync::LazyLock;

use bytemuck::Pod;
pub use cache::{Aligned, Buffer, LinePair, ask_for_huge_pages, prefetch, prefetch_run};
pub use vectors::ZEROS;

/// One cache line.
pub type Line = [u8; 64];

/// How many values [`Simd`] takes at a time.
pub const LANES: usize = 16;

pub type Floats = [f32; LANES];

/// A signed 16-bit word for each byte of a line.
pub type Words = [i16; 64];

/// The lookup tables for one line of nibbles: four of 16 entries for the low nibbles, one for each
/// quarter of the line, and then four for the high nibbles.
pub type Tables = [Line; 2];

/// The greatest entry of a table. Four entries can then be added in one byte.
pub const ENTRY_MAX: u8 = 63;

/// The most pairs of lines whose entries can be added in 16 bits.
pub const LINE_PAIRS_MAX: usize = 64;

/// For each byte, the places of its set bits, rising.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
static SET_BITS: [[u8; 8]; 256] = {
    let (mut table, mut at) = ([[0; 8]; 256], 0usize);
    while at < 256 * 8 {
        let (byte, bit) = (at / 8, at % 8);
        if byte >> bit & 1 == 1 {
            table[byte][(byte % (1 << bit)).count_ones() as usize] = bit as u8;
        }
        at += 1;
    }
    table
};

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
            Isa::Neon => unsafe { neon::$name($($argument),*) },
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
            if has!("avx2") && has!("bmi1") && has!("bmi2") && has!("fma") && has!("popcnt") {
                sets.push(Self::Avx2);
                if has!("avx512bw") && has!("avx512dq") && has!("avx512vl") {
                    sets.push(Self::Avx512);
                }
            }
        }
        #[cfg(target_arch = "aarch64")]
        sets.extend(std::arch::is_aarch64_feature_detected!("neon").then_some(Self::Neon));
        sets
    }
}

/// Runs `work` compiled for the widest vectors at hand. That reaches only code which is inlined
/// into it, so mark the closure and what it calls `#[inline(always)]`.
#[inline]
pub fn vectorised<T>(work: impl FnOnce(Simd) -> T) -> T {
    Simd::best().run(work)
}

/// The operations that the compiler does not vectorise well by itself. Within [`vectorised`] the
/// instruction set is a constant, so each of them comes down to a few instructions.
#[derive(Clone, Copy)]
pub struct Simd(Isa);

impl Simd {
    /// The widest vectors at hand, for calling functions that [`run`](Self::run) their own loops.
    #[inline]
    pub fn best() -> Self {
        Self(*BEST)
    }

    /// Runs `work` as [`vectorised`] does. A function that is too long to be copied into all its
    /// callers wraps its body in this, and is marked `#[inline(never)]`.
    #[inline(always)]
    pub fn run<T>(self, work: impl FnOnce(Simd) -> T) -> T {
        dispatch!(self.0, run(work))
    }

    /// A bit for each of `values` that is at most `limit`.
    #[inline(always)]
    pub fn at_most(self, values: &Floats, limit: f32) -> u16 {
        dispatch!(self.0, at_most(values, limit))
    }

    /// For each of 16 rows, the sum of the table entries that its nibbles select. Each quarter of
    /// a line has one byte of each row. Takes up to [`LINE_PAIRS_MAX`] pairs of lines.
    #[inline(always)]
    pub fn look_up(self, lines: &[[Line; 2]], tables: &[[Tables; 2]]) -> Floats {
        dispatch!(self.0, look_up(lines, tables))
    }

    /// Within each quarter, the bytes of `line` at the places that `places` names, all below 16.
    #[inline(always)]
    pub fn shuffle(self, line: Line, places: Line) -> Line {
        dispatch!(self.0, shuffle(line, places))
    }

    /// Writes the values of some lanes to the front of `out`, which must have room for 16. The rest
    /// of those 16 get arbitrary values.
    #[inline(always)]
    pub fn pack<T: Pod>(self, lanes: u16, values: [T; LANES], out: &mut [T]) {
        let values: [u32; LANES] =
            bytemuck::must_cast_slice(&values).try_into().expect("16 values");
        let out = bytemuck::must_cast_slice_mut(out).first_chunk_mut().expect("room for 16");
        dispatch!(self.0, pack(lanes, values, out));
    }

    /// The dot product of words and bytes, which must fit 32 bits.
    #[inline(always)]
    pub fn dot_words(self, words: &[Words], bytes: &[Line]) -> i32 {
        dispatch!(self.0, dot_words(words, bytes))
    }

    /// The Walsh-Hadamard transform of the lanes, not normalised.
    #[inline(always)]
    pub fn hadamard(self, values: Floats) -> Floats {
        dispatch!(self.0, hadamard(values))
    }

    /// `a * b + c`, with one rounding where the processor can.
    #[inline(always)]
    pub fn mul_add(self, a: Floats, b: Floats, c: Floats) -> Floats {
        dispatch!(self.0, mul_add(a, b, c))
    }

    #[inline(always)]
    pub fn add(self, a: Floats, b: Floats) -> Floats {
        dispatch!(self.0, add(a, b))
    }

    #[inline(always)]
    pub fn sub(self, a: Floats, b: Floats) -> Floats {
        dispatch!(self.0, sub(a, b))
    }

    #[inline(always)]
    pub fn mul(self, a: Floats, b: Floats) -> Floats {
        dispatch!(self.0, mul(a, b))
    }

    /// The lesser in each lane. Neither may be NaN.
    #[inline(always)]
    pub fn min(self, a: Floats, b: Floats) -> Floats {
        dispatch!(self.0, min(a, b))
    }

    /// The greater in each lane. Neither may be NaN.
    #[inline(always)]
    pub fn max(self, a: Floats, b: Floats) -> Floats {
        dispatch!(self.0, max(a, b))
    }

    #[inline(always)]
    pub fn sqrt(self, values: Floats) -> Floats {
        dispatch!(self.0, sqrt(values))
    }

    #[inline(always)]
    pub fn widen(self, values: [i8; LANES]) -> Floats {
        dispatch!(self.0, widen(values))
    }

    /// The least of the lanes. None may be NaN.
    #[inline(always)]
    pub fn least(self, values: Floats) -> f32 {
        dispatch!(self.0, least(values))
    }

    #[inline(always)]
    pub fn sum(self, values: Floats) -> f32 {
        dispatch!(self.0, sum(values))
    }
}
