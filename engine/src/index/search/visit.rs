//! Searching one region.
//!
//! The work goes in three rounds, each of which scans more cells and then measures the likeliest
//! rows. That shrinks the radius before the next round, and lets a round's cache misses overlap.
//!
//! 1. The nearest cells, until they give the shortlist a radius.
//! 2. The cells that the [`PruningRule`] admits with a short reach.
//! 3. Those that it admits with the full reach. Then a [`Walk`] follows links, if there are any.

use std::collections::VecDeque;

use super::candidates::{Bar, Candidates};
use super::cells::Cells;
use super::measure::{CentreFinder, measure_rows, prefetch_rows};
use super::rule::PruningRule;
use super::scorer::RegionScorer;
use super::searcher::Searcher;
use super::walk::Walk;
use crate::index::calibration::Reach;
use crate::index::kernel::{LANES, vectorised};
use crate::index::links::NeighbourLinks;
use crate::index::part::Part;

/// The first round scans cells until it has this many rows for each hit that is wanted.
const FIRST_ROWS_PER_HIT: usize = 20;

/// The second round's reach is this much shorter than the full one, and at most
/// [`SECOND_ROUND_MAX`].
const SECOND_ROUND_SHORTER: f32 = 0.4;
const SECOND_ROUND_MAX: f32 = 0.6;

/// A region of up to this many cells skips the second round if others have been searched before it.
const MINOR_CELLS_MAX: usize = 256;

#[derive(Default)]
pub struct Buffers {
    pub cells: Cells,
    /// The places of the waiting cells to scan next.
    queue: VecDeque<u32>,
    candidates: Candidates,
    pub finder: CentreFinder,
    walk: Walk,
}

/// Buffers that later visits can reuse. They are boxed, since a box is quicker to hand around.
pub type SpareBuffers = Vec<Box<Buffers>>;

pub struct Visit<'a> {
    pub scorer: RegionScorer<'a>,
    reach: Reach,
    /// The links to follow, and the shorter reach that is then enough.
    links: Option<(&'a NeighbourLinks, Reach)>,
    buffers: Box<Buffers>,
}

/// Why a scan of the queue stopped.
enum Stop {
    Done,
    /// At a cell whose rows are in this nested region.
    Nested(usize),
    /// The candidates should be measured, or the filter's members listed, before the scan goes on.
    NeedsUpdate,
}

