//! Sign codes: one bit for each value of a rotated offset, as in RaBitQ (Gao and Long, 2024).
//!
//! The code of an offset `r` stands for `scale · b`, where `b` holds the signs as ±1. The scale is
//! chosen so that the error `r - scale · b` is at right angles to `r`. Seen from a query, the
//! error of a squared distance is then unbiased, and is in proportion to the distance itself.
//!
//! Sixteen codes lie interleaved in a *block*, as in FAISS's fast scan (André and others, 2015).
//! For each four dimensions the query gets a table of its 16 possible sums, and a byte shuffle then
//! looks up those four bits of all 16 rows at once. The last two lines of a block hold each row's
//! bias and scale.

use std::array::from_fn;

use bytemuck::{cast_slice_mut, must_cast as cast};

use super::round;
use crate::index::kernel::{
    Buffer, ENTRY_MAX, Floats, LANES, LINE_PAIRS_MAX, Line, LinePair, Simd, Tables, ZEROS,
};

/// The standard deviation of a code's error in any one direction, as a share of its scale.
pub const ERROR: f32 = 0.62;

/// The size of a block, in [`LinePair`]s.
#[inline(always)]
pub fn block_len(dimensions: usize) -> usize {
    dimensions / 64 + 1
}

/// Each row's bias, and each row's scale.
#[inline(always)]
pub fn terms(block: &[LinePair]) -> [Floats; 2] {
    cast(block[block.len() - 1])
}

/// Writes the signs of `offset` into one lane of a block. `bias` is given the dot product of
/// `point` with what the code stands for.
#[inline(never)]
pub fn encode(
    simd: Simd,
    offset: &[Floats],
    point: &[Floats],
    bias: &dyn Fn(f32) -> f32,
    block: &mut [LinePair],
    lane: usize,
) {
    simd.run(
        #[inline(always)]
        move |simd| {
            let (terms, bits) = block.split_last_mut().expect("a block");
            let (mut along_offset, mut along_point) = (ZEROS, ZEROS);
            let rows: &mut [[[u8; LANES]; 2]] = cast_slice_mut(bits);
            for (([first, second], &values), &point) in rows.iter_mut().zip(offset).zip(point) {
                // The test is for the sign bit, so that a zero counts the same here and below.
                let signs = values.map(|value| 1f32.copysign(value));
                [first[lane], second[lane]] = simd.at_most(&signs, 0.0).to_le_bytes();
                along_offset = simd.mul_add(values, signs, along_offset);
                along_point = simd.mul_add(point, signs, along_point);
            }
            let scale = simd.dot(offset, offset) / simd.sum(along_offset).max(f32::MIN_POSITIVE);
            let [biases, scales]: &mut [[[u8; 4]; LANES]; 2] = bytemuck::must_cast_mut(terms);
            biases[lane] = bias(scale * simd.sum(along_point)).to_le_bytes();
            scales[lane] = scale.to_le_bytes();
        },
    );
}

/// Copies the code in one lane of the block `source` into a lane of the block `target`.
#[inline]
pub fn copy(source: &[LinePair], from: usize, target: &mut [LinePair], to: usize) {
    let (target_terms, target_bits) = target.split_last_mut().expect("a block");
    let source_bits: &[[u8; LANES]] = bytemuck::must_cast_slice(source);
    for (target, source) in
        cast_slice_mut::<_, [u8; LANES]>(target_bits).iter_mut().zip(source_bits)
    {
        target[to] = source[from];
    }
    let target_terms: &mut [Floats; 2] = bytemuck::must_cast_mut(target_terms);
    for (target, source) in target_terms.iter_mut().zip(terms(source)) {
        target[to] = source[from];
    }
}

/// A query's direction, prepared as lookup tables for dot products with sign codes.
#[derive(Default)]
pub struct Lookup {
    tables: Buffer<Tables>,
    /// The dot product with a code's signs is `gain` times the sum of its entries, plus `offset`.
    pub gain: f32,
    pub offset: f32,
    /// The standard deviation that rounding the tables adds to that dot product.
    pub error: f32,
}

