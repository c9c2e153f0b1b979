//! The centres of a region's cells, with the same two codes that rows have.
//!
//! A centre is by definition what its fine code stands for, so measuring it has no rounding error.

use bytemuck::Zeroable;

use super::codes::fine::{self, Levels};
use super::codes::signs::{self, Lookup, block_len};
use super::kernel::{Buffer, Floats, LANES, LinePair, Simd, ZEROS};
use super::lowest::{NONE, first_lanes, minima, only};
use super::meter::Estimator;
use super::scale::Weights;

pub struct Centres {
    chunks: usize,
    pub blocks: Vec<LinePair>,
    pub levels: Buffer<Levels>,
    /// The bias and the step of each centre's fine code.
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
    pub fn snap(simd: Simd, centre: &mut [Floats], levels: &mut [Levels]) -> f32 {
        let step = fine::encode(simd, centre, levels);
        centre.fill(ZEROS);
        fine::add_decoded(simd, levels, step, centre);
        step
    }

    /// Adds the centre that has this fine code. `spare` is scratch space.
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
        signs::encode(simd, spare, spare, &|_| bias, &mut self.blocks[last..], lane);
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

    /// Estimates every centre's score from its signs, and returns the least.
    #[inline(never)]
    pub fn estimate(
        &self,
        simd: Simd,
        lookup: &Lookup,
        weights: Weights,
        out: &mut Buffer<Floats>,
    ) -> f32 {
        simd.run(
            #[inline(always)]
            move |simd| {
                let estimator = Estimator::new(lookup, weights);
                out.set_len(self.len().div_ceil(LANES));
                let (out, mut blocks) = (&mut out[..], &self.blocks[..]);
                for out in &mut *out {
                    *out = estimator.estimate(simd, blocks, 0.0).0;
                    blocks = &blocks[estimator.block_len()..];
                }
                if let Some(last) = out.last_mut() {
                    *last = only(first_lanes((self.len() - 1) % LANES + 1), *last, NONE);
                }
                simd.least(minima(simd, out.iter()))
            },
        )
    }

    pub fn shrink_to_fit(&mut self) {
        self.blocks.shrink_to_fit();
        self.levels.shrink_to_fit();
        self.terms.shrink_to_fit();
    }
}
