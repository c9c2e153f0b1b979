//! AVX2, with 16 floats in two registers. One `pshufb` makes 32 table lookups.

use std::arch::x86_64::*;

use bytemuck::must_cast as cast;

use super::{Floats, Isa, LANES, Line, SET_BITS, Simd, Tables, Words};

#[target_feature(enable = "avx2,bmi1,bmi2,fma,popcnt")]
pub fn run<T>(work: impl FnOnce(Simd) -> T) -> T {
    work(Simd(Isa::Avx2))
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn look_up(lines: &[[Line; 2]], tables: &[[Tables; 2]]) -> Floats {
    let nibble = _mm256_set1_epi8(15);
    let (mut words, mut odd) = (_mm256_setzero_si256(), _mm256_setzero_si256());
    for (lines, tables) in lines.iter().zip(tables) {
        for (&line, &tables) in lines.iter().zip(tables) {
            let (halves, [low, high]): ([__m256i; 2], [[__m256i; 2]; 2]) =
                (cast(line), cast(tables));
            let entries = |half: usize| {
                let lows = _mm256_and_si256(halves[half], nibble);
                let highs = _mm256_and_si256(_mm256_srli_epi16(halves[half], 4), nibble);
                let from_high = _mm256_shuffle_epi8(high[half], highs);
                _mm256_add_epi8(_mm256_shuffle_epi8(low[half], lows), from_high)
            };
            let bytes = _mm256_add_epi8(entries(0), entries(1));
            words = _mm256_add_epi16(words, bytes);
            odd = _mm256_add_epi16(odd, _mm256_srli_epi16(bytes, 8));
        }
    }
    row_sums(words, odd)
}

/// Adding bytes as 16-bit words needs no widening, but mixes each odd row into the even one
/// before it. `odd` has the sums of the odd rows alone, which takes them out again.
#[inline]
#[target_feature(enable = "avx2")]
pub fn row_sums(words: __m256i, odd: __m256i) -> Floats {
    let fold = |sums: __m256i| {
        let [low, high]: [__m128i; 2] = cast(sums);
        _mm_add_epi16(low, high)
    };
    let (words, odd) = (fold(words), fold(odd));
    let even = _mm_sub_epi16(words, _mm_slli_epi16(odd, 8));
    let to_floats = |sums| _mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(sums));
    cast([to_floats(_mm_unpacklo_epi16(even, odd)), to_floats(_mm_unpackhi_epi16(even, odd))])
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn shuffle(line: Line, places: Line) -> Line {
    let [line, places]: [[__m256i; 2]; 2] = [cast(line), cast(places)];
    cast([_mm256_shuffle_epi8(line[0], places[0]), _mm256_shuffle_epi8(line[1], places[1])])
}

#[inline]
#[target_feature(enable = "avx2,popcnt")]
pub fn pack(lanes: u16, values: [u32; LANES], out: &mut [u32; LANES]) {
    let ([low_lanes, high_lanes], [low, high]): (_, [__m256i; 2]) =
        (lanes.to_le_bytes(), cast(values));
    let packed = |lanes: u8, values| -> [u32; 8] {
        let places = _mm_cvtsi64_si128(cast(SET_BITS[usize::from(lanes)]));
        cast(_mm256_permutevar8x32_epi32(values, _mm256_cvtepu8_epi32(places)))
    };
    out[..8].copy_from_slice(&packed(low_lanes, low));
    out[low_lanes.count_ones() as usize..][..8].copy_from_slice(&packed(high_lanes, high));
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn dot_words(words: &[Words], bytes: &[Line]) -> i32 {
    let mut sums = _mm256_setzero_si256();
    for (&words, &bytes) in words.iter().zip(bytes) {
        let (words, bytes): ([__m256i; 4], [__m128i; 4]) = (cast(words), cast(bytes));
        let pairs = |at: usize| _mm256_madd_epi16(words[at], _mm256_cvtepi8_epi16(bytes[at]));
        let halves = [_mm256_add_epi32(pairs(0), pairs(1)), _mm256_add_epi32(pairs(2), pairs(3))];
        sums = _mm256_add_epi32(sums, _mm256_add_epi32(halves[0], halves[1]));
    }
    let [low, high]: [__m128i; 2] = cast(sums);
    let four = _mm_add_epi32(low, high);
    let two = _mm_add_epi32(four, _mm_shuffle_epi32(four, 0b01_00_11_10));
    _mm_cvtsi128_si32(_mm_add_epi32(two, _mm_shuffle_epi32(two, 1)))
}

#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn hadamard(values: Floats) -> Floats {
    let of_eight = |v: __m256| {
        let signs = _mm256_setr_ps(1.0, -1.0, 1.0, -1.0, 1.0, -1.0, 1.0, -1.0);
        let v = _mm256_fmadd_ps(v, signs, _mm256_permute_ps(v, 0b10_11_00_01));
        let signs = _mm256_setr_ps(1.0, 1.0, -1.0, -1.0, 1.0, 1.0, -1.0, -1.0);
        let v = _mm256_fmadd_ps(v, signs, _mm256_permute_ps(v, 0b01_00_11_10));
        let signs = _mm256_setr_ps(1.0, 1.0, 1.0, 1.0, -1.0, -1.0, -1.0, -1.0);
        _mm256_fmadd_ps(v, signs, _mm256_permute2f128_ps(v, v, 1))
    };
    let [low, high]: [__m256; 2] = cast(values);
    let (low, high) = (of_eight(low), of_eight(high));
    cast([_mm256_add_ps(low, high), _mm256_sub_ps(low, high)])
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn at_most(values: &Floats, limit: f32) -> u16 {
    let [low, high]: [__m256; 2] = cast(*values);
    let bits =
        |values| _mm256_movemask_ps(_mm256_cmp_ps(values, _mm256_set1_ps(limit), _CMP_LE_OQ));
    (bits(low) | bits(high) << 8) as u16
}

/// Defines an operation that applies an intrinsic to both halves of its arguments.
macro_rules! lane_by_lane {
    ($name:ident($($argument:ident),*), $intrinsic:ident) => {
        #[inline]
        #[target_feature(enable = "avx2,fma")]
        pub fn $name($($argument: Floats),*) -> Floats {
            $(let $argument: [__m256; 2] = cast($argument);)*
            cast([$intrinsic($($argument[0]),*), $intrinsic($($argument[1]),*)])
        }
    };
}

lane_by_lane!(mul_add(a, b, c), _mm256_fmadd_ps);
lane_by_lane!(add(a, b), _mm256_add_ps);
lane_by_lane!(sub(a, b), _mm256_sub_ps);
lane_by_lane!(mul(a, b), _mm256_mul_ps);
lane_by_lane!(min(a, b), _mm256_min_ps);
lane_by_lane!(max(a, b), _mm256_max_ps);
lane_by_lane!(sqrt(a), _mm256_sqrt_ps);

#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn widen(values: [i8; LANES]) -> Floats {
    let [low, high]: [i64; 2] = cast(values);
    let widen = |half| _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(half)));
    cast([widen(low), widen(high)])
}

/// Defines an operation that folds all lanes into one, by an intrinsic for each width.
macro_rules! across_lanes {
    ($name:ident, $of_eight:ident, $of_four:ident) => {
        #[inline]
        #[target_feature(enable = "avx2")]
        pub fn $name(values: Floats) -> f32 {
            let [low, high]: [__m256; 2] = cast(values);
            let [low, high]: [__m128; 2] = cast($of_eight(low, high));
            let four = $of_four(low, high);
            let two = $of_four(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32($of_four(two, _mm_movehdup_ps(two)))
        }
    };
}

across_lanes!(sum, _mm256_add_ps, _mm_add_ps);
across_lanes!(least, _mm256_min_ps, _mm_min_ps);
