//! Turning codes into scores, for one query in one region.
//!
//! The inner loops hold one of these in registers, so that they look nothing up twice.

use super::codes::fine::{Levels, Multiplier};
use super::codes::signs::{self, Lookup};
use super::kernel::{Floats, LANES, Line, LinePair, Simd, Tables, Words, prefetch};
use super::scale::Weights;

/// Estimates scores from sign codes.
#[derive(Clone, Copy)]
pub struct Estimator<'a> {
    tables: &'a [[Tables; 2]],
    gain: f32,
    offset: f32,
    bias: f32,
}

impl<'a> Estimator<'a> {
    #[inline(always)]
    pub fn new(lookup: &'a Lookup, Weights { bias, dot }: Weights) -> Self {
        Self { tables: lookup.tables(), gain: dot * lookup.gain, offset: dot * lookup.offset, bias }
    }

    /// The size of a block.
    #[inline(always)]
    pub fn block_len(self) -> usize {
        self.tables.len() + 1
    }

    /// The scores of the rows of a block, each with `start` added, and the scales of their codes.
    #[inline(always)]
    pub fn estimate(self, simd: Simd, block: &[LinePair], start: f32) -> (Floats, Floats) {
        let block = &block[..self.block_len()];
        let sums = signs::sums(simd, block, self.tables);
        let [biases, scales] = signs::terms(block);
        let dots = simd.mul_add(sums, [self.gain; LANES], [self.offset; LANES]);
        let rest = simd.mul_add(biases, [self.bias; LANES], [start; LANES]);
        (simd.mul_add(dots, scales, rest), scales)
    }
}

/// Measures scores by fine codes: those of a table's rows, or of a region's centres.
#[derive(Clone, Copy)]
pub struct Meter<'a> {
    codes: &'a [Line],
    words: &'a [Words],
    word_step: f32,
    weights: Weights,
}

impl<'a> Meter<'a> {
    #[inline(always)]
    pub fn new(codes: &'a [Levels], direction: &'a Multiplier, weights: Weights) -> Self {
        let codes = bytemuck::cast_slice(codes);
        Self { codes, words: &direction.words, word_step: direction.step, weights }
    }

    /// The score of the code with this number, whose terms are `bias` and `step`.
    #[inline(always)]
    pub fn score(self, simd: Simd, number: u32, [bias, step]: [f32; 2]) -> f32 {
        let lines = self.words.len();
        let dot = simd.dot_words(self.words, &self.codes[number as usize * lines..][..lines]);
        self.weights.score(bias, step * (self.word_step * dot as f32))
    }

    /// Starts to load a code. The processor's own prefetcher fetches the rest of a long one.
    #[inline(always)]
    pub fn prefetch(self, number: u32) {
        const LINES_MAX: usize = 16;
        let lines = self.words.len();
        for line in 0..lines.min(LINES_MAX) {
            prefetch(self.codes, number as usize * lines + line);
        }
    }
}
