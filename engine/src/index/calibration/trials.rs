//! Trying queries on a table, and noting the reach that each of their neighbours needs.

use fastrand::Rng;

use super::queries::{QueryKind, QueryMaker};
use super::{CAUTIOUS, Calibration, Curve, Curves, LEAST, LIMITS, Reach, TAIL, USUAL_LIMIT};
use crate::Result;
use crate::index::links::NeighbourLinks;
use crate::index::margins::Margins;
use crate::index::metric::{Point, length, to_gap};
use crate::index::part::Part;
use crate::index::probe::Probes;
use crate::index::scale::Scale;
use crate::index::search::{self, PruningRule, RegionScorer, SearchedRows};
use crate::index::table::{Cell, Table};
use crate::index::{Cost, Originals, Search};
use crate::parallel::share;

/// One query of each kind is tried for this many rows, up to [`TRIALS_MAX`] of each kind.
const ROWS_PER_TRIAL: usize = 50;
const TRIALS_MAX: usize = 128;

/// A smaller table is scanned so quickly that calibrating it would not pay.
const ROWS_MIN: usize = 2048;

/// The reach with which a trial finds its neighbours.
const TRIAL_REACH: Reach = Reach(2.0);

/// The same number of trials for each kind of query, in the order of [`QueryKind::ALL`].
pub struct Trials(Vec<Trial>);

/// One query's neighbours, nearest first.
#[derive(Clone, Default)]
struct Trial {
    neighbours: Vec<Neighbour>,
    /// For a query that is a row, the size of each cell and the reach that it needs for 10 hits.
    cells: Vec<(u32, f32)>,
}

#[derive(Clone, Copy)]
struct Neighbour {
    slot: u32,
    gap: f64,
    cell: Cell,
    scale: Scale,
    /// The least that the score of its cell's centre can be.
    centre_low: f32,
    /// The gap to the nearest centre of its region.
    nearest: f64,
}

