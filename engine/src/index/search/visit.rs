//! Searching one region: finding the cells that the [`rule`](super::rule) admits, and scanning them.
//!
//! The work goes in rounds, each of which scans more cells and then measures the likeliest rows.
//! That shrinks `k` before the next round, and lets the cache misses of a round overlap.

use super::Searcher;
use super::candidates::{AHEAD, Bar, Candidates};
use super::rule::{MeasuredCell, Rule};
use super::scene::Scene;
use super::walk::Walk;
use crate::index::calibration::Reach;
use crate::index::codes::signs;
use crate::index::kernel::{Buffer, Floats, LANES, vectorised};
use crate::index::links::Links;
use crate::index::lowest::{Found, NONE, minima, take_lowest};
use crate::index::part::Part;

/// The first round scans cells until it has so many rows for each hit that is wanted.
const FIRST_ROWS_PER_HIT: usize = 12;

/// The second round's reach is shorter by this, and at most the other.
const SECOND_ROUND_SHORTER: f32 = 0.4;
const SECOND_ROUND_MAX: f32 = 0.6;

/// A region of up to so many cells skips the second round if others have been searched before it.
const MINOR_CELLS_MAX: usize = 256;

/// A centre gets this share of a row's margin, as few hits lie in the cells at the very limit.
const CENTRE_MARGIN: f32 = 0.6;

#[derive(Default)]
pub struct Buffers {
    /// Of each centre that has not been measured.
    estimates: Buffer<Floats>,
    taken: Vec<u32>,
    /// The cells whose centres are measured, and whose rows are not scanned.
    waiting: Vec<MeasuredCell>,
    pub candidates: Candidates,
    walk: Walk,
}

pub struct Visit<'a> {
    pub scene: Scene<'a>,
    reach: Reach,
    /// The reach for nested regions, which have no links.
    plain_reach: Reach,
    links: Option<&'a Links>,
    /// The gap to the nearest centre: an estimate until the first are measured.
    pub nearest: f64,
    has_measured: bool,
    buffers: Buffers,
}

