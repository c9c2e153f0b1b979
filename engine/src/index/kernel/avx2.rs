//! AVX2: `maddubs` multiplies bytes into 16-bit pairs, and `madd` widens those.

use std::arch::x86_64::*;

use bytemuck::must_cast as cast;

use super::score::{self, Job, Sums};
use super::{Floats, GROUP, Isa, LANES, Line, Simd};

#[target_feature(enable = "avx2,bmi1,bmi2,fma")]
pub fn run<T>(work: impl FnOnce(Simd) -> T) -> T {
    work(Simd(Isa::Avx2))
}

#[target_feature(enable = "avx2")]
pub fn score(job: Job<'_>) {
    job.run(
        #[inline(always)]
        |codes, weights| {
            let nibble = _mm256_set1_epi8(15);
            let mut sums = [_mm256_setzero_si256(); GROUP];
            for (line, &weights) in weights.iter().enumerate() {
                let [low, high]: [[__m256i; 2]; 2] = cast(weights);
                for (sum, code) in sums.iter_mut().zip(codes) {
                    let bytes: [__m256i; 2] = cast(code[line]);
                    // Eight products of at most 15 · 127 cannot overflow 16 bits.
                    let mut pairs = _mm256_setzero_si256();
                    for half in 0..2 {
                        let lows = _mm256_and_si256(bytes[half], nibble);
                        let highs = _mm256_and_si256(_mm256_srli_epi16(bytes[half], 4), nibble);
                        pairs = _mm256_add_epi16(pairs, _mm256_maddubs_epi16(lows, low[half]));
                        pairs = _mm256_add_epi16(pairs, _mm256_maddubs_epi16(highs, high[half]));
                    }
                    *sum = add_pairs(*sum, pairs);
                }
            }
            Sums::with_trailers(totals(sums), codes)
        },
    );
}

#[target_feature(enable = "avx2")]
pub fn multiply(matrix: &[Line], vector: &[Line], products: &mut [[i32; GROUP]]) {
    score::multiply(matrix, vector, products, |rows, vector| {
        let mut sums = [_mm256_setzero_si256(); GROUP];
        for (line, &signed) in vector.iter().enumerate() {
            let signed: [__m256i; 2] = cast(signed);
            for (sum, row) in sums.iter_mut().zip(rows) {
                let bytes: [__m256i; 2] = cast(row[line]);
                *sum = add_pairs(*sum, _mm256_maddubs_epi16(bytes[0], signed[0]));
                *sum = add_pairs(*sum, _mm256_maddubs_epi16(bytes[1], signed[1]));
            }
        }
        totals(sums)
    });
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn at_most(values: &Floats, limit: f32) -> u16 {
    let [low, high]: [__m256; 2] = cast(*values);
    let bits =
        |values| _mm256_movemask_ps(_mm256_cmp_ps(values, _mm256_set1_ps(limit), _CMP_LE_OQ));
    (bits(low) | bits(high) << 8) as u16
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn least(keys: &[[u32; LANES]], mask: u32) -> u32 {
    let (mut least, mask) = (_mm256_set1_epi32(-1), _mm256_set1_epi32(mask as i32));
    let mut places = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    for &keys in keys {
        for keys in cast::<_, [__m256i; 2]>(keys) {
            least =
                _mm256_min_epu32(least, _mm256_or_si256(_mm256_andnot_si256(mask, keys), places));
            places = _mm256_add_epi32(places, _mm256_set1_epi32(8));
        }
    }
    let [low, high]: [__m128i; 2] = cast(least);
    let four = _mm_min_epu32(low, high);
    let two = _mm_min_epu32(four, _mm_shuffle_epi32(four, 0b01_00_11_10));
    _mm_cvtsi128_si32(_mm_min_epu32(two, _mm_shuffle_epi32(two, 1))) as u32
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn insert(sorted: &mut [[u32; LANES]], key: u32) {
    let (key, mut carry) = (_mm256_set1_epi32(key as i32), _mm256_setzero_si256());
    for place in sorted.as_flattened_mut().as_chunks_mut::<8>().0 {
        let keys = cast(*place);
        let turned = _mm256_permutevar8x32_epi32(keys, _mm256_setr_epi32(7, 0, 1, 2, 3, 4, 5, 6));
        let before = _mm256_blend_epi32(turned, carry, 1);
        *place = cast(_mm256_max_epu32(before, _mm256_min_epu32(keys, key)));
        carry = turned;
    }
}

#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn mul_add(a: Floats, b: Floats, c: Floats) -> Floats {
    let [a, b, c]: [[__m256; 2]; 3] = [cast(a), cast(b), cast(c)];
    cast([_mm256_fmadd_ps(a[0], b[0], c[0]), _mm256_fmadd_ps(a[1], b[1], c[1])])
}

#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn widen_i8(values: [i8; LANES]) -> Floats {
    let [low, high]: [i64; 2] = cast(values);
    let widen = |half| _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(half)));
    cast([widen(low), widen(high)])
}

#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn widen_i16(values: [i16; LANES]) -> Floats {
    let [low, high]: [__m128i; 2] = cast(values);
    let widen = |half| _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(half));
    cast([widen(low), widen(high)])
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn sum(values: Floats) -> f32 {
    let [low, high]: [__m256; 2] = cast(values);
    let [low, high]: [__m128; 2] = cast(_mm256_add_ps(low, high));
    let four = _mm_add_ps(low, high);
    let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
}

#[inline]
#[target_feature(enable = "avx2")]
fn add_pairs(sum: __m256i, pairs: __m256i) -> __m256i {
    _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
}

/// The horizontal sum of each register.
#[inline]
#[target_feature(enable = "avx2")]
fn totals([a, b, c, d, e, f, g, h]: [__m256i; GROUP]) -> [i32; GROUP] {
    let first = _mm256_hadd_epi32(_mm256_hadd_epi32(a, b), _mm256_hadd_epi32(c, d));
    let second = _mm256_hadd_epi32(_mm256_hadd_epi32(e, f), _mm256_hadd_epi32(g, h));
    let crossed = _mm256_permute2x128_si256(first, second, 0x21);
    cast(_mm256_add_epi32(_mm256_blend_epi32(first, second, 0xf0), crossed))
}
