//! Searching one region.
//!
//! The work goes in three rounds, each of which scans more cells and then measures the likeliest
//! rows. That shrinks the radius before the next round, and lets a round's cache misses overlap.
//!
//! 1. The nearest cells, until they give the shortlist a radius.
//! 2. The cells that the [`Rule`] admits with a short reach.
//! 3. Those that it admits with the full reach. Then a [`Walk`] follows links, if there are any.

use super::candidates::{Bar, Candidates};
use super::cells::Cells;
use super::rule::{MeasuredCell, Rule};
use super::scene::Scene;
use super::searcher::Searcher;
use super::walk::Walk;
use crate::index::calibration::Reach;
use crate::index::kernel::{LANES, vectorised};
use crate::index::links::Links;
use crate::index::lowest::NONE;

/// The first round scans cells until it has so many rows for each hit that is wanted.
const FIRST_ROWS_PER_HIT: usize = 12;

/// The second round's reach is shorter by the first of these, and at most the second.
const SECOND_ROUND_SHORTER: f32 = 0.4;
const SECOND_ROUND_MAX: f32 = 0.6;

/// A region of up to so many cells skips the second round if others have been searched before it.
const MINOR_CELLS_MAX: usize = 256;

/// A centre gets this share of a row's margin, as few hits lie in the cells at the very limit.
const CENTRE_MARGIN: f32 = 0.6;

#[derive(Default)]
pub struct Buffers {
    cells: Cells,
    /// The cells to scan next, the next one last.
    queue: Vec<MeasuredCell>,
    pub candidates: Candidates,
    walk: Walk,
}

pub struct Visit<'a> {
    pub scene: Scene<'a>,
    reach: Reach,
    /// The links to follow, and the shorter reach that is then enough.
    links: Option<(&'a Links, Reach)>,
    buffers: Buffers,
}

