//! The cells of one region that a search has not scanned yet.
//!
//! At first a cell has only an estimate, from its centre's sign code. If that may pass the
//! [`Rule`], the centre is measured, and the cell *waits* until a round of the search takes it.

use super::candidates::AHEAD;
use super::rule::{MeasuredCell, Rule};
use super::scene::Scene;
use crate::index::bits::Bits;
use crate::index::calibration::Reach;
use crate::index::codes::signs;
use crate::index::kernel::{Buffer, Floats, LANES, vectorised};
use crate::index::lowest::{Found, NONE, minima, present, take_lowest};

#[derive(Default)]
pub struct Cells {
    /// Of each centre that has not been measured.
    estimates: Buffer<Floats>,
    /// The cells that are about to be measured.
    chosen: Vec<u32>,
    waiting: Vec<MeasuredCell>,
    /// The gap to the nearest centre: an estimate until the first is measured.
    pub nearest: f64,
    /// How many centres have been measured.
    pub measured: usize,
}

impl Cells {
    /// Starts on a region, and estimates how near each of its cells is.
    pub fn start(&mut self, Scene { region, probe, scale, .. }: &Scene<'_>) {
        let least = vectorised(
            #[inline(always)]
            |simd| {
                region.centres.estimate(simd, &probe.lookup, scale.weights, &mut self.estimates);
                simd.least(minima(simd, &self.estimates))
            },
        );
        self.waiting.clear();
        (self.nearest, self.measured) = (scale.gap(least), 0);
    }

    /// Rules out the cells that hold none of `members`.
    pub fn keep_those_with(&mut self, scene: &Scene<'_>, members: &Bits) {
        for (estimate, cell) in
            self.estimates.as_flattened_mut().iter_mut().zip(&scene.region.cells)
        {
            if cell.nested == 0 && !members.any_in(cell.slots()) {
                *estimate = NONE;
            }
        }
    }

    /// Measures about `count` centres that look nearest. Their cells get a reach of at least `reach`.
    pub fn measure_nearest(&mut self, scene: &Scene<'_>, count: usize, reach: Reach) {
        vectorised(
            #[inline(always)]
            |simd| take_lowest(simd, &mut self.estimates, count, &mut self.chosen),
        );
        self.measure_chosen(scene, reach.0);
    }

    /// Measures the centres whose estimates may pass the rule, with a `margin` of so many standard
    /// deviations.
    pub fn measure_within(&mut self, scene: &Scene<'_>, rule: Rule, margin: f32) {
        let Scene { part, region, probe, scale, .. } = scene;
        let threshold = scale.threshold(rule.anchor);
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
                let (all, mut found) = (|value: f32| [value; LANES], Found::default());
                for (first, (estimates, shapes)) in (0..).step_by(Found::PLACES).zip(runs) {
                    for ((found, &estimates), shapes) in
                        found.0.iter_mut().zip(&*estimates).zip(shapes)
                    {
                        let slacks = rule.slacks(simd, scale, shapes);
                        let slopes =
                            simd.mul_add(slacks, all(threshold.curvature), all(threshold.slope));
                        let noises = simd.mul_add(slacks, all(noise_slope), all(noise));
                        let room = simd.mul_add(slacks, slopes, simd.mul(noises, shapes.scales));
                        *found = simd.at_most(&simd.sub(estimates, room), threshold.score)
                            & present(simd, &estimates);
                    }
                    found.take(first, estimates, &mut self.chosen);
                }
            },
        );
        self.measure_chosen(scene, f32::MIN);
    }

    fn measure_chosen(&mut self, Scene { region, scale, probe, .. }: &Scene<'_>, reach_min: f32) {
        let Self { chosen, waiting, .. } = self;
        if chosen.is_empty() {
            return;
        }
        let mut nearest = if self.measured > 0 { self.nearest } else { f64::INFINITY };
        vectorised(
            #[inline(always)]
            |simd| {
                chosen.iter().take(AHEAD).for_each(|&cell| region.prefetch(cell as usize));
                for (index, &cell) in chosen.iter().enumerate() {
                    if let Some(&later) = chosen.get(index + AHEAD) {
                        region.prefetch(later as usize);
                    }
                    let mut measured = MeasuredCell::new(simd, region, probe, scale, cell);
                    measured.reach_min = measured.reach_min.max(reach_min);
                    nearest = if measured.gap < nearest { measured.gap } else { nearest };
                    waiting.push(measured);
                }
            },
        );
        (self.nearest, self.measured) = (nearest, self.measured + chosen.len());
        chosen.clear();
    }

    /// Takes the nearest of the waiting cells.
    pub fn take_nearest(&mut self) -> Option<MeasuredCell> {
        let gap = |at: &usize| self.waiting[*at].gap;
        let nearest = (0..self.waiting.len()).min_by(|a, b| gap(a).total_cmp(&gap(b)))?;
        Some(self.waiting.swap_remove(nearest))
    }

    /// Moves the waiting cells that the rule admits to `taken`.
    pub fn take_admitted(&mut self, rule: Rule, taken: &mut Vec<MeasuredCell>) {
        // They go to the back, without a branch.
        let mut kept = 0;
        for at in 0..self.waiting.len() {
            let is_kept = !rule.admits(&self.waiting[at]);
            self.waiting.swap(kept, at);
            kept += usize::from(is_kept);
        }
        taken.extend(self.waiting.drain(kept..));
    }
}
