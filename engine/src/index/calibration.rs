//! Turns an asked recall into a reach: how many of its spreads a cell may be too far, and still be
//! scanned.
//!
//! A build makes up queries of several kinds from its own rows, finds their neighbours with a very
//! long reach, and notes the reach that each neighbour needed. For each kind it keeps the reach
//! that nine in ten needed at most, and how quickly the rest tail off. A search takes the greatest
//! reach that any kind asks for.
//!
//! Say that a kind needs 0.4 for nine neighbours in ten, and that the others need 0.15 more on
//! average. Each further 0.15 is then taken to leave out e times fewer, so missing 1% takes
//! 0.4 + 0.15 · ln 10 = 0.75. Real tails fall off faster than that, so this errs on the safe side.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};
use fastrand::Rng;

use super::kernel::vectorised;
use super::metric::{Point, length, sort_key, to_gap};
use super::parallel::share;
use super::part::Part;
use super::probe::{Margins, Probes};
use super::search::{self, MeasuredCell, Rows, Rule};
use super::table::{Region, Table};
use super::{Cost, Hit, Originals, Search, Subset};
use crate::{MemoryId, Metric, Result};

/// The limits that are tried. A search for one between them takes the greater reach of the two.
const LIMITS: [usize; 3] = [1, 10, 40];

/// One query of each kind is tried for so many rows, up to a most.
const ROWS_PER_TRIAL: usize = 50;
const TRIALS_MAX: usize = 128;

/// A smaller table is scanned so quickly that calibrating it would not pay.
const ROWS_MIN: usize = 2048;

/// The share of the neighbours that make up the tail.
const TAIL: f32 = 0.1;

/// For a table that is not calibrated. It is what the most demanding data needs: noise of 10 to 40
/// dimensions.
const CAUTIOUS: Curve = Curve { start: 0.9, growth: 0.22 };

/// For the few cells nearest to a query, whatever their table's calibration says. It is what noise
/// of few dimensions needs, whose neighbours lie in few cells.
const NEAREST: Curve = Curve { start: 0.6, growth: 0.25 };

/// No calibration may ask for less, since a part of the store may be unlike all that was tried.
const LEAST: Curve = Curve { start: 0.3, growth: 0.16 };

#[derive(Clone, Copy)]
pub struct Reach(pub f32);

impl Reach {
    /// No cell's radius is so many of its spreads.
    pub const SURE: Self = Self(1000.0);

    /// Next to no neighbour needs more.
    pub const LIKELY_MAX: f32 = 3.0;

    /// The least reach for the few nearest cells. The share `miss` is above 0.
    pub fn of_nearest(miss: f32) -> Self {
        Self(NEAREST.reach((TAIL / miss).ln()))
    }

    pub fn is_sure(self) -> bool {
        self.0 >= Self::SURE.0
    }
}

/// The reach that is needed against the share of neighbours that may be missed.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Curve {
    /// For missing the [`TAIL`].
    start: f32,
    /// For missing e times fewer.
    growth: f32,
}

impl Curve {
    /// For missing `steps` factors of e fewer than the [`TAIL`].
    fn reach(&self, steps: f32) -> f32 {
        self.start + self.growth * steps
    }