impl<'a> Visit<'a> {
    /// Estimates how near each cell is.
    pub fn open(
        searcher: &mut Searcher<'_>,
        part: (&'a Part, u32),
        region: u32,
        reach: Reach,
    ) -> Self {
        let scene = Scene::new(searcher, part, region as usize);
        let Scene { region, probe, scale, .. } = &scene;
        let mut buffers = searcher.buffers.pop().unwrap_or_default();
        let least = vectorised(
            #[inline(always)]
            |simd| {
                region.centres.estimate(simd, &probe.lookup, scale.weights, &mut buffers.estimates);
                simd.least(minima(simd, &buffers.estimates))
            },
        );
        searcher.cost.cells += region.cells.len();
        Self {
            nearest: scale.gap(least),
            scene,
            reach,
            plain_reach: reach,
            links: None,
            has_measured: false,
            buffers,
        }
    }

    /// Lets the visit follow links, with which a shorter `reach` is enough.
    pub fn follow(&mut self, links: &'a Links, reach: Reach) {
        (self.links, self.reach) = (Some(links), reach);
    }

    pub fn run(mut self, searcher: &mut Searcher<'_>) {
        self.buffers.candidates.start(self.links.map(|_| self.scene.part.table.len()));
        self.drop_cells_without_members(searcher);
        let limit = searcher.search.limit;
        let is_minor =
            searcher.shortlist.has_radius() && self.scene.region.cells.len() <= MINOR_CELLS_MAX;
        let taken_to = if searcher.shortlist.has_radius() {
            if self.reach.0 < searcher.nearest_reach.0 {
                self.take_nearest_cells(searcher, first_centres(searcher));
            }
            None
        } else {
            self.find_first_hits(searcher)
        };
        if !is_minor {
            if taken_to.is_none() {
                self.take_cells(searcher, self.rule(searcher, self.short_reach()));
            }
            self.scan_cells(searcher, self.short_reach());
            self.buffers.candidates.measure_likely(&self.scene, searcher, limit);
        }
        let rule = self.rule(searcher, self.full_reach(searcher));
        if taken_to.is_none_or(|anchor| anchor < rule.anchor) {
            self.take_cells(searcher, rule);
        }
        self.scan_cells(searcher, self.full_reach(searcher));
        self.buffers.candidates.measure_all(&self.scene, searcher);
        if let Some(links) = self.links {
            let Buffers { walk, candidates, .. } = &mut self.buffers;
            walk.run(links, &self.scene, searcher, candidates);
        }
        self.buffers.waiting.clear();
        searcher.buffers.push(self.buffers);
    }

    /// The rule as it stands now.
    #[inline(always)]
    fn rule(&self, searcher: &Searcher<'_>, reach: Reach) -> Rule {
        Rule::new(self.scene.scale.metric, searcher.shortlist.gap_max(), self.nearest, reach)
    }

    fn short_reach(&self) -> Reach {
        Reach((self.reach.0 - SECOND_ROUND_SHORTER).min(SECOND_ROUND_MAX))
    }

    /// Until the shortlist is full, every match is wanted, and only the sure test holds.
    fn full_reach(&self, searcher: &Searcher<'_>) -> Reach {
        if searcher.shortlist.is_full() { self.reach } else { Reach::SURE }
    }

    /// The first round: scans the nearest cells until the shortlist has a radius. While the rows
    /// for that are on their way from RAM, it takes the cells that their estimates call for, and
    /// returns the anchor that it went by.
    fn find_first_hits(&mut self, searcher: &mut Searcher<'_>) -> Option<f64> {
        let limit = searcher.search.limit;
        let (enough, mut count) =
            (FIRST_ROWS_PER_HIT.saturating_mul(limit), first_centres(searcher));
        while self.buffers.candidates.len() < enough && !searcher.shortlist.has_radius() {
            if self.buffers.waiting.is_empty() {
                if count == LANES && self.buffers.candidates.len() >= limit {
                    break;
                }
                self.take_nearest_cells(searcher, std::mem::replace(&mut count, LANES));
            }
            let waiting = &mut self.buffers.waiting;
            let Some(at) =
                (0..waiting.len()).min_by(|&a, &b| waiting[a].gap.total_cmp(&waiting[b].gap))
            else {
                break;
            };
            let next = waiting.swap_remove(at);
            self.enter(searcher, &[next]);
        }
        let worst = self.buffers.candidates.choose(&self.scene, limit, NONE.next_down());
        let mut taken_to = None;
        if worst < NONE.next_down() && !searcher.shortlist.has_radius() && !self.reach.is_sure() {
            let rule = Rule::new(
                self.scene.scale.metric,
                self.scene.scale.gap(worst),
                self.nearest,
                self.reach,
            );
            self.take_cells(searcher, rule);
            taken_to = Some(rule.anchor);
        }
        self.buffers.candidates.measure_chosen(&self.scene, searcher);
        taken_to
    }

    fn drop_cells_without_members(&mut self, searcher: &Searcher<'_>) {
        if !searcher.members.are_listed {
            return;
        }
        let estimates = self.buffers.estimates.as_flattened_mut();
        for (estimate, cell) in estimates.iter_mut().zip(&self.scene.region.cells) {
            if cell.nested == 0 && !searcher.members.slots.any_in(cell.slots()) {
                *estimate = NONE;
            }
        }
    }

    /// Measures the centres that look nearest.
    fn take_nearest_cells(&mut self, searcher: &mut Searcher<'_>, count: usize) {
        let Buffers { estimates, taken, .. } = &mut self.buffers;
        vectorised(
            #[inline(always)]
            |simd| take_lowest(simd, estimates, count, taken),
        );
        self.measure_centres(searcher, searcher.nearest_reach);
    }

    /// Measures the centres whose estimates may pass the likelier test.
    fn take_cells(&mut self, searcher: &mut Searcher<'_>, rule: Rule) {
        let (Scene { region, probe, scale, .. }, Buffers { estimates, taken, .. }) =
            (&self.scene, &mut self.buffers);
        let limit = scale.limit(rule.anchor);
        let margin = if rule.reach.is_sure() {
            searcher.margins().signs
        } else {
            CENTRE_MARGIN * searcher.margins.signs
        };
        // A centre is at most this many times its code's scale from the origin.
        let extent = (searcher.format.dimensions as f32).sqrt();
        let noise =
            margin * scale.sign_noise(&probe.lookup, &limit) + scale.float_error(2.0) * extent;
        let noise_slope = margin * signs::ERROR * 2.0 * limit.curvature;
        vectorised(
            #[inline(always)]
            |simd| {
                let (all, mut found) = (|value: f32| [value; LANES], Found::default());
                let runs =
                    estimates.chunks_mut(Found::BLOCKS).zip(region.shapes.chunks(Found::BLOCKS));
                for (first, (estimates, shapes)) in (0..).step_by(Found::PLACES).zip(runs) {
                    for ((found, &estimates), shape) in
                        found.0.iter_mut().zip(&*estimates).zip(shapes)
                    {
                        let slack = rule.slacks(simd, scale, shape);
                        let slopes = simd.mul_add(slack, all(limit.curvature), all(limit.slope));
                        let noises = simd.mul_add(slack, all(noise_slope), all(noise));
                        let room = simd.mul_add(slack, slopes, simd.mul(noises, shape.scales));
                        *found = simd.at_most(&simd.sub(estimates, room), limit.score);
                    }
                    found.take(first, estimates, taken);
                }
            },
        );
        self.measure_centres(searcher, Reach(f32::MIN));
    }

    /// The cells that were taken then wait, with a reach of at least `reach_min`.
    fn measure_centres(&mut self, searcher: &mut Searcher<'_>, reach_min: Reach) {
        let Scene { region, scale, probe, .. } = &self.scene;
        let Buffers { taken, waiting, .. } = &mut self.buffers;
        if taken.is_empty() {
            return;
        }
        // The estimate of the nearest stands only until a centre is measured.
        let mut nearest = if self.has_measured { self.nearest } else { f64::INFINITY };
        searcher.cost.measured += taken.len();
        vectorised(
            #[inline(always)]
            |simd| {
                taken.iter().take(AHEAD).for_each(|&cell| region.prefetch(cell as usize));
                for (index, &cell) in taken.iter().enumerate() {
                    if let Some(&later) = taken.get(index + AHEAD) {
                        region.prefetch(later as usize);
                    }
                    let mut measured = MeasuredCell::new(simd, region, probe, scale, cell);
                    measured.reach_min = measured.reach_min.max(reach_min.0);
                    nearest = if measured.gap < nearest { measured.gap } else { nearest };
                    waiting.push(measured);
                }
            },
        );
        taken.clear();
        (self.nearest, self.has_measured) = (nearest, true);
    }

    /// Scans the waiting cells that the rule admits with this reach.
    fn scan_cells(&mut self, searcher: &mut Searcher<'_>, reach: Reach) {
        let (mut waiting, rule) =
            (std::mem::take(&mut self.buffers.waiting), self.rule(searcher, reach));
        // The cells to scan go to the back.
        let mut kept = 0;
        for at in 0..waiting.len() {
            let is_kept = !rule.admits(&waiting[at]);
            waiting.swap(kept, at);
            kept += usize::from(is_kept);
        }
        self.enter(searcher, &waiting[kept..]);
        waiting.truncate(kept);
        self.buffers.waiting = waiting;
    }

    /// Scans `cells`, or visits their regions, unless a smaller radius rules them out meanwhile.
    fn enter(&mut self, searcher: &mut Searcher<'_>, mut cells: &[MeasuredCell]) {
        while !cells.is_empty() {
            let (rule, scene, candidates) = (
                self.rule(searcher, self.full_reach(searcher)),
                &self.scene,
                &mut self.buffers.candidates,
            );
            let limit = searcher.search.limit;
            // This goes on until something happens that may change the radius or the filter.
            let nested = vectorised(
                #[inline(always)]
                |simd| {
                    let bar = Bar::new(scene, searcher);
                    while let Some(next) = cells.split_off_first() {
                        let cell = &scene.region.cells[next.cell as usize];
                        if !rule.admits(next) {
                            continue;
                        } else if cell.nested != 0 {
                            return Some(cell.nested);
                        }
                        let later =
                            cells.first().map(|later| &scene.region.cells[later.cell as usize]);
                        let next_blocks =
                            later.map_or(&[][..], |later| scene.part.table.blocks_of(later));
                        candidates.scan(
                            simd,
                            (scene, searcher),
                            (cell, next.score),
                            bar,
                            next_blocks,
                        );
                        if candidates.are_many(limit) || searcher.members.refusals_left == 0 {
                            break;
                        }
                    }
                    None
                },
            );
            if let Some(nested) = nested {
                Visit::open(searcher, (scene.part, scene.part_number), nested, self.plain_reach)
                    .run(searcher);
            } else if candidates.are_many(limit) {
                candidates.measure_all(scene, searcher);
            }
            if searcher.members.refusals_left == 0 {
                searcher.list_members(self.scene.part);
                self.drop_cells_without_members(searcher);
            }
        }
    }
}

/// How many centres are measured at first, to find the nearest: 6 for a recall of 0.95, and 10 for
/// 0.99. These cells get a reach of their own, which protects a small part of a store that is unlike
/// the rest.
fn first_centres(searcher: &Searcher<'_>) -> usize {
    (2.2 * searcher.effort).clamp(2.0, 12.0) as usize
}
