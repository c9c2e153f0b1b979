//! The cells of one region that a search has not scanned yet.
//!
//! At first a cell has only an estimate, from its centre's sign code. If that may pass the
//! [`PruningRule`], the centre is measured, and the cell *waits* until a round of the search takes
//! it.

use std::collections::VecDeque;

use super::candidates::AHEAD;
use super::rule::PruningRule;
use super::scorer::{Centre, RegionScorer};
use crate::bits::ones;
use crate::index::calibration::Reach;
use crate::index::codes::signs;
use crate::index::kernel::{Buffer, Floats, LANES, Simd, vectorised};
use crate::index::lowest::{Found, NONE, take_lowest};
use crate::index::table::{Cell, Shapes};

/// The share of a row's margin that a centre gets under a likely rule.
const MARGIN_SHARE: f32 = 0.6;

#[derive(Default)]
pub struct Cells {
    /// The estimated score of each centre that has not been measured.
    estimates: Buffer<Floats>,
    /// The cells that are about to be measured.
    chosen: Vec<u32>,
    /// The cells that were measured, in that order. A *place* is a position in this order.
    waiting: Vec<Waiting>,
    /// How many cells were measured.
    pub measured: usize,
    /// The measured centres, by cell. The items of other cells hold stale values.
    pub centres: Vec<Centre>,
    /// The gap to the nearest centre: an estimate until the first is measured.
    pub nearest: f64,
}

/// Sixteen measured cells.
#[derive(Clone, Copy)]
struct Waiting {
    shapes: Shapes,
    /// The least that each centre's score can be, or [`NONE`] once the cell is taken.
    lows: Floats,
    cells: [u32; LANES],
}

impl Waiting {
    const EMPTY: Self = Self { shapes: Shapes::ZERO, lows: [NONE; LANES], cells: [0; LANES] };
}

impl Cells {
    /// Starts on a region, without looking at its cells.
    pub fn reset(&mut self, scorer: &RegionScorer<'_>) {
        self.waiting.clear();
        self.measured = 0;
        if self.centres.len() < scorer.region.cells.len() {
            self.centres.resize(scorer.region.cells.len(), Centre::default());
        }
    }

    /// Estimates how near each cell is.
    pub fn estimate(&mut self, RegionScorer { region, probe, scale, .. }: &RegionScorer<'_>) {
        let least = region.centres.estimate(
            Simd::best(),
            &probe.lookup,
            scale.weights,
            &mut self.estimates,
        );
        self.nearest = scale.gap(least);
    }

    /// Rules out the cells that `has_members` refuses, which is given each cell and its number.
    pub fn keep_if(
        &mut self,
        scorer: &RegionScorer<'_>,
        has_members: impl Fn(usize, &Cell) -> bool,
    ) {
        let estimates = self.estimates.as_flattened_mut().iter_mut();
        for (number, (estimate, cell)) in estimates.zip(&scorer.region.cells).enumerate() {
            let is_empty = cell.nested == 0 && !has_members(number, cell);
            *estimate = if is_empty { NONE } else { *estimate };
        }
    }

    /// Measures about `count` centres that look nearest. Their cells get a reach of at least
    /// `reach`.
    pub fn measure_nearest(&mut self, scorer: &RegionScorer<'_>, count: usize, reach: Reach) {
        take_lowest(Simd::best(), &mut self.estimates, count, &mut self.chosen);
        self.measure_chosen(scorer, reach.0);
    }

