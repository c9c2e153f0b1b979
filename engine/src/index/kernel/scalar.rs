//! The plain version, which every other kernel must equal: exactly, but for the rounding of floats.

use super::score::{self, Job, Sums};
use super::{Floats, GROUP, Isa, LANES, Line, Simd};

pub fn run<T>(work: impl FnOnce(Simd) -> T) -> T {
    work(Simd(Isa::Scalar))
}

pub fn score(job: Job<'_>) {
    job.run(|codes, weights| {
        let dots = codes.map(|code| {
            let halves = |(line, [low, high]): (&Line, &[Line; 2])| {
                dot(&line.map(|byte| byte & 15), low) + dot(&line.map(|byte| byte >> 4), high)
            };
            code.iter().zip(weights).map(halves).sum()
        });
        Sums::with_trailers(dots, codes)
    });
}

pub fn multiply(matrix: &[Line], vector: &[Line], products: &mut [[i32; GROUP]]) {
    score::multiply(matrix, vector, products, |rows, vector| {
        rows.map(|row| row.iter().zip(vector).map(|(row, vector)| dot(row, vector)).sum())
    });
}

pub fn at_most(values: &Floats, limit: f32) -> u16 {
    (0..LANES).map(|lane| u16::from(values[lane] <= limit) << lane).sum()
}

pub fn least(keys: &[[u32; LANES]], mask: u32) -> u32 {
    (0..).zip(keys.as_flattened()).map(|(place, key)| key & !mask | place).fold(u32::MAX, u32::min)
}

pub fn insert(sorted: &mut [[u32; LANES]], mut key: u32) {
    for place in sorted.as_flattened_mut() {
        (*place, key) = (key.min(*place), key.max(*place));
    }
}

pub fn mul_add(a: Floats, b: Floats, c: Floats) -> Floats {
    std::array::from_fn(|lane| a[lane] * b[lane] + c[lane])
}

pub fn widen_i8(values: [i8; LANES]) -> Floats {
    values.map(f32::from)
}

pub fn widen_i16(values: [i16; LANES]) -> Floats {
    values.map(f32::from)
}

pub fn sum(values: Floats) -> f32 {
    values.iter().sum()
}

fn dot(unsigned: &Line, signed: &Line) -> i32 {
    unsigned.iter().zip(signed).map(|(&a, &b)| i32::from(a) * i32::from(b as i8)).sum()
}
