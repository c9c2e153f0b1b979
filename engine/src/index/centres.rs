//! The centres of a region's cells, with the same two codes that rows have.
//!
//! A centre is by definition what its fine code stands for, so measuring it has no rounding error.

use bytemuck::Zeroable;

use super::codes::fine::{self, Levels, Multiplier};
use super::codes::signs::{self, Lookup, block_len};
use super::kernel::{Buffer, Floats, LANES, LinePair, Simd, ZEROS, prefetch, prefetch_run};
use super::lowest::NONE;
use super::probe::Weights;

pub struct Centres {
    chunks: usize,
    pub blocks: Vec<LinePair>,
    pub levels: Buffer<Levels>,
    /// The bias and the step of each.
    pub terms: Vec<[f32; 2]>,
}

impl Centres {
    pub fn new(dimensions: usize) -> Self {
        Self {
            chunks: dimensions / LANES,
            blocks: Vec::new(),
            levels: Buffer::default(),
            terms: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.terms.len()
    }

    /// Moves `centre` to the nearest point that a fine code can stand for, and returns its step.
    #[inline(always)]
    pub fn snap(simd: Simd, centre: &mut [Floats], levels: &mut [Levels]) -> f32 {
        let step = fine::encode(centre, levels);
        centre.fill(ZEROS);
        fine::add_decoded(simd, levels, step, centre);
        step
    }

    /// Adds the centre that has this fine code. `spare` is scratch space.
    #[inline(always)]
    pub fn push(
        &mut self,
        simd: Simd,
        levels: &[Levels],
        terms: [f32; 2],
        spare: &mut Vec<Floats>,
    ) {
        let ([bias, step], lane) = (terms, self.len() % LANES);
        let block_len = block_len(self.chunks * LANES);
        if lane == 0 {
            self.blocks.resize(self.blocks.len() + block_len, LinePair::zeroed());
        }
        spare.clear();
        spare.resize(self.chunks, ZEROS);
        fine::add_decoded(simd, levels, step, spare);
        let last = self.blocks.len() - block_len;
        signs::encode(simd, (spare, spare), |_| bias, &mut self.blocks[last..], lane);
        self.levels.extend_from_slice(levels);
        self.terms.push(terms);
    }

    #[inline(always)]
    pub fn levels_of(&self, centre: usize) -> &[Levels] {
        &self.levels[centre * self.chunks..][..self.chunks]
    }

    #[inline(always)]
    pub fn each_block(&self) -> impl Iterator<Item = &[LinePair]> {
        self.blocks.chunks_exact(block_len(self.chunks * LANES))
    }

    /// Estimates every centre's score from its signs.
    #[inline(always)]
    pub fn estimate(
        &self,
        simd: Simd,
        lookup: &Lookup,
        weights: Weights,
        out: &mut Buffer<Floats>,
    ) {
        out.set_len(self.len().div_ceil(LANES));
        for (out, block) in out.iter_mut().zip(self.each_block()) {
            *out = weights.estimates(simd, lookup, block);
        }
        out.as_flattened_mut()[self.len()..].fill(NONE);
    }

    /// The score of a centre.
    #[inline(always)]
    pub fn score(
        &self,
        simd: Simd,
        direction: &Multiplier,
        weights: Weights,
        centre: usize,
    ) -> f32 {
        let [bias, step] = self.terms[centre];
        weights.score(bias, step * direction.dot(simd, self.levels_of(centre)))
    }

    #[inline(always)]
    pub fn prefetch(&self, centre: usize) {
        prefetch(&self.terms, centre);
        prefetch_run(self.levels_of(centre));
    }

    pub fn shrink_to_fit(&mut self) {
        self.blocks.shrink_to_fit();
        self.levels.shrink_to_fit();
        self.terms.shrink_to_fit();
    }
}
