//! Tries a graph out on rows that it does not hold yet, against their true neighbours.

use super::calibration::{Effort, LIMITS, RUNGS};
use super::links::Links;
use super::rule::Rule;
use super::walk::{Trip, Walk};
use super::work_max;
use crate::index::bits::Bits;
use crate::index::kernel::{self, GROUP};
use crate::index::metric::{Point, to_chord};
use crate::index::parallel::{share, workers};
use crate::index::scan::Scan;
use crate::index::shortlist::{Entry, Shortlist};
use crate::index::table::{Aim, Table};
use crate::index::{Hit, Originals, Search};
use crate::{Metric, Result};

/// How many rows try each of [`LIMITS`]. More neighbours each make up for fewer rows.
const ROWS_TRIED: [usize; LIMITS.len()] = [usize::MAX, usize::MAX, usize::MAX, 768, 256, 96, 48];

/// So many rows are walked at every rung, to learn what it costs.
const ROWS_TIMED: usize = 24;

/// Past so many scored rows, the cost of higher rungs is taken to grow by a factor each.
const TIMED_WORK_MAX: usize = 8192;
const WORK_GROWTH: f32 = 1.4;

/// How one query fared at one limit.
pub struct Trial {
    /// The chord to its farthest true neighbour.
    pub chord: f32,
    /// For each rung of slack, the true neighbours that the walk never saw.
    pub unseen: [u16; RUNGS],
    /// For each rung of window, those that fell outside it.
    pub outside: [u16; RUNGS],
    /// For each rung of slack, the rows scored, if this query measured that.
    pub work: Option<Box<[f32; RUNGS]>>,
}

pub struct Subject<'a> {
    pub metric: Metric,
    pub table: &'a Table,
    pub links: &'a Links,
    /// The rows in the graph.
    pub known: &'a [u32],
    pub originals: &'a dyn Originals,
}

#[derive(Default)]
struct Worker {
    aim: Aim,
    scan: Scan,
    walk: Walk,
    entries: Vec<Entry>,
    original: Vec<f32>,
}

impl Subject<'_> {
    /// For each row, its trials at the first so many [`LIMITS`].
    pub fn try_out(
        &self,
        rows: &[u32],
        threads: usize,
        go_on: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<Vec<Vec<Trial>>> {
        let mut known = Bits::empty(self.table.len());
        self.known.iter().for_each(|&row| known.insert(row));
        let mut trials: Vec<Vec<Trial>> = rows.iter().map(|_| Vec::new()).collect();
        let jobs = rows.iter().zip(&mut trials).enumerate();
        share(&mut workers(threads), jobs, |worker, (index, (&row, trials))| {
            go_on()?;
            // A walk for more than a small share of the rows cannot beat a scan.
            let is_tried =
                |&(limit, tried): &(usize, usize)| index < tried && limit <= self.known.len() / 64;
            let limits = LIMITS.into_iter().zip(ROWS_TRIED).take_while(is_tried);
            let most = limits.clone().last().map_or(1, |(limit, _)| limit);
            let nearest = self.nearest(worker, row, most, &known)?;
            let try_limit = |(k, _)| self.try_walks(worker, &nearest[..k], index < ROWS_TIMED);
            trials.extend(limits.map(try_limit));
            Ok(())
        })?;
        Ok(trials)
    }

    /// Aims the worker at `row`, and finds its true neighbours by a scan.
    fn nearest(
        &self,
        worker: &mut Worker,
        row: u32,
        limit: usize,
        known: &Bits,
    ) -> Result<Vec<Neighbour>> {
        let (table, Worker { aim, scan, entries, original, .. }) = (self.table, worker);
        let vector = &mut vec![0.0; table.format.width()];
        self.originals.read(table.id(row), vector)?;
        let (point, originals) = (Point::new(self.metric, vector), Some(self.originals));
        let distance_max = f32::INFINITY;
        let search = Search { vector, limit, recall: 0.999, distance_max, subset: None, originals };
        let mut shortlist = Shortlist::new(self.metric, &search, entries);
        table.aim(point, aim);
        scan.run(table, aim, 0..table.len() as u32, |row| known.contains(row), &mut shortlist);
        let neighbour = |hit: &Hit| {
            let row = table.ids.row(hit.id).expect("a hit of this table");
            let mut estimates = [[0.0; GROUP]];
            kernel::estimate(&table.coarse, &aim.query.probe, &[[row; GROUP]], &mut estimates);
            let chord = to_chord(self.metric, hit.distance) as f32;
            Neighbour { row, chord, estimate: estimates[0][0] }
        };
        Ok(shortlist.finish(point, original)?.iter().map(neighbour).collect())
    }

    /// Walks with ever more slack. What one rung finds, the higher ones find too, so most queries
    /// are done after a few.
    fn try_walks(&self, worker: &mut Worker, nearest: &[Neighbour], is_timed: bool) -> Trial {
        let (Worker { aim, walk, .. }, limit) = (worker, nearest.len());
        let (links, codes, query) = (self.links, self.table.codes(), &aim.query);
        let work_max = work_max(self.known.len());
        let rule = |rung| Effort { slack: rung as f32, window: rung as f32 }.rule(limit, work_max);
        let (mut unseen, mut work) = ([0; RUNGS], [0.0; RUNGS]);
        for rung in 0..RUNGS {
            // A walk that gives up is followed by a scan, which misses nothing.
            if !walk.run(
                &Trip { links, codes, query, rule: Rule { window: 0.0, ..rule(rung) } },
                |_| true,
            ) {
                work[rung..].fill(2.0 * work_max as f32);
                break;
            }
            unseen[rung] = nearest.iter().filter(|near| !walk.has_seen(near.row)).count() as u16;
            work[rung] = walk.work as f32;
            if unseen[rung] == 0 && (!is_timed || walk.work > TIMED_WORK_MAX) {
                (rung + 1..RUNGS).for_each(|later| work[later] = WORK_GROWTH * work[later - 1]);
                break;
            }
        }
        let (last, (_, deviation)) = (walk.last(), aim.query.noise.at(walk.last()));
        let outside = std::array::from_fn(|rung| {
            let border = last + rule(rung).window * deviation;
            nearest.iter().filter(|near| near.estimate > border).count() as u16
        });
        let work = is_timed.then(|| Box::new(work));
        Trial { chord: nearest[limit - 1].chord, unseen, outside, work }
    }
}

struct Neighbour {
    row: u32,
    chord: f32,
    estimate: f32,
}
