//! The plain version, which every other kernel must equal: exactly, but for the rounding of floats.
//!
//! Few processors need it, so it is compiled for size. Inlined into every loop, it would add a
//! tenth to the engine.

use std::array::from_fn;

use super::{Floats, Isa, LANES, Line, Simd, Tables, Words};
use crate::bits::ones;

#[cold]
#[inline(never)]
pub fn run<T>(work: impl FnOnce(Simd) -> T) -> T {
    work(Simd(Isa::Scalar))
}

#[inline(never)]
pub fn look_up(lines: &[[Line; 2]], tables: &[[Tables; 2]]) -> Floats {
    let mut sums = [0u16; LANES];
    for (line, [low, high]) in lines.as_flattened().iter().zip(tables.as_flattened()) {
        for (place, &byte) in line.iter().enumerate() {
            let (row, table) = (place % LANES, place / LANES * LANES);
            sums[row] += u16::from(low[table + usize::from(byte & 15)]);
            sums[row] += u16::from(high[table + usize::from(byte >> 4)]);
        }
    }
    sums.map(f32::from)
}

#[inline(never)]
pub fn shuffle(line: Line, places: Line) -> Line {
    from_fn(|at| line[at / LANES * LANES + usize::from(places[at])])
}

#[inline(never)]
pub fn pack(lanes: u16, values: [u32; LANES], out: &mut [u32; LANES]) {
    for (out, lane) in out.iter_mut().zip(ones(lanes.into())) {
        *out = values[lane];
    }
}

#[inline(never)]
pub fn dot_words(words: &[Words], bytes: &[Line]) -> i32 {
    let pairs = words.as_flattened().iter().zip(bytes.as_flattened());
    pairs.map(|(&word, &byte)| i32::from(word) * i32::from(byte as i8)).fold(0, i32::wrapping_add)
}

#[inline(never)]
pub fn hadamard(mut values: Floats) -> Floats {
    for bit in [1, 2, 4, 8] {
        let sign = |lane: usize| if lane & bit == 0 { 1.0 } else { -1.0 };
        values = from_fn(|lane| sign(lane) * values[lane] + values[lane ^ bit]);
    }
    values
}

#[inline(never)]
pub fn at_most(values: &Floats, limit: f32) -> u16 {
    (0..LANES).map(|lane| u16::from(values[lane] <= limit) << lane).sum()
}

#[inline(never)]
pub fn mul_add(a: Floats, b: Floats, c: Floats) -> Floats {
    from_fn(|lane| a[lane] * b[lane] + c[lane])
}

#[inline(never)]
pub fn add(a: Floats, b: Floats) -> Floats {
    from_fn(|lane| a[lane] + b[lane])
}

#[inline(never)]
pub fn sub(a: Floats, b: Floats) -> Floats {
    from_fn(|lane| a[lane] - b[lane])
}

#[inline(never)]
pub fn mul(a: Floats, b: Floats) -> Floats {
    from_fn(|lane| a[lane] * b[lane])
}

#[inline(never)]
pub fn min(a: Floats, b: Floats) -> Floats {
    from_fn(|lane| a[lane].min(b[lane]))
}

#[inline(never)]
pub fn max(a: Floats, b: Floats) -> Floats {
    from_fn(|lane| a[lane].max(b[lane]))
}

#[inline(never)]
pub fn sqrt(values: Floats) -> Floats {
    values.map(f32::sqrt)
}

#[inline(never)]
pub fn widen(values: [i8; LANES]) -> Floats {
    values.map(f32::from)
}

#[inline(never)]
pub fn sum(values: Floats) -> f32 {
    values.iter().sum()
}

#[inline(never)]
pub fn least(values: Floats) -> f32 {
    values.into_iter().fold(f32::INFINITY, f32::min)
}
