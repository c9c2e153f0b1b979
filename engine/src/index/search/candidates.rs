//! The rows of one region that their sign codes have not ruled out, on their way to being measured.
//!
//! They stay in the blocks of 16 that they were scanned in. Choosing the best, and dropping those
//! that a smaller radius rules out, are then a few vector comparisons with no branch for each row.

use super::scene::Scene;
use super::searcher::Searcher;
use super::shortlist::{Entry, Place};
use crate::index::bits::{Bits, ones};
use crate::index::codes::signs::{self, block_len};
use crate::index::kernel::{Floats, LANES, LinePair, Simd, prefetch, prefetch_run, vectorised};
use crate::index::lowest::{NONE, about_nth_lowest, only, present};
use crate::index::range::Range;
use crate::index::table::Cell;

/// So many blocks are measured without waiting for the end of a round.
const BLOCKS_MAX: usize = 128;

/// So many codes are asked for ahead of the one that is being measured.
pub const AHEAD: usize = 6;

#[derive(Default)]
pub struct Candidates {
    /// For each block, the scores that the sign codes give, or [`NONE`] for no candidate.
    estimates: Vec<Floats>,
    blocks: Vec<Block>,
    /// How many candidates the blocks hold.
    len: usize,
    chosen: Vec<Chosen>,
    /// Whether the next two are kept, for a walk along links.
    is_tracking: bool,
    /// The slots that were scanned or measured.
    pub seen: Bits,
    /// The scores and slots of the rows that were measured.
    pub measured: Vec<(f32, u32)>,
}

#[derive(Clone, Copy)]
struct Block {
    scales: Floats,
    first_slot: u32,
    /// A bit for each candidate.
    lanes: u16,
    centre: Centre,
}

/// What the rows of a cell share.
#[derive(Clone, Copy)]
struct Centre {
    score: f32,
    float_error: f32,
}

#[derive(Clone, Copy)]
struct Chosen {
    slot: u32,
    centre: Centre,
}

/// What a row's estimate is held to: it may be a hit if `estimate - noise · scale <= score`.
#[derive(Clone, Copy)]
pub struct Bar {
    score: f32,
    noise: f32,
}

impl Bar {
    #[inline(always)]
    pub fn new(scene: &Scene<'_>, searcher: &Searcher<'_>) -> Self {
        let threshold = scene.scale.threshold(searcher.shortlist.gap_max());
        let noise =
            searcher.margins().signs * scene.scale.sign_noise(&scene.probe.lookup, &threshold);
        Self { score: threshold.score, noise }
    }

    #[inline(always)]
    fn passed_by(self, simd: Simd, estimates: Floats, scales: Floats, centre: Centre) -> u16 {
        let lows = simd.mul_add(scales, [-self.noise; LANES], estimates);
        simd.at_most(&lows, self.score + centre.float_error)
    }
}