    fn fit(mut needs: Vec<f32>) -> Self {
        needs.sort_by_cached_key(|&need| u64::from(!sort_key(need)));
        let tail = &needs[..(TAIL * needs.len() as f32) as usize];
        let Some(&start) = tail.last() else { return CAUTIOUS };
        let start = start.max(0.0);
        let excess: f32 = tail.iter().map(|need| (need - start).max(0.0)).sum();
        Self { start, growth: excess / tail.len() as f32 }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Calibration {
    curves: [[Curve; Kind::ALL.len()]; LIMITS.len()],
    least: Curve,
}

impl Default for Calibration {
    fn default() -> Self {
        Self { curves: [[CAUTIOUS; Kind::ALL.len()]; LIMITS.len()], least: CAUTIOUS }
    }
}

impl Calibration {
    /// The reach with which a search for `limit` hits misses the share `miss` of them.
    pub fn reach(&self, limit: usize, miss: f32) -> Reach {
        if miss <= 0.0 {
            return Reach::SURE;
        }
        let above = LIMITS.partition_point(|&tried| tried < limit).min(LIMITS.len() - 1);
        let below = LIMITS.partition_point(|&tried| tried <= limit) - 1;
        let steps = (TAIL / miss).ln();
        let curves = self.curves[below..=above].as_flattened().iter().chain([&self.least]);
        let reach = curves.map(|curve| curve.reach(steps)).fold(0.01, f32::max);
        if reach <= Reach::LIKELY_MAX { Reach(reach) } else { Reach::SURE }
    }

    /// `go_on` stops the work by returning an error.
    pub fn measure(
        part: &Part,
        originals: &dyn Originals,
        threads: usize,
        go_on: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<Self> {
        if part.len < ROWS_MIN {
            return Ok(Self::default());
        }
        let trials = (part.len / ROWS_PER_TRIAL).min(TRIALS_MAX);
        let mut needs = vec![LIMITS.map(|_| Vec::new()); Kind::ALL.len() * trials];
        share(
            &mut vec![(); threads.max(1)],
            needs.iter_mut().enumerate(),
            |(), (number, needs)| {
                go_on()?;
                let mut trial = Trial { part, originals, rng: Rng::with_seed(number as u64) };
                trial.run(Kind::ALL[number / trials]).map(|found| *needs = found)
            },
        )?;
        let curve = |limit: usize, kind: usize| {
            let trials = &needs[kind * trials..][..trials];
            Curve::fit(trials.iter().flat_map(|needs| &needs[limit]).copied().collect())
        };
        let curves = std::array::from_fn(|limit| std::array::from_fn(|kind| curve(limit, kind)));
        // A small table has had few trials, and caution costs little in it.
        let between = |least: f32, cautious: f32| {
            least + (cautious - least) * ROWS_MIN as f32 / part.len as f32
        };
        let least = Curve {
            start: between(LEAST.start, CAUTIOUS.start),
            growth: between(LEAST.growth, CAUTIOUS.growth),
        };
        Ok(Self { curves, least })
    }
}

/// How a query is made from the rows.
#[derive(Clone, Copy)]
enum Kind {
    /// A row, among all the others: the next frame of today.
    Row,
    /// A row without those of about its time: a frame of another day.
    AnotherDay,
    /// The mean of two rows.
    Mixture,
    /// A row, moved away from another by as much again: outside all the rows.
    Beyond,
    /// A row with half of its values blanked, here and there.
    Speckled,
    /// A row with only the first half of its values, or only the second.
    FirstHalf,
    SecondHalf,
    /// The few values of a row that are largest.
    Sparse,
}

impl Kind {
    const ALL: [Self; 8] = [
        Self::Row,
        Self::AnotherDay,
        Self::Mixture,
        Self::Beyond,
        Self::Speckled,
        Self::FirstHalf,
        Self::SecondHalf,
        Self::Sparse,
    ];
}

struct Trial<'a> {
    part: &'a Part,
    originals: &'a dyn Originals,
    rng: Rng,
}

impl Trial<'_> {
    /// For each limit, the reach that each neighbour of one query needs.
    fn run(&mut self, kind: Kind) -> Result<[Vec<f32>; LIMITS.len()]> {
        let table = &*self.part.table;
        let (vector, hidden) = self.make_query(kind)?;
        if length(&vector) == 0.0 {
            return Ok(Default::default());
        }
        let search = Search {
            vector: &vector,
            limit: LIMITS[LIMITS.len() - 1],
            recall: 0.99,
            distance_max: f32::INFINITY,
            subset: Some(&hidden),
            originals: None,
        };
        let rows = Rows { format: &table.format, parts: &[self.part], loose: &[] };
        let hits = search::nearest(&rows, &search, Some(Reach(2.0)), &mut Cost::default())?;
        let cells = cells_of(table, Point::new(table.format.metric, &vector), &hits);
        Ok(LIMITS.map(|limit| {
            let Some(last) = hits.get(limit - 1) else { return Vec::new() };
            let last = to_gap(table.format.metric, last.distance);
            let need = |(cell, nearest): &(MeasuredCell, f64)| {
                Rule::new(table.format.metric, last, *nearest, Reach(1.0)).reach_needed(cell)
            };
            cells[..limit].iter().map(need).filter(|need| need.is_finite()).collect()
        }))
    }

    /// Also returns the rows that the query must not see.
    fn make_query(&mut self, kind: Kind) -> Result<(Vec<f32>, Without)> {
        /// A stretch of time is this part of the rows, on either side.
        const STRETCHES: u32 = 64;
        const SPARSE_VALUES: usize = 8;
        let (table, (row, mut vector)) = (&self.part.table, self.draw_row()?);
        let rows = table.len() as u32;
        let stretch = if matches!(kind, Kind::AnotherDay) { rows / STRETCHES } else { 0 };
        let ends = [row.saturating_sub(stretch), (row + stretch).min(rows - 1)];
        match kind {
            Kind::Row | Kind::AnotherDay => {}
            Kind::Mixture => {
                let other = self.draw_row()?.1;
                vector
                    .iter_mut()
                    .zip(other)
                    .for_each(|(value, other)| *value = value.midpoint(other));
            }
            Kind::Beyond => {
                let other = self.draw_row()?.1;
                vector.iter_mut().zip(other).for_each(|(value, other)| *value += *value - other);
            }
            Kind::FirstHalf => vector[table.format.width / 2..].fill(0.0),
            Kind::SecondHalf => vector[..table.format.width / 2].fill(0.0),
            Kind::Speckled => {
                vector.iter_mut().filter(|_| self.rng.bool()).for_each(|value| *value = 0.0);
            }
            Kind::Sparse => {
                let mut sizes: Vec<u64> = vector.iter().map(|x| x.abs().to_bits().into()).collect();
                sizes.sort_unstable();
                let least = sizes[sizes.len().saturating_sub(SPARSE_VALUES)] as u32;
                vector.iter_mut().filter(|x| x.abs().to_bits() < least).for_each(|x| *x = 0.0);
            }
        }
        Ok((vector, Without(ends.map(|row| table.ids.id(row)))))
    }

    /// Draws by cells, so that a heap of near-copies, which are easy to find, counts only once.
    fn draw_row(&mut self) -> Result<(u32, Vec<f32>)> {
        let (table, mut region) = (&self.part.table, 0);
        let slot = loop {
            let cells = &table.regions[region].cells;
            let cell = cells[self.rng.usize(..cells.len())];
            if cell.nested == 0 {
                break self.rng.u32(cell.slots());
            }
            region = cell.nested as usize;
        };
        let mut vector = vec![0.0; table.format.width];
        self.originals.read(table.id(slot), &mut vector)?;
        if table.format.metric == Metric::Cosine {
            let length = length(&vector);
            vector.iter_mut().for_each(|value| *value = (f64::from(*value) / length) as f32);
        }
        Ok((table.slots[slot as usize].row, vector))
    }
}

/// For each hit, its cell as a search sees it, and the gap to the nearest centre of its region.
fn cells_of(table: &Table, query: Point<'_>, hits: &[Hit]) -> Vec<(MeasuredCell, f64)> {
    let (mut probes, mut regions) = (Probes::default(), BTreeMap::new());
    let mut measure_all = |region: &Region| {
        let probe = probes.get(&table.format, query, &region.origin);
        let scale = probe.scale(query.metric, region.unit, Margins::new(&table.format, TAIL));
        let (mut cells, mut nearest) = (Vec::new(), f64::INFINITY);
        vectorised(
            #[inline(always)]
            |simd| {
                for cell in 0..region.cells.len() as u32 {
                    cells.push(MeasuredCell::new(simd, region, &probe, &scale, cell));
                    nearest = nearest.min(cells[cell as usize].gap);
                }
            },
        );
        (cells, nearest)
    };
    let cell_of = |slot: u32| {
        let region = table.region_of(slot);
        let (cells, nearest) =
            regions.entry(region).or_insert_with(|| measure_all(&table.regions[region]));
        (cells[table.slots[slot as usize].cell as usize], *nearest)
    };
    hits.iter().filter_map(|hit| table.slot(hit.id)).map(cell_of).collect()
}

/// All memories but those from one id to another.
struct Without([MemoryId; 2]);

impl Subset for Without {
    fn contains(&self, id: MemoryId) -> bool {
        !(self.0[0]..=self.0[1]).contains(&id)
    }

    fn members_if_few(&self) -> Option<&[MemoryId]> {
        None
    }

    fn members(&self) -> Option<&[MemoryId]> {
        None
    }
}
