//! NEON, with 16 floats in four registers. It needs nothing that a Cortex-A72 lacks.

use std::arch::aarch64::*;

use bytemuck::must_cast as cast;

use super::{Floats, Isa, LANES, Line, SET_BITS, Simd, Tables, Words};

/// A cache line in registers.
type Quarters = [uint8x16_t; 4];

#[target_feature(enable = "neon")]
pub fn run<T>(work: impl FnOnce(Simd) -> T) -> T {
    work(Simd(Isa::Neon))
}

#[inline]
#[target_feature(enable = "neon")]
pub fn look_up(lines: &[[Line; 2]], tables: &[[Tables; 2]]) -> Floats {
    let (mut first, mut second) = (vdupq_n_u16(0), vdupq_n_u16(0));
    for (&line, &tables) in lines.as_flattened().iter().zip(tables.as_flattened()) {
        let (quarters, [low, high]): (Quarters, [Quarters; 2]) = (cast(line), cast(tables));
        let entries = |at: usize| {
            let from_low = vqtbl1q_u8(low[at], vandq_u8(quarters[at], vdupq_n_u8(15)));
            vaddq_u8(from_low, vqtbl1q_u8(high[at], vshrq_n_u8(quarters[at], 4)))
        };
        let (a, b) = (vaddq_u8(entries(0), entries(1)), vaddq_u8(entries(2), entries(3)));
        first = vaddq_u16(first, vaddl_u8(vget_low_u8(a), vget_low_u8(b)));
        second = vaddq_u16(second, vaddl_high_u8(a, b));
    }
    let to_floats =
        |sums| [vcvtq_f32_u32(vmovl_u16(vget_low_u16(sums))), vcvtq_f32_u32(vmovl_high_u16(sums))];
    cast([to_floats(first), to_floats(second)])
}

#[inline]
#[target_feature(enable = "neon")]
pub fn shuffle(line: Line, places: Line) -> Line {
    let [line, places]: [Quarters; 2] = [cast(line), cast(places)];
    let quarter = |at: usize| vqtbl1q_u8(line[at], places[at]);
    cast([quarter(0), quarter(1), quarter(2), quarter(3)])
}

#[inline]
#[target_feature(enable = "neon")]
pub fn pack(lanes: u16, values: [u32; LANES], out: &mut [u32; LANES]) {
    let ([low_lanes, high_lanes], [low, high]): (_, [[uint8x16_t; 2]; 2]) =
        (lanes.to_le_bytes(), cast(values));
    let packed = |lanes: u8, [first, second]: [uint8x16_t; 2]| -> [u32; 8] {
        let places = vmovl_u8(cast(SET_BITS[usize::from(lanes)]));
        let four = |places: uint32x4_t| {
            // The places of the four bytes of each value.
            let bytes = vmlaq_n_u32(vdupq_n_u32(0x0302_0100), places, 0x0404_0404);
            vqtbl2q_u8(uint8x16x2_t(first, second), vreinterpretq_u8_u32(bytes))
        };
        cast([four(vmovl_u16(vget_low_u16(places))), four(vmovl_high_u16(places))])
    };
    out[..8].copy_from_slice(&packed(low_lanes, low));
    out[low_lanes.count_ones() as usize..][..8].copy_from_slice(&packed(high_lanes, high));
}

#[inline]
#[target_feature(enable = "neon")]
pub fn dot_words(words: &[Words], bytes: &[Line]) -> i32 {
    let mut sums = [vdupq_n_s32(0); 4];
    for (&words, &bytes) in words.iter().zip(bytes) {
        let (words, bytes): ([[int16x8_t; 2]; 4], [int8x16_t; 4]) = (cast(words), cast(bytes));
        let add =
            |sum, a, b| vmlal_high_s16(vmlal_s16(sum, vget_low_s16(a), vget_low_s16(b)), a, b);
        let quarter = |at: usize| {
            let sum = add(sums[at], words[at][0], vmovl_s8(vget_low_s8(bytes[at])));
            add(sum, words[at][1], vmovl_high_s8(bytes[at]))
        };
        sums = [quarter(0), quarter(1), quarter(2), quarter(3)];
    }
    vaddvq_s32(vaddq_s32(vaddq_s32(sums[0], sums[1]), vaddq_s32(sums[2], sums[3])))
}

#[inline]
#[target_feature(enable = "neon")]
pub fn hadamard(values: Floats) -> Floats {
    let of_four = |v: float32x4_t| {
        let v = vfmaq_f32(vrev64q_f32(v), v, cast([1f32, -1.0, 1.0, -1.0]));
        vfmaq_f32(vextq_f32(v, v, 2), v, cast([1f32, 1.0, -1.0, -1.0]))
    };
    let [a, b, c, d]: [float32x4_t; 4] = cast(values);
    let [a, b, c, d] = [of_four(a), of_four(b), of_four(c), of_four(d)];
    let [a, b, c, d] = [vaddq_f32(a, b), vsubq_f32(a, b), vaddq_f32(c, d), vsubq_f32(c, d)];
    cast([vaddq_f32(a, c), vaddq_f32(b, d), vsubq_f32(a, c), vsubq_f32(b, d)])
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

/// Defines an operation that applies an intrinsic to each quarter of its arguments.
macro_rules! lane_by_lane {
    ($name:ident($($argument:ident),*), $intrinsic:ident($($operand:ident),*)) => {
        #[inline]
        #[target_feature(enable = "neon")]
        pub fn $name($($argument: Floats),*) -> Floats {
            $(let $argument: [float32x4_t; 4] = cast($argument);)*
            let quarter = |at: usize| $intrinsic($($operand[at]),*);
            cast([quarter(0), quarter(1), quarter(2), quarter(3)])
        }
    };
}

lane_by_lane!(mul_add(a, b, c), vfmaq_f32(c, a, b));
lane_by_lane!(add(a, b), vaddq_f32(a, b));
lane_by_lane!(sub(a, b), vsubq_f32(a, b));
lane_by_lane!(mul(a, b), vmulq_f32(a, b));
lane_by_lane!(min(a, b), vminq_f32(a, b));
lane_by_lane!(max(a, b), vmaxq_f32(a, b));
lane_by_lane!(sqrt(a), vsqrtq_f32(a));

#[inline]
#[target_feature(enable = "neon")]
pub fn widen(values: [i8; LANES]) -> Floats {
    let bytes: int8x16_t = cast(values);
    let to_floats =
        |half| [vcvtq_f32_s32(vmovl_s16(vget_low_s16(half))), vcvtq_f32_s32(vmovl_high_s16(half))];
    cast([to_floats(vmovl_s8(vget_low_s8(bytes))), to_floats(vmovl_high_s8(bytes))])
}

#[inline]
#[target_feature(enable = "neon")]
pub fn sum(values: Floats) -> f32 {
    let [a, b, c, d]: [float32x4_t; 4] = cast(values);
    vaddvq_f32(vaddq_f32(vaddq_f32(a, b), vaddq_f32(c, d)))
}

#[inline]
#[target_feature(enable = "neon")]
pub fn least(values: Floats) -> f32 {
    let [a, b, c, d]: [float32x4_t; 4] = cast(values);
    vminvq_f32(vminq_f32(vminq_f32(a, b), vminq_f32(c, d)))
}