impl Candidates {
    /// Starts on a region. With a number of slots, it keeps track of what it sees.
    pub fn start(&mut self, tracked_slots: Option<usize>) {
        self.is_tracking = tracked_slots.is_some();
        self.measured.clear();
        if let Some(slots) = tracked_slots {
            self.seen.reset(slots);
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether some should be measured before more are added.
    pub fn are_many(&self, limit: usize) -> bool {
        self.blocks.len() >= BLOCKS_MAX && self.len >= limit
    }

    /// Adds the rows of a cell that pass the bar and the filter. `next_blocks` are asked for
    /// meanwhile.
    #[inline(always)]
    pub fn scan(
        &mut self,
        simd: Simd,
        (scene, searcher): (&Scene<'_>, &mut Searcher<'_>),
        (cell, score): (&Cell, f32),
        bar: Bar,
        next_blocks: &[LinePair],
    ) {
        let (part, lookup, weights) = (scene.part, &scene.probe.lookup, scene.scale.weights);
        let centre = Centre { score, float_error: scene.scale.float_error(cell.extent) };
        // Copies are equally near, so only the first few can be hits.
        let enough =
            if cell.holds_copies == 1 { self.len + searcher.search.limit } else { usize::MAX };
        let (mut blocks, len) =
            (part.table.blocks_of(cell), block_len(part.table.format.dimensions));
        if self.is_tracking {
            self.seen.insert_all(cell.slots());
        }
        let (mut first_slot, end) = (cell.first_slot, cell.slots().end);
        while let Some((block, later)) = blocks.split_at_checked(len).filter(|_| self.len < enough)
        {
            if later.is_empty() {
                prefetch_run(next_blocks);
            }
            let rows = (end - first_slot).min(LANES as u32);
            let allowed =
                searcher.filter.members().unwrap_or(&part.live).window(first_slot, rows) as u16;
            if allowed != 0 {
                searcher.cost.scanned += rows as usize;
                let estimates = simd.add(weights.estimates(simd, lookup, block), [score; LANES]);
                let scales = signs::terms(block)[1];
                let lanes = bar.passed_by(simd, estimates, scales, centre) & allowed;
                let lanes = searcher.filter.passing(part, first_slot, lanes);
                if lanes != 0 {
                    // Only a forged file gives an estimate that could never be chosen.
                    let lanes = lanes & present(simd, &estimates);
                    self.estimates.push(only(lanes, estimates, NONE));
                    self.blocks.push(Block { scales, first_slot, lanes, centre });
                    self.len += lanes.count_ones() as usize;
                }
            }
            (blocks, first_slot) = (later, first_slot + rows);
        }
    }

    /// Chooses the best `count` or a few more to be measured next, as far as their estimates are
    /// at most `score_max`, and starts to load them. Returns the limit that it drew.
    pub fn choose(&mut self, scene: &Scene<'_>, count: usize, score_max: f32) -> f32 {
        let Self { estimates, blocks, len, chosen, .. } = self;
        vectorised(
            #[inline(always)]
            |simd| {
                let worst = about_nth_lowest(simd, estimates, count, score_max);
                for (estimates, block) in estimates.iter_mut().zip(blocks) {
                    let lanes = simd.at_most(estimates, worst) & block.lanes;
                    block.lanes &= !lanes;
                    for lane in ones(lanes.into()) {
                        chosen.push(Chosen {
                            slot: block.first_slot + lane as u32,
                            centre: block.centre,
                        });
                    }
                }
                *len -= chosen.len();
                chosen.iter().take(AHEAD).for_each(|row| scene.part.table.prefetch(row.slot));
                worst
            },
        )
    }

    /// Offers the shortlist some rows of the region, without a look at their sign codes.
    pub fn measure_rows(&mut self, scene: &Scene<'_>, searcher: &mut Searcher<'_>, slots: &[u32]) {
        let (table, Scene { region, probe, scale, .. }) = (&*scene.part.table, scene);
        slots.iter().for_each(|&slot| prefetch(&table.slots, slot as usize));
        slots.iter().take(AHEAD).for_each(|&slot| table.prefetch(slot));
        let cell_of = |slot: u32| table.slots[slot as usize].cell as usize;
        searcher.cost.measured += slots.len();
        vectorised(
            #[inline(always)]
            |simd| {
                for (index, &slot) in slots.iter().enumerate() {
                    if let Some(&later) = slots.get(index + AHEAD / 2) {
                        region.prefetch(cell_of(later));
                    }
                    let cell = cell_of(slot);
                    let score = region.centres.score(simd, &probe.multiplier, scale.weights, cell);
                    let centre =
                        Centre { score, float_error: scale.float_error(region.cells[cell].extent) };
                    self.chosen.push(Chosen { slot, centre });
                }
            },
        );
        self.measure_chosen(scene, searcher);
    }

    /// Offers the chosen rows to the shortlist, and drops the others that are then ruled out.
    pub fn measure_chosen(&mut self, scene: &Scene<'_>, searcher: &mut Searcher<'_>) {
        if self.chosen.is_empty() {
            return;
        }
        vectorised(
            #[inline(always)]
            |simd| {
                self.measure(simd, scene, searcher);
                self.retain(simd, Bar::new(scene, searcher));
            },
        );
        self.chosen.clear();
    }

    /// Measures the best of those that look like hits.
    pub fn measure_likely(&mut self, scene: &Scene<'_>, searcher: &mut Searcher<'_>) {
        if self.len > 0 {
            self.choose(scene, searcher.search.limit, Bar::new(scene, searcher).score);
            self.measure_chosen(scene, searcher);
        }
    }

    /// Takes the best first, in growing batches, as they shrink the radius most.
    pub fn measure_all(&mut self, scene: &Scene<'_>, searcher: &mut Searcher<'_>) {
        let mut batch = searcher.search.limit;
        while self.len > 0 {
            self.choose(scene, batch, NONE.next_down());
            self.measure_chosen(scene, searcher);
            batch = batch.saturating_mul(2);
        }
        self.estimates.clear();
        self.blocks.clear();
    }

    #[inline(always)]
    fn measure(&mut self, simd: Simd, scene: &Scene<'_>, searcher: &mut Searcher<'_>) {
        let (table, scale) = (&*scene.part.table, &scene.scale);
        let mut threshold = scale.threshold(searcher.shortlist.gap_max());
        searcher.cost.measured += self.chosen.len();
        for (index, &Chosen { slot, centre }) in self.chosen.iter().enumerate() {
            if let Some(later) = self.chosen.get(index + AHEAD) {
                table.prefetch(later.slot);
            }
            let terms = table.slots[slot as usize];
            let score =
                centre.score + table.score(simd, &scene.probe.multiplier, scale.weights, slot);
            if self.is_tracking {
                self.measured.push((score, slot));
            }
            let code_error = searcher.effort.margins.fine * terms.step;
            let error = threshold.sensitivity * code_error + centre.float_error;
            if score - error <= threshold.score && !searcher.equal.contains(&slot) {
                let mut range = scale.range(score, code_error, centre.float_error);
                if range.low == 0.0
                    && searcher.fingerprint == Some(table.fingerprints.of_slot[slot as usize])
                {
                    range = Range::exact(0.0);
                }
                let place = Place { part: scene.part_number, slot };
                searcher.shortlist.offer(Entry::new(table.ids.id(terms.row), range, place));
                if index % AHEAD == 0 && index > searcher.search.limit {
                    threshold = scale.threshold(searcher.shortlist.gap_max());
                }
            }
        }
    }

    #[inline(always)]
    fn retain(&mut self, simd: Simd, bar: Bar) {
        let mut kept = 0;
        self.len = 0;
        for at in 0..self.blocks.len() {
            let (estimates, block) = (self.estimates[at], self.blocks[at]);
            let lanes = bar.passed_by(simd, estimates, block.scales, block.centre) & block.lanes;
            (self.estimates[kept], self.blocks[kept]) =
                (only(lanes, estimates, NONE), Block { lanes, ..block });
            self.len += lanes.count_ones() as usize;
            kept += usize::from(lanes != 0);
        }
        self.estimates.truncate(kept);
        self.blocks.truncate(kept);
    }
}
