//! NEON: `sdot` where the processor has it (Cortex-A76), widening multiplies elsewhere (A72).
//!
//! Nibbles and matrix entries are below 128, so signed multiplies serve for both operands.

use std::arch::aarch64::*;

use bytemuck::must_cast as cast;

use super::score::{self, Job, Sums, Weights};
use super::{Floats, GROUP, Isa, LANES, Line, Simd};

/// A cache line in registers.
type Quarters = [int8x16_t; 4];

/// Makes the kernels of a module from its `add_nibbles` and `add_bytes`.
macro_rules! kernels {
    ($isa:expr, $features:literal) => {
        pub use super::{at_most, insert, least, mul_add, sum, widen_i8, widen_i16};

        #[target_feature(enable = $features)]
        pub fn run<T>(work: impl FnOnce(Simd) -> T) -> T {
            work(Simd($isa))
        }

        #[target_feature(enable = $features)]
        pub fn score(job: Job<'_>) {
            job.run(
                #[inline(always)]
                |codes, weights| {
                    let mut sums = [vdupq_n_s32(0); GROUP];
                    for (line, &weights) in weights.iter().enumerate() {
                        let add = |row: usize| add_nibbles(sums[row], codes[row][line], weights);
                        // Spelt out, as the compiler would keep a loop's sums on the stack.
                        sums = [add(0), add(1), add(2), add(3), add(4), add(5), add(6), add(7)];
                    }
                    Sums::with_trailers(totals(sums), codes)
                },
            );
        }

        #[target_feature(enable = $features)]
        pub fn multiply(matrix: &[Line], vector: &[Line], products: &mut [[i32; GROUP]]) {
            score::multiply(matrix, vector, products, |rows, vector| {
                let mut sums = [vdupq_n_s32(0); GROUP];
                for (line, &signed) in vector.iter().enumerate() {
                    for (sum, row) in sums.iter_mut().zip(rows) {
                        *sum = add_bytes(*sum, cast(row[line]), cast(signed));
                    }
                }
                totals(sums)
            });
        }
    };
}

pub mod widening {
    use super::*;

    kernels!(Isa::Neon, "neon");