impl<'a> Visit<'a> {
    pub fn open(
        searcher: &mut Searcher<'_>,
        part: &'a Part,
        region: usize,
        reach: Reach,
        links: Option<(&'a NeighbourLinks, Reach)>,
    ) -> Self {
        let scorer = searcher.scorer(part, region);
        let mut buffers = searcher.buffers.pop().unwrap_or_default();
        buffers.cells.reset(&scorer);
        buffers.cells.estimate(&scorer);
        if links.is_some() {
            buffers.finder.reset(&scorer);
            buffers.walk.reset(&scorer);
        }
        Self { scorer, reach, links, buffers }
    }

    /// About how far the nearest centre is.
    pub fn nearest(&self) -> f64 {
        self.buffers.cells.nearest
    }

    pub fn run(mut self, searcher: &mut Searcher<'_>) {
        self.apply_members(searcher);
        let had_radius = searcher.shortlist.has_radius();
        if had_radius && self.reach().0 < searcher.params.nearest_reach.0 {
            self.measure_nearest_cells(searcher, searcher.params.nearest_cells);
        }
        let measured_to = if had_radius { None } else { self.find_first_hits(searcher) };

        if !had_radius || self.scorer.region.cells.len() > MINOR_CELLS_MAX {
            let short = Reach((self.reach().0 - SECOND_ROUND_SHORTER).min(SECOND_ROUND_MAX));
            if measured_to.is_none() {
                self.measure_cells(searcher, self.rule(searcher, Some(short)));
            }
            self.scan_admitted(searcher, Some(short));
            let hit_score = Bar::new(&self.scorer, searcher).score;
            self.measure_best(searcher, searcher.search.limit, hit_score);
        }

        let rule = self.rule(searcher, None);
        if measured_to.is_none_or(|anchor| anchor < rule.anchor) {
            self.measure_cells(searcher, rule);
        }
        self.scan_admitted(searcher, None);
        self.measure_all(searcher);
        let Buffers { cells, finder, walk, .. } = &mut *self.buffers;
        if let Some((links, _)) = self.links {
            walk.run(links, &self.scorer, searcher, cells, finder);
        }
        searcher.cost.cells += self.scorer.region.cells.len();
        searcher.cost.measured += cells.measured;
        searcher.buffers.push(self.buffers);
    }

    fn reach(&self) -> Reach {
        self.links.map_or(self.reach, |(_, reach)| reach)
    }

    /// The rule as it stands now, with a `short` reach or else the full one. Until the shortlist is
    /// full, every match is wanted, and the full reach is that of the sure test.
    fn rule(&self, searcher: &Searcher<'_>, short: Option<Reach>) -> PruningRule {
        let full = if searcher.shortlist.is_full() { self.reach() } else { Reach::SURE };
        PruningRule::new(
            &self.scorer.scale,
            searcher.shortlist.gap_max(),
            self.nearest(),
            short.unwrap_or(full),
        )
    }

    /// The first round. While the codes of its best rows are being prefetched, it already measures
    /// the centres that their estimates call for. It returns the anchor of the rule that it used
    /// for that.
    fn find_first_hits(&mut self, searcher: &mut Searcher<'_>) -> Option<f64> {
        let limit = searcher.search.limit;
        self.measure_nearest_cells(searcher, searcher.params.nearest_cells);
        while self.buffers.candidates.len() < FIRST_ROWS_PER_HIT.saturating_mul(limit)
            && !searcher.shortlist.has_radius()
        {
            let mut next = self.buffers.cells.nearest_place();
            if next.is_none() && self.buffers.candidates.len() < limit {
                self.measure_nearest_cells(searcher, LANES);
                next = self.buffers.cells.nearest_place();
            }
            let Some(next) = next else { break };
            self.buffers.queue.push_back(next);
            self.scan_queue(searcher);
        }

        let (worst, chosen) = self.buffers.candidates.choose(limit, f32::MAX);
        prefetch_rows(&self.scorer, chosen);
        let mut measured_to = None;
        if worst < f32::MAX && !searcher.shortlist.has_radius() && !self.reach.is_sure() {
            let scale = &self.scorer.scale;
            let rule = PruningRule::new(scale, scale.gap(worst), self.nearest(), self.reach());
            self.measure_cells(searcher, rule);
            measured_to = Some(rule.anchor);
        }
        self.measure_chosen(searcher);
        measured_to
    }

    fn apply_members(&mut self, searcher: &Searcher<'_>) {
        let cells = &mut self.buffers.cells;
        if let Some(gathered) = self.scorer.gathered {
            cells.keep_if(&self.scorer, |number, _| !gathered.cells[number].is_empty());
        } else if let Some(members) = searcher.filter.members() {
            cells.keep_if(&self.scorer, |_, cell| members.any_in(cell.slots()));
        }
    }

    fn measure_nearest_cells(&mut self, searcher: &Searcher<'_>, count: usize) {
        self.buffers.cells.measure_nearest(&self.scorer, count, searcher.params.nearest_reach);
    }

    fn measure_cells(&mut self, searcher: &Searcher<'_>, rule: PruningRule) {
        let margins =
            if rule.reach.is_sure() { searcher.margins() } else { searcher.params.margins };
        self.buffers.cells.measure_within(&self.scorer, rule, margins.signs);
    }

    /// Measures the best candidates, as far as their estimates are at most `score_max`.
    fn measure_best(&mut self, searcher: &mut Searcher<'_>, count: usize, score_max: f32) {
        if self.buffers.candidates.len() > 0 {
            prefetch_rows(&self.scorer, self.buffers.candidates.choose(count, score_max).1);
            self.measure_chosen(searcher);
        }
    }

    /// Takes the best first, in growing batches, as they shrink the radius most.
    fn measure_all(&mut self, searcher: &mut Searcher<'_>) {
        let mut batch = searcher.search.limit;
        while self.buffers.candidates.len() > 0 {
            self.measure_best(searcher, batch, f32::MAX);
            batch = batch.saturating_mul(2);
        }
    }

    /// Offers the chosen rows to the shortlist, and drops the others that are then ruled out.
    fn measure_chosen(&mut self, searcher: &mut Searcher<'_>) {
        let Buffers { cells, candidates, walk, .. } = &mut *self.buffers;
        if !candidates.chosen().is_empty() {
            let log = self.links.map(|_| &mut walk.measured);
            measure_rows(&self.scorer, searcher, &cells.centres, candidates.chosen(), log);
            candidates.drop_chosen(Bar::new(&self.scorer, searcher));
        }
    }

    /// Scans the waiting cells that the rule admits. Whenever the radius has shrunk, the rule is
    /// asked again.
    fn scan_admitted(&mut self, searcher: &mut Searcher<'_>, short: Option<Reach>) {
        let mut asked_at = None;
        while asked_at.is_none() || !self.buffers.queue.is_empty() {
            let state = Some((searcher.shortlist.gap_max(), searcher.shortlist.is_full()));
            if asked_at != state {
                asked_at = state;
                let rule = self.rule(searcher, short);
                self.buffers.cells.admitted_places(rule, &mut self.buffers.queue);
            }
            self.scan_queue(searcher);
        }
    }

    /// Scans queued cells until the radius or the filter needs an update, and makes that update.
    fn scan_queue(&mut self, searcher: &mut Searcher<'_>) {
        match self.scan_some(searcher) {
            Stop::Done => {}
            Stop::Nested(region) => {
                Visit::open(searcher, self.scorer.part, region, self.reach, None).run(searcher);
            }
            Stop::NeedsUpdate if searcher.filter.wants_listing() => {
                searcher.filter.list(self.scorer.part);
                self.apply_members(searcher);
            }
            Stop::NeedsUpdate => self.measure_all(searcher),
        }
    }

    fn scan_some(&mut self, searcher: &mut Searcher<'_>) -> Stop {
        let (scorer, is_linked) = (&self.scorer, self.links.is_some());
        let Buffers { cells, queue, candidates, finder, walk } = &mut *self.buffers;
        vectorised(
            #[inline(always)]
            |simd| {
                let bar = Bar::new(scorer, searcher);
                let all_cells = &scorer.region.cells[..];
                while let Some(place) = queue.pop_front() {
                    let number = cells.take(place);
                    let cell = &all_cells[number as usize];
                    let centre = cells.centres[number as usize];
                    if cell.nested != 0 {
                        return Stop::Nested(cell.nested as usize);
                    }
                    if is_linked {
                        finder.note(number);
                        walk.seen.insert_all(cell.slots());
                    }
                    let later = queue.front().map(|&later| scorer.sign_codes(cells.at(later)).0);
                    let ahead = later.unwrap_or_default();
                    candidates.scan(simd, (scorer, searcher), (number, centre), bar, ahead);
                    if candidates.are_many(searcher.search.limit) || searcher.filter.wants_listing()
                    {
                        return Stop::NeedsUpdate;
                    }
                }
                Stop::Done
            },
        )
    }
}
