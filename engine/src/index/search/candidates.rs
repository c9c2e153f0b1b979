//! The rows of one region that their sign codes have not ruled out, on their way to being measured.
//!
//! They are packed into three columns. Choosing the best, and dropping those that a smaller radius
//! rules out, are then a few vector operations for each 16, with no branch for each row.

use std::ops::Range;

use super::scorer::{Centre, RegionScorer};
use super::searcher::Searcher;
use crate::bits::ones;
use crate::index::bits::Bits;
use crate::index::kernel::{Floats, LANES, LinePair, Simd, prefetch_run, vectorised};
use crate::index::lowest::{NONE, about_nth_lowest, first_lanes};
use crate::index::table::Cell;

/// Once there are this many candidates, they are measured without waiting for the end of the round.
const LEN_MAX: usize = 1024;

/// How many codes ahead of the current one are prefetched.
pub const AHEAD: usize = 6;

/// Scanning a block costs about as much as measuring this many of its rows.
const BLOCK_COST: usize = 2;

#[derive(Default)]
pub struct Candidates {
    /// The scores that the sign codes give, less the rounding of floats.
    estimates: Vec<f32>,
    scales: Vec<f32>,
    slots: Vec<u32>,
    /// The number of candidates. The columns are longer, so that whole vectors can be stored.
    len: usize,
    /// The first `chosen_len` of these are the slots to measure next.
    chosen: Vec<u32>,
    chosen_len: usize,
    /// The highest estimate that was chosen.
    chosen_max: f32,
}

/// The test for a row's estimate: the row may be a hit if `estimate - noise · scale <= score`.
#[derive(Clone, Copy)]
pub struct Bar {
    pub score: f32,
    noise: f32,
}

impl Bar {
    #[inline(always)]
    pub fn new(scorer: &RegionScorer<'_>, searcher: &Searcher<'_>) -> Self {
        let threshold = scorer.scale.threshold(searcher.shortlist.gap_max());
        let noise =
            searcher.margins().signs * scorer.scale.sign_noise(&scorer.probe.lookup, &threshold);
        Self { score: threshold.score, noise }
    }

    #[inline(always)]
    fn passed_by(self, simd: Simd, estimates: Floats, scales: Floats) -> u16 {
        simd.at_most(&simd.mul_add(scales, [-self.noise; LANES], estimates), self.score)
    }
}

impl Candidates {
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether some should be measured before more are added.
    pub fn are_many(&self, limit: usize) -> bool {
        self.len >= LEN_MAX.max(limit)
    }

    /// Adds the rows of a cell that pass the bar and the filter. With each block it prefetches one
    /// of `next_blocks`, since the scan of a large table mostly waits for RAM.
    #[inline(always)]
    pub fn scan(
        &mut self,
        simd: Simd,
        (scorer, searcher): (&RegionScorer<'_>, &mut Searcher<'_>),
        (number, centre): (u32, Centre),
        bar: Bar,
        mut next_blocks: &[LinePair],
    ) {
        let cell = &scorer.region.cells[number as usize];
        // Copies are equally near, so only the first few can be hits.
        let enough =
            if cell.holds_copies == 1 { self.len + searcher.search.limit } else { usize::MAX };
        let members = searcher.filter.members();
        if let Some(members) = members.filter(|_| cell.holds_copies == 0)
            && members.count_in(cell.slots()) <= BLOCK_COST * cell.blocks()
        {
            return self.add_unscanned(members, cell);
        }
        let part = scorer.part;
        let estimator = scorer.estimator();
        let (mut blocks, Range { start, end }) = scorer.sign_codes(number);
        let mut first = start;
        while let Some((block, later)) = blocks.split_at_checked(estimator.block_len()) {
            if let Some((next, rest)) = next_blocks.split_at_checked(estimator.block_len()) {
                prefetch_run(next);
                next_blocks = rest;
            }
            let (estimates, scales) = estimator.estimate(simd, block, centre.low());
            let lanes = bar.passed_by(simd, estimates, scales);
            let rows = (end - first).min(LANES as u32);
            if lanes != 0 {
                let (lanes, slots) = if let Some(gathered) = scorer.gathered {
                    (lanes & first_lanes(rows as usize), gathered.slots[first as usize / LANES])
                } else {
                    let allowed = searcher.filter.members().unwrap_or(&part.live);
                    let lanes = lanes & allowed.window(first, rows) as u16;
                    let slots = std::array::from_fn(|lane| first + lane as u32);
                    (searcher.filter.passing(part, first, lanes), slots)
                };
                self.make_room(LANES);
                self.pack(simd, lanes, estimates, scales, slots);
            }
            (blocks, first) = (later, first + rows);
            if self.len >= enough {
                break;
            }
        }
        searcher.cost.scanned += (first - start) as usize;
    }