    #[inline]
    #[target_feature(enable = "neon")]
    fn add_nibbles(sum: int32x4_t, line: Line, weights: Weights) -> int32x4_t {
        let (nibbles, weights): (_, [Quarters; 2]) = (nibbles(line), cast(weights));
        // Sixteen products of at most 15 · 127 cannot overflow 16 bits.
        let mut products = vdupq_n_s16(0);
        for (&a, &b) in nibbles.as_flattened().iter().zip(weights.as_flattened()) {
            // SAFETY: the instructions touch registers alone. Given the intrinsics, the compiler
            // sees that nibbles are unsigned, and widens both operands in four extra steps.
            unsafe {
                std::arch::asm!(
                    "smlal {sum:v}.8h, {a:v}.8b, {b:v}.8b",
                    "smlal2 {sum:v}.8h, {a:v}.16b, {b:v}.16b",
                    sum = inout(vreg) products, a = in(vreg) a, b = in(vreg) b,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
        }
        vpadalq_s16(sum, products)
    }

    #[inline]
    #[target_feature(enable = "neon")]
    fn add_bytes(mut sum: int32x4_t, bytes: Quarters, weights: Quarters) -> int32x4_t {
        for (a, b) in bytes.into_iter().zip(weights) {
            sum = vpadalq_s16(sum, vmlal_high_s8(vmull_s8(vget_low_s8(a), vget_low_s8(b)), a, b));
        }
        sum
    }
}

pub mod sdot {
    use super::*;

    kernels!(Isa::NeonDot, "neon,dotprod");

    #[inline]
    #[target_feature(enable = "neon,dotprod")]
    fn add_nibbles(sum: int32x4_t, line: Line, weights: Weights) -> int32x4_t {
        let (nibbles, weights): (_, [Quarters; 2]) = (nibbles(line), cast(weights));
        add_bytes(add_bytes(sum, nibbles[0], weights[0]), nibbles[1], weights[1])
    }

    #[inline]
    #[target_feature(enable = "neon,dotprod")]
    fn add_bytes(mut sum: int32x4_t, bytes: Quarters, weights: Quarters) -> int32x4_t {
        for (a, b) in bytes.into_iter().zip(weights) {
            // SAFETY: `dotprod` is enabled, and the instruction touches registers alone. Its
            // intrinsic is not stable.
            unsafe {
                std::arch::asm!(
                    "sdot {sum:v}.4s, {a:v}.16b, {b:v}.16b",
                    sum = inout(vreg) sum, a = in(vreg) a, b = in(vreg) b,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
        }
        sum
    }
}

#[inline]
#[target_feature(enable = "neon")]
pub fn at_most(values: &Floats, limit: f32) -> u16 {
    let [a, b, c, d]: [float32x4_t; 4] = cast(*values);
    let within = |values| vreinterpretq_u16_u32(vcleq_f32(values, vdupq_n_f32(limit)));
    let bits: uint16x8_t = cast([1u16, 2, 4, 8, 16, 32, 64, 128]);
    let eight = |low, high| vandq_u16(vuzp1q_u16(within(low), within(high)), bits);
    vaddvq_u16(vsliq_n_u16(eight(a, b), eight(c, d), 8))
}

#[inline]
#[target_feature(enable = "neon")]
pub fn least(keys: &[[u32; LANES]], mask: u32) -> u32 {
    let (mut least, mask) = ([vdupq_n_u32(u32::MAX); 4], vdupq_n_u32(mask));
    let mut places: [uint32x4_t; 4] = cast(std::array::from_fn::<_, LANES, _>(|lane| lane as u32));
    for &keys in keys {
        let keys: [uint32x4_t; 4] = cast(keys);
        for part in 0..4 {
            least[part] = vminq_u32(least[part], vbslq_u32(mask, places[part], keys[part]));
            places[part] = vaddq_u32(places[part], vdupq_n_u32(LANES as u32));
        }
    }
    vminvq_u32(vminq_u32(vminq_u32(least[0], least[1]), vminq_u32(least[2], least[3])))
}

#[inline]
#[target_feature(enable = "neon")]
pub fn insert(sorted: &mut [[u32; LANES]], key: u32) {
    let (key, mut carry) = (vdupq_n_u32(key), vdupq_n_u32(0));
    for place in sorted.as_flattened_mut().as_chunks_mut::<4>().0 {
        let keys = cast(*place);
        *place = cast(vmaxq_u32(vextq_u32(carry, keys, 3), vminq_u32(keys, key)));
        carry = keys;
    }
}

#[inline]
#[target_feature(enable = "neon")]
pub fn mul_add(a: Floats, b: Floats, c: Floats) -> Floats {
    let [a, b, c]: [[float32x4_t; 4]; 3] = [cast(a), cast(b), cast(c)];
    let part = |part: usize| vfmaq_f32(c[part], a[part], b[part]);
    cast([part(0), part(1), part(2), part(3)])
}

#[inline]
#[target_feature(enable = "neon")]
pub fn widen_i8(values: [i8; LANES]) -> Floats {
    let bytes: int8x16_t = cast(values);
    widen_i16(cast([vmovl_s8(vget_low_s8(bytes)), vmovl_high_s8(bytes)]))
}

#[inline]
#[target_feature(enable = "neon")]
pub fn widen_i16(values: [i16; LANES]) -> Floats {
    let [low, high]: [int16x8_t; 2] = cast(values);
    let widen =
        |half| [vcvtq_f32_s32(vmovl_s16(vget_low_s16(half))), vcvtq_f32_s32(vmovl_high_s16(half))];
    cast([widen(low), widen(high)])
}

#[inline]
#[target_feature(enable = "neon")]
pub fn sum(values: Floats) -> f32 {
    let [a, b, c, d]: [float32x4_t; 4] = cast(values);
    vaddvq_f32(vaddq_f32(vaddq_f32(a, b), vaddq_f32(c, d)))
}

/// The low and the high nibbles of a line.
#[inline]
#[target_feature(enable = "neon")]
fn nibbles(line: Line) -> [Quarters; 2] {
    let [a, b, c, d]: [uint8x16_t; 4] = cast(line);
    let low = |bytes| vandq_u8(bytes, vdupq_n_u8(15));
    let high = |bytes| vshrq_n_u8(bytes, 4);
    cast([low(a), low(b), low(c), low(d), high(a), high(b), high(c), high(d)])
}

/// The horizontal sum of each register.
#[inline]
#[target_feature(enable = "neon")]
fn totals([a, b, c, d, e, f, g, h]: [int32x4_t; GROUP]) -> [i32; GROUP] {
    let four = |a, b, c, d| vpaddq_s32(vpaddq_s32(a, b), vpaddq_s32(c, d));
    cast([four(a, b, c, d), four(e, f, g, h)])
}