impl<'a> Visit<'a> {
    pub fn open(
        searcher: &mut Searcher<'_>,
        scene: Scene<'a>,
        reach: Reach,
        links: Option<(&'a Links, Reach)>,
    ) -> Self {
        let mut buffers = searcher.buffers.pop().unwrap_or_default();
        buffers.cells.start(&scene);
        buffers.candidates.start(links.map(|_| scene.part.table.len()));
        Self { scene, reach, links, buffers }
    }

    /// About how far the nearest centre is.
    pub fn nearest(&self) -> f64 {
        self.buffers.cells.nearest
    }

    pub fn run(mut self, searcher: &mut Searcher<'_>) {
        self.apply_members(searcher);
        let had_radius = searcher.shortlist.has_radius();
        if had_radius && self.reach().0 < searcher.effort.nearest_reach.0 {
            self.measure_nearest_cells(searcher, searcher.effort.nearest_cells);
        }
        let measured_to = if had_radius { None } else { self.find_first_hits(searcher) };

        if !had_radius || self.scene.region.cells.len() > MINOR_CELLS_MAX {
            let short = Reach((self.reach().0 - SECOND_ROUND_SHORTER).min(SECOND_ROUND_MAX));
            if measured_to.is_none() {
                self.measure_cells(searcher, self.rule(searcher, short));
            }
            self.scan_admitted(searcher, self.rule(searcher, short));
            self.buffers.candidates.measure_likely(&self.scene, searcher);
        }

        let rule = self.full_rule(searcher);
        if measured_to.is_none_or(|anchor| anchor < rule.anchor) {
            self.measure_cells(searcher, rule);
        }
        self.scan_admitted(searcher, self.full_rule(searcher));
        let Buffers { cells, candidates, walk, .. } = &mut self.buffers;
        candidates.measure_all(&self.scene, searcher);
        if let Some((links, _)) = self.links {
            walk.run(links, &self.scene, searcher, candidates);
        }
        searcher.cost.cells += self.scene.region.cells.len();
        searcher.cost.measured += cells.measured;
        searcher.buffers.push(self.buffers);
    }

    fn reach(&self) -> Reach {
        self.links.map_or(self.reach, |(_, reach)| reach)
    }

    /// The rule as it stands now.
    fn rule(&self, searcher: &Searcher<'_>, reach: Reach) -> Rule {
        Rule::new(self.scene.scale.metric, searcher.shortlist.gap_max(), self.nearest(), reach)
    }

    /// Until the shortlist is full, every match is wanted, and only the sure test holds.
    fn full_rule(&self, searcher: &Searcher<'_>) -> Rule {
        self.rule(searcher, if searcher.shortlist.is_full() { self.reach() } else { Reach::SURE })
    }

    /// The first round. While the best rows are on their way from RAM, it measures the centres
    /// that their estimates call for, and returns the anchor of the rule that it went by.
    fn find_first_hits(&mut self, searcher: &mut Searcher<'_>) -> Option<f64> {
        let limit = searcher.search.limit;
        self.measure_nearest_cells(searcher, searcher.effort.nearest_cells);
        while self.buffers.candidates.len() < FIRST_ROWS_PER_HIT.saturating_mul(limit)
            && !searcher.shortlist.has_radius()
        {
            let mut next = self.buffers.cells.take_nearest();
            if next.is_none() && self.buffers.candidates.len() < limit {
                self.measure_nearest_cells(searcher, LANES);
                next = self.buffers.cells.take_nearest();
            }
            let Some(next) = next else { break };
            self.buffers.queue.push(next);
            self.scan_queue(searcher);
        }

        let worst = self.buffers.candidates.choose(&self.scene, limit, NONE.next_down());
        let mut measured_to = None;
        if worst < NONE.next_down() && !searcher.shortlist.has_radius() && !self.reach.is_sure() {
            let scale = &self.scene.scale;
            let rule = Rule::new(scale.metric, scale.gap(worst), self.nearest(), self.reach());
            self.measure_cells(searcher, rule);
            measured_to = Some(rule.anchor);
        }
        self.buffers.candidates.measure_chosen(&self.scene, searcher);
        measured_to
    }

    fn apply_members(&mut self, searcher: &Searcher<'_>) {
        if let Some(members) = searcher.filter.members() {
            self.buffers.cells.keep_those_with(&self.scene, members);
        }
    }

    fn measure_nearest_cells(&mut self, searcher: &Searcher<'_>, count: usize) {
        self.buffers.cells.measure_nearest(&self.scene, count, searcher.effort.nearest_reach);
    }

    fn measure_cells(&mut self, searcher: &Searcher<'_>, rule: Rule) {
        let likely = CENTRE_MARGIN * searcher.effort.margins.signs;
        let margin = if rule.reach.is_sure() { searcher.margins().signs } else { likely };
        self.buffers.cells.measure_within(&self.scene, rule, margin);
    }

    fn scan_admitted(&mut self, searcher: &mut Searcher<'_>, rule: Rule) {
        self.buffers.cells.take_admitted(rule, &mut self.buffers.queue);
        self.scan_queue(searcher);
    }

    /// Scans the queued cells, and visits the regions of those that are nested.
    fn scan_queue(&mut self, searcher: &mut Searcher<'_>) {
        while !self.buffers.queue.is_empty() {
            if let Some(nested) = self.scan_some(searcher) {
                let scene = Scene::new(searcher, (self.scene.part, self.scene.part_number), nested);
                Visit::open(searcher, scene, self.reach, None).run(searcher);
            } else if self.buffers.candidates.are_many(searcher.search.limit) {
                self.buffers.candidates.measure_all(&self.scene, searcher);
            }
            if searcher.filter.wants_listing() {
                searcher.filter.list(self.scene.part);
                self.apply_members(searcher);
            }
        }
    }

    /// Scans queued cells until something is due that may change the radius or the filter. If that
    /// is a nested region, it returns its number.
    fn scan_some(&mut self, searcher: &mut Searcher<'_>) -> Option<usize> {
        // The radius may have shrunk since the cells were queued.
        let (rule, scene) = (self.full_rule(searcher), &self.scene);
        let Buffers { queue, candidates, .. } = &mut self.buffers;
        vectorised(
            #[inline(always)]
            |simd| {
                let bar = Bar::new(scene, searcher);
                while let Some(next) = queue.pop() {
                    let cell = &scene.region.cells[next.cell as usize];
                    if !rule.admits(&next) {
                        continue;
                    } else if cell.nested != 0 {
                        return Some(cell.nested as usize);
                    }
                    let later = queue.last().map(|later| &scene.region.cells[later.cell as usize]);
                    let ahead = later.map_or(&[][..], |later| scene.part.table.blocks_of(later));
                    candidates.scan(simd, (scene, searcher), (cell, next.score), bar, ahead);
                    if candidates.are_many(searcher.search.limit) || searcher.filter.wants_listing()
                    {
                        break;
                    }
                }
                None
            },
        )
    }
}