    /// Adds the few `members` in a cell as candidates that no bar can rule out.
    #[inline(always)]
    fn add_unscanned(&mut self, members: &Bits, cell: &Cell) {
        self.make_room(cell.len as usize);
        for (first, window) in members.windows(cell.slots()) {
            for place in ones(window) {
                self.estimates[self.len] = f32::MIN;
                self.scales[self.len] = 0.0;
                self.slots[self.len] = first + place as u32;
                self.len += 1;
            }
        }
    }

    #[inline(always)]
    fn make_room(&mut self, count: usize) {
        if self.slots.len() < self.len + count {
            self.grow(2 * (self.len + count));
        }
    }

    #[cold]
    fn grow(&mut self, room: usize) {
        self.estimates.resize(room, 0.0);
        self.scales.resize(room, 0.0);
        self.slots.resize(room, 0);
        self.chosen.resize(room, 0);
    }

    /// Adds the candidates in some lanes. It needs room for 16.
    #[inline(always)]
    fn pack(
        &mut self,
        simd: Simd,
        lanes: u16,
        estimates: Floats,
        scales: Floats,
        slots: [u32; LANES],
    ) {
        let len = self.len;
        simd.pack(lanes, estimates, &mut self.estimates[len..]);
        simd.pack(lanes, scales, &mut self.scales[len..]);
        simd.pack(lanes, slots, &mut self.slots[len..]);
        self.len = len + lanes.count_ones() as usize;
    }

    /// Chooses the best `count` candidates, or somewhat more, to be measured next. None has an
    /// estimate above `score_max`. Returns the limit on their estimates, and their slots.
    pub fn choose(&mut self, count: usize, score_max: f32) -> (f32, &[u32]) {
        self.make_room(LANES);
        let (len, padded) = (self.len, self.len.next_multiple_of(LANES));
        self.estimates[len..len + LANES].fill(NONE);
        let estimates = self.estimates[..padded].as_chunks().0;
        let (worst, chosen) = vectorised(
            #[inline(always)]
            |simd| {
                let worst = about_nth_lowest(simd, estimates, count).min(score_max);
                let (chosen, mut len) = (&mut self.chosen[..], 0);
                for (estimates, &slots) in estimates.iter().zip(self.slots.as_chunks().0) {
                    let lanes = simd.at_most(estimates, worst);
                    simd.pack(lanes, slots, &mut chosen[len..]);
                    len += lanes.count_ones() as usize;
                }
                (worst, len)
            },
        );
        self.chosen_len = chosen;
        self.chosen_max = worst;
        (worst, self.chosen())
    }

    pub fn chosen(&self) -> &[u32] {
        &self.chosen[..self.chosen_len]
    }

    /// Drops those that were chosen last, and those that do not pass the bar.
    pub fn drop_chosen(&mut self, bar: Bar) {
        let chunks = self.len.div_ceil(LANES);
        let chosen_max = self.chosen_max;
        self.len = 0;
        vectorised(
            #[inline(always)]
            |simd| {
                for chunk in 0..chunks {
                    let estimates = self.estimates.as_chunks().0[chunk];
                    let scales = self.scales.as_chunks().0[chunk];
                    let lanes = bar.passed_by(simd, estimates, scales)
                        & !simd.at_most(&estimates, chosen_max);
                    self.pack(simd, lanes, estimates, scales, self.slots.as_chunks().0[chunk]);
                }
            },
        );
    }
}