    /// Measures the centres whose estimates may pass the rule, with a `margin` in standard
    /// deviations. Few hits lie in the cells at the very limit, so a likely rule takes only a share
    /// of that margin.
    pub fn measure_within(&mut self, scorer: &RegionScorer<'_>, rule: PruningRule, margin: f32) {
        let RegionScorer { part, region, probe, scale, .. } = scorer;
        let threshold = rule.likely;
        let margin = if rule.reach.is_sure() { margin } else { MARGIN_SHARE * margin };
        // A centre is at most this many times its code's scale from the origin.
        let extent = (part.table.format.dimensions as f32).sqrt();
        let noise =
            margin * scale.sign_noise(&probe.lookup, &threshold) + scale.float_error(2.0) * extent;
        let noise_slope = margin * signs::ERROR * 2.0 * threshold.curvature;
        let runs =
            self.estimates.chunks_mut(Found::BLOCKS).zip(region.shapes.chunks(Found::BLOCKS));
        vectorised(
            #[inline(always)]
            |simd| {
                let (rule, mut found) = (rule, Found::default());
                for (first, (estimates, shapes)) in (0..).step_by(Found::PLACES).zip(runs) {
                    for ((found, &estimates), (shapes, scales)) in
                        found.0.iter_mut().zip(&*estimates).zip(shapes)
                    {
                        let slacks = rule.slacks(simd, shapes);
                        let noises = simd.mul_add(slacks, [-noise_slope; LANES], [-noise; LANES]);
                        let lows = simd.mul_add(noises, *scales, estimates);
                        *found = threshold.passed_by(simd, lows, slacks);
                    }
                    found.take(first, estimates, &mut self.chosen);
                }
            },
        );
        self.measure_chosen(scorer, f32::MIN);
    }

    fn measure_chosen(&mut self, scorer: &RegionScorer<'_>, reach_min: f32) {
        if self.chosen.is_empty() {
            return;
        }
        let (first, mut least) = (self.measured, NONE);
        self.measured += self.chosen.len();
        self.waiting.resize(self.measured.div_ceil(LANES), Waiting::EMPTY);
        vectorised(
            #[inline(always)]
            |simd| {
                let chosen = &self.chosen[..];
                let waiting = &mut self.waiting[..];
                let meter = scorer.centre_meter();
                let cells = &scorer.region.cells[..];
                let centres = &mut self.centres[..];
                chosen.iter().take(AHEAD).for_each(|&cell| meter.prefetch(cell));
                for (index, &cell) in chosen.iter().enumerate() {
                    if let Some(&later) = chosen.get(index + AHEAD) {
                        meter.prefetch(later);
                    }
                    let centre = meter.measure(simd, cell);
                    centres[cell as usize] = centre;
                    least = if centre.low() < least { centre.low() } else { least };
                    let block = &mut waiting[(first + index) / LANES];
                    let lane = (first + index) % LANES;
                    block.lows[lane] = centre.low();
                    block.cells[lane] = cell;
                    block.shapes.set(lane, &cells[cell as usize], reach_min);
                }
            },
        );
        let nearest = scorer.scale.gap(least);
        self.nearest = if first > 0 { self.nearest.min(nearest) } else { nearest };
        self.chosen.clear();
    }

    /// The place of the nearest waiting cell.
    pub fn nearest_place(&self) -> Option<u32> {
        vectorised(
            #[inline(always)]
            |simd| {
                let (mut nearest, mut least) = (None, NONE);
                for (first, block) in (0..).step_by(LANES).zip(&self.waiting) {
                    let low = simd.least(block.lows);
                    let lanes = simd.at_most(&block.lows, low);
                    if low < least && lanes != 0 {
                        nearest = Some(first + lanes.trailing_zeros());
                        least = low;
                    }
                }
                nearest
            },
        )
    }

    /// Sets `places` to those of the waiting cells that the rule admits.
    pub fn admitted_places(&self, rule: PruningRule, places: &mut VecDeque<u32>) {
        places.clear();
        vectorised(
            #[inline(always)]
            |simd| {
                for (first, block) in (0..).step_by(LANES).zip(&self.waiting) {
                    for lane in ones(rule.admits(simd, block.lows, &block.shapes).into()) {
                        places.push_back(first + lane as u32);
                    }
                }
            },
        );
    }

    /// The number of the cell at a place.
    #[inline(always)]
    pub fn at(&self, place: u32) -> u32 {
        self.waiting[place as usize / LANES].cells[place as usize % LANES]
    }

    /// Takes the cell at a place off the waiting list, and returns its number.
    #[inline(always)]
    pub fn take(&mut self, place: u32) -> u32 {
        self.waiting[place as usize / LANES].lows[place as usize % LANES] = NONE;
        self.at(place)
    }
}
