//! AVX-512, with 16 floats or a cache line in one register.

use std::arch::x86_64::*;

use bytemuck::must_cast as cast;

use super::{Floats, Isa, LANES, Line, Simd, Tables, Words, avx2};

#[target_feature(enable = "avx512bw,avx512dq,avx512vl,bmi1,bmi2,popcnt")]
pub fn run<T>(work: impl FnOnce(Simd) -> T) -> T {
    work(Simd(Isa::Avx512))
}

#[inline]
#[target_feature(enable = "avx512bw")]
pub fn look_up(lines: &[[Line; 2]], tables: &[[Tables; 2]]) -> Floats {
    let nibble = _mm512_set1_epi8(15);
    let entries = |line: Line, [low, high]: Tables| {
        let lows = _mm512_and_si512(cast(line), nibble);
        let highs = _mm512_and_si512(_mm512_srli_epi16(cast(line), 4), nibble);
        let from_high = _mm512_shuffle_epi8(cast(high), highs);
        _mm512_add_epi8(_mm512_shuffle_epi8(cast(low), lows), from_high)
    };
    let (mut words, mut odd) = (_mm512_setzero_si512(), _mm512_setzero_si512());
    for (lines, tables) in lines.iter().zip(tables) {
        let bytes = _mm512_add_epi8(entries(lines[0], tables[0]), entries(lines[1], tables[1]));
        words = _mm512_add_epi16(words, bytes);
        odd = _mm512_add_epi16(odd, _mm512_srli_epi16(bytes, 8));
    }
    let fold = |sums: __m512i| {
        let [low, high]: [__m256i; 2] = cast(sums);
        _mm256_add_epi16(low, high)
    };
    avx2::row_sums(fold(words), fold(odd))
}

#[inline]
#[target_feature(enable = "avx512bw")]
pub fn shuffle(line: Line, places: Line) -> Line {
    cast(_mm512_shuffle_epi8(cast(line), cast(places)))
}

#[inline]
#[target_feature(enable = "avx512f")]
pub fn pack(lanes: u16, values: [u32; LANES], out: &mut [u32; LANES]) {
    // Compressing straight to memory is very slow on Zen 4.
    *out = cast(_mm512_maskz_compress_epi32(lanes, cast(values)));
}

#[inline]
#[target_feature(enable = "avx512bw")]
pub fn dot_words(words: &[Words], bytes: &[Line]) -> i32 {
    let mut sums = _mm512_setzero_si512();
    for (&words, &bytes) in words.iter().zip(bytes) {
        let (words, bytes): ([__m512i; 2], [__m256i; 2]) = (cast(words), cast(bytes));
        let pairs = |at: usize| _mm512_madd_epi16(words[at], _mm512_cvtepi8_epi16(bytes[at]));
        sums = _mm512_add_epi32(sums, _mm512_add_epi32(pairs(0), pairs(1)));
    }
    _mm512_reduce_add_epi32(sums)
}

#[inline]
#[target_feature(enable = "avx512f")]
pub fn hadamard(values: Floats) -> Floats {
    // Lanes in `upper` get their partner less themselves, and the others the sum.
    let butterfly = |own: __m512, partner: __m512, upper: u16| {
        _mm512_mask_sub_ps(_mm512_add_ps(own, partner), upper, partner, own)
    };
    let v: __m512 = cast(values);
    let v = butterfly(v, _mm512_permute_ps(v, 0b10_11_00_01), 0xaaaa);
    let v = butterfly(v, _mm512_permute_ps(v, 0b01_00_11_10), 0xcccc);
    let v = butterfly(v, _mm512_shuffle_f32x4(v, v, 0b10_11_00_01), 0xf0f0);
    cast(butterfly(v, _mm512_shuffle_f32x4(v, v, 0b01_00_11_10), 0xff00))
}

#[inline]
#[target_feature(enable = "avx512f")]
pub fn at_most(values: &Floats, limit: f32) -> u16 {
    _mm512_cmple_ps_mask(cast(*values), _mm512_set1_ps(limit))
}

/// Defines an operation that is one intrinsic.
macro_rules! lane_by_lane {
    ($name:ident($($argument:ident),*), $intrinsic:ident) => {
        #[inline]
        #[target_feature(enable = "avx512f")]
        pub fn $name($($argument: Floats),*) -> Floats {
            cast($intrinsic($(cast($argument)),*))
        }
    };
}

lane_by_lane!(mul_add(a, b, c), _mm512_fmadd_ps);
lane_by_lane!(add(a, b), _mm512_add_ps);
lane_by_lane!(sub(a, b), _mm512_sub_ps);
lane_by_lane!(mul(a, b), _mm512_mul_ps);
lane_by_lane!(min(a, b), _mm512_min_ps);
lane_by_lane!(max(a, b), _mm512_max_ps);
lane_by_lane!(sqrt(a), _mm512_sqrt_ps);

#[inline]
#[target_feature(enable = "avx512f")]
pub fn widen(values: [i8; LANES]) -> Floats {
    cast(_mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(cast(values))))
}

#[inline]
#[target_feature(enable = "avx512f")]
pub fn sum(values: Floats) -> f32 {
    _mm512_reduce_add_ps(cast(values))
}

#[inline]
#[target_feature(enable = "avx512f")]
pub fn least(values: Floats) -> f32 {
    _mm512_reduce_min_ps(cast(values))
}
