//! AVX-512 with VNNI: `dpbusd` multiplies and sums a whole cache line in one instruction.

use std::arch::x86_64::*;

use bytemuck::must_cast as cast;

use super::score::{self, Job, Sums};
use super::{Floats, GROUP, Isa, LANES, Line, Simd};

#[target_feature(enable = "avx512bw,avx512dq,avx512vl,bmi1,bmi2")]
pub fn run<T>(work: impl FnOnce(Simd) -> T) -> T {
    work(Simd(Isa::Avx512))
}

#[target_feature(enable = "avx512bw,avx512dq,avx512vl,avx512vnni")]
pub fn score(job: Job<'_>) {
    job.run(
        #[inline(always)]
        |codes, weights| {
            let nibble = _mm512_set1_epi8(15);
            let mut sums = [_mm512_setzero_si512(); GROUP];
            let mut trailers = _mm512_setzero_si512();
            for (line, &[low, high]) in weights.iter().enumerate() {
                for (sum, code) in sums.iter_mut().zip(codes) {
                    let bytes: __m512i = cast(code[line]);
                    let highs = _mm512_and_si512(_mm512_srli_epi16(bytes, 4), nibble);
                    *sum = _mm512_dpbusd_epi32(*sum, _mm512_and_si512(bytes, nibble), cast(low));
                    *sum = _mm512_dpbusd_epi32(*sum, highs, cast(high));
                }
            }
            for code in codes.iter().rev() {
                // Shifts in the last eight bytes of the code.
                trailers = _mm512_alignr_epi64(trailers, cast(code[weights.len() - 1]), 7);
            }
            let apart = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15);
            Sums { dots: totals(sums), trailers: cast(_mm512_permutexvar_epi32(apart, trailers)) }
        },
    );
}

#[target_feature(enable = "avx512bw,avx512dq,avx512vl,avx512vnni")]
pub fn multiply(matrix: &[Line], vector: &[Line], products: &mut [[i32; GROUP]]) {
    score::multiply(matrix, vector, products, |rows, vector| {
        let mut sums = [_mm512_setzero_si512(); GROUP];
        for (line, &signed) in vector.iter().enumerate() {
            for (sum, row) in sums.iter_mut().zip(rows) {
                *sum = _mm512_dpbusd_epi32(*sum, cast(row[line]), cast(signed));
            }
        }
        totals(sums)
    });
}

#[inline]
#[target_feature(enable = "avx512f")]
pub fn at_most(values: &Floats, limit: f32) -> u16 {
    _mm512_cmple_ps_mask(cast(*values), _mm512_set1_ps(limit))
}

#[inline]
#[target_feature(enable = "avx512f")]
pub fn least(keys: &[[u32; LANES]], mask: u32) -> u32 {
    let (mut least, mask) = (_mm512_set1_epi32(-1), _mm512_set1_epi32(mask as i32));
    let mut places = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for &keys in keys {
        let placed = _mm512_or_si512(_mm512_andnot_si512(mask, cast(keys)), places);
        least = _mm512_min_epu32(least, placed);
        places = _mm512_add_epi32(places, _mm512_set1_epi32(LANES as i32));
    }
    _mm512_reduce_min_epu32(least)
}

#[inline]
#[target_feature(enable = "avx512f")]
pub fn insert(sorted: &mut [[u32; LANES]], key: u32) {
    let (key, mut carry) = (_mm512_set1_epi32(key as i32), _mm512_setzero_si512());
    for place in sorted {
        let keys = cast(*place);
        let before = _mm512_alignr_epi32(keys, carry, 15);
        *place = cast(_mm512_max_epu32(before, _mm512_min_epu32(keys, key)));
        carry = keys;
    }
}

#[inline]
#[target_feature(enable = "avx512f")]
pub fn mul_add(a: Floats, b: Floats, c: Floats) -> Floats {
    cast(_mm512_fmadd_ps(cast(a), cast(b), cast(c)))
}

#[inline]
#[target_feature(enable = "avx512f")]
pub fn widen_i8(values: [i8; LANES]) -> Floats {
    cast(_mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(cast(values))))
}

#[inline]
#[target_feature(enable = "avx512f")]
pub fn widen_i16(values: [i16; LANES]) -> Floats {
    cast(_mm512_cvtepi32_ps(_mm512_cvtepi16_epi32(cast(values))))
}

#[inline]
#[target_feature(enable = "avx512f")]
pub fn sum(values: Floats) -> f32 {
    _mm512_reduce_add_ps(cast(values))
}

/// The horizontal sum of each register.
#[inline]
#[target_feature(enable = "avx512bw,avx512dq,avx512vl")]
fn totals([a, b, c, d, e, f, g, h]: [__m512i; GROUP]) -> [i32; GROUP] {
    let two = |a, b| _mm512_add_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
    let four = |a, b| _mm512_add_epi32(_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b));
    // Each 128-bit quarter of these holds a part of four sums.
    let (first, second) = (four(two(a, b), two(c, d)), four(two(e, f), two(g, h)));
    let halves = _mm512_add_epi32(
        _mm512_shuffle_i32x4(first, second, 0b01_00_01_00),
        _mm512_shuffle_i32x4(first, second, 0b11_10_11_10),
    );
    let [even, odd]: [__m256i; 2] = cast(_mm512_shuffle_i32x4(halves, halves, 0b11_01_10_00));
    cast(_mm256_add_epi32(even, odd))
}