impl Trials {
    /// `go_on` stops the work by returning an error.
    pub fn run(
        part: &Part,
        originals: &dyn Originals,
        threads: usize,
        go_on: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<Self> {
        let count =
            if part.len < ROWS_MIN { 0 } else { (part.len / ROWS_PER_TRIAL).min(TRIALS_MAX) };
        let mut trials = vec![Trial::default(); QueryKind::ALL.len() * count];
        share(
            &mut vec![(); threads.max(1)],
            trials.iter_mut().enumerate(),
            |(), (number, trial)| {
                go_on()?;
                let maker = QueryMaker {
                    table: &part.table,
                    originals,
                    rng: Rng::with_seed(number as u64),
                };
                Trial::run(part, maker, QueryKind::ALL[number / count]).map(|done| *trial = done)
            },
        )?;
        Ok(Self(trials))
    }

    pub fn calibration(&self, table: &Table) -> Calibration {
        if self.0.is_empty() {
            return Calibration::default();
        }
        // A small table has had few trials, and caution costs little in it.
        let caution = ROWS_MIN as f32 / table.len() as f32;
        let start = LEAST.start + caution * (CAUTIOUS.start - LEAST.start);
        let growth = LEAST.growth + caution * (CAUTIOUS.growth - LEAST.growth);
        let plain = self.curves(None);
        let linked = self.curves(table.links.as_ref());
        Calibration { plain, linked, least: Curve { start, growth } }
    }

    /// How many rows a search for 10 neighbours of a stored row scans on average.
    pub fn rows_scanned(&self, reach: Reach) -> usize {
        let trials = self.0.iter().filter(|trial| !trial.cells.is_empty());
        let scanned =
            trials.clone().flat_map(|trial| &trial.cells).filter(|(_, needed)| *needed <= reach.0);
        scanned.map(|(rows, _)| *rows as usize).sum::<usize>() / trials.count().max(1)
    }

    fn curves(&self, links: Option<&NeighbourLinks>) -> Curves {
        let count = self.0.len() / QueryKind::ALL.len();
        let curve = |limit: usize, kind: usize| {
            let trials = self.0[kind * count..][..count].iter();
            Curve::fit(trials.flat_map(|trial| trial.needs(limit, links)).collect())
        };
        LIMITS.map(|limit| std::array::from_fn(|kind| curve(limit, kind)))
    }
}

impl Trial {
    fn run(part: &Part, mut maker: QueryMaker<'_>, kind: QueryKind) -> Result<Self> {
        let table = &*part.table;
        let (vector, hidden) = maker.make(kind)?;
        if length(&vector) == 0.0 {
            return Ok(Self::default());
        }
        let search = Search {
            vector: &vector,
            limit: LIMITS[LIMITS.len() - 1],
            recall: 0.99,
            distance_max: f32::INFINITY,
            subset: Some(&hidden),
            originals: None,
        };
        let rows = SearchedRows { format: &table.format, parts: &[part], buffered: &[] };
        let hits = search::nearest(&rows, &search, Some(TRIAL_REACH), &mut Cost::default())?;

        let query = Point::new(table.format.metric, &vector);
        let mut probes = Probes::default();
        let margins = Margins::new(&table.format, TAIL);
        let mut trial = Self::default();
        let mut regions = vec![None; table.regions.len()];
        for (hit, slot) in hits.iter().filter_map(|hit| Some((hit, table.slot(hit.id)?))) {
            let region = table.region_of(slot);
            let &mut (scale, (ref lows, nearest)) = regions[region].get_or_insert_with(|| {
                let scorer = RegionScorer::new(part, region, &mut probes, query, margins);
                (scorer.scale, scorer.measure_all_centres())
            });
            let number = table.slots[slot as usize].cell as usize;
            let cell = table.regions[region].cells[number];
            let centre_low = lows.as_flattened()[number];
            let gap = to_gap(query.metric, hit.distance);
            trial.neighbours.push(Neighbour { slot, gap, cell, scale, centre_low, nearest });
        }
        if let (QueryKind::Row, Some((scale, (lows, nearest))), Some(last)) =
            (kind, &regions[0], trial.neighbours.get(USUAL_LIMIT - 1))
        {
            let rule = PruningRule::new(scale, last.gap, *nearest, TRIAL_REACH);
            let cells = table.regions[0].cells.iter().zip(lows.as_flattened());
            trial.cells =
                cells.map(|(cell, &low)| (cell.len, rule.reach_needed(scale, cell, low))).collect();
        }
        Ok(trial)
    }

    /// The reach that each of the first `limit` neighbours needs.
    fn needs(&self, limit: usize, links: Option<&NeighbourLinks>) -> Vec<f32> {
        let Some(last) = self.neighbours.get(limit - 1) else { return Vec::new() };
        let need = |one: &Neighbour| {
            PruningRule::new(&one.scale, last.gap, one.nearest, TRIAL_REACH).reach_needed(
                &one.scale,
                &one.cell,
                one.centre_low,
            )
        };
        // A walk follows the links of more rows than these, but may not have measured them all.
        let followed = &self.neighbours[..self.neighbours.len().min(limit + limit / 2)];
        let mut needs: Vec<f32> = followed.iter().map(need).collect();
        if let Some(links) = links {
            pass_on(&mut needs, followed, links);
        }
        needs.into_iter().take(limit).filter(|need| need.is_finite()).collect()
    }
}

/// Lowers the needs along the links: a row needs no more reach than any row that links to it.
fn pass_on(needs: &mut [f32], rows: &[Neighbour], links: &NeighbourLinks) {
    let mut changed: Vec<usize> = (0..rows.len()).collect();
    while let Some(from) = changed.pop() {
        let list = links.get(rows[from].slot);
        for (to, row) in rows.iter().enumerate() {
            if needs[from] < needs[to] && list.contains(&row.slot) {
                needs[to] = needs[from];
                changed.push(to);
            }
        }
    }
}