impl Lookup {
    #[inline(never)]
    pub fn set(&mut self, simd: Simd, direction: &[Floats]) {
        simd.run(
            #[inline(always)]
            move |simd| {
                // Rounding four values can add two to their span.
                let step = widest_span(simd, direction) / f32::from(ENTRY_MAX - 2);
                let step = step.max(f32::MIN_POSITIVE);
                let values = direction.as_flattened();
                let (gain, mut total) = (step.recip(), 0);
                self.tables.set_len(values.len() / 32);
                let pairs = self.tables.as_chunks_mut().0.iter_mut();
                for (tables, values) in pairs.zip(values.as_chunks().0) {
                    total += i32::from(fill_tables(simd, values, gain, tables));
                }
                self.gain = 2.0 * step;
                self.offset = -step * total as f32;
                self.error = step * (values.len() as f32 / 12.0).sqrt();
            },
        );
    }

    /// The tables for each pair of lines.
    #[inline(always)]
    pub fn tables(&self) -> &[[Tables; 2]] {
        self.tables.as_chunks().0
    }
}

/// The greatest sum of the sizes of four values that share a table.
#[inline(always)]
fn widest_span(simd: Simd, direction: &[Floats]) -> f32 {
    let mut widest = ZEROS;
    for values in direction {
        let sizes = values.map(f32::abs);
        let pairs = simd.add(sizes, from_fn(|lane| sizes[lane ^ 1]));
        widest = simd.max(widest, simd.add(pairs, from_fn(|lane| pairs[lane ^ 2])));
    }
    f32::from_bits(widest.map(f32::to_bits).into_iter().fold(0, u32::max))
}

/// Makes the tables of 64 values, each times `gain` and rounded. Returns the sum of their sizes.
#[inline(always)]
fn fill_tables(simd: Simd, values: &[f32; 64], gain: f32, tables: &mut [Tables; 2]) -> i16 {
    // For each value, a byte for a positive sign to add, and one for a negative sign.
    let (mut terms, mut sizes) = ([0u16; 64], 0i16);
    for (term, value) in terms.iter_mut().zip(values) {
        let level = round(value * gain) as i16;
        *term = (level.max(0) | level.wrapping_neg().max(0) << 8) as u16;
        sizes = sizes.wrapping_add(level.wrapping_abs());
    }
    let terms: [Line; 2] = cast(terms);
    for (tables, terms) in tables.iter_mut().zip(terms) {
        for (table, places) in tables.iter_mut().zip(&TERM_PLACES) {
            let mut sums = [0u8; 64];
            for &places in places {
                let chosen = simd.shuffle(terms, places);
                sums = from_fn(|at| sums[at].wrapping_add(chosen[at]));
            }
            *table = sums;
        }
    }
    sizes
}

/// The sum of the table entries for each row of a block.
#[inline(always)]
pub fn sums(simd: Simd, block: &[LinePair], tables: &[[Tables; 2]]) -> Floats {
    let bits = bytemuck::must_cast_slice(&block[..tables.len()]);
    if bits.len() <= LINE_PAIRS_MAX {
        return simd.look_up(bits, tables);
    }
    let mut sums = ZEROS;
    for (bits, tables) in bits.chunks(LINE_PAIRS_MAX).zip(tables.chunks(LINE_PAIRS_MAX)) {
        sums = simd.add(sums, simd.look_up(bits, tables));
    }
    sums
}

/// For the low and the high nibble and each of its bits: which term each table entry takes.
const TERM_PLACES: [[Line; 4]; 2] = {
    let (mut places, mut at) = ([[[0; 64]; 4]; 2], 0);
    while at < 8 * 64 {
        let (dimension, entry) = (at / 64, at % 64);
        let is_negative = entry >> (dimension % 4) & 1;
        places[dimension / 4][dimension % 4][entry] = (2 * dimension + is_negative) as u8;
        at += 1;
    }
    places
};
