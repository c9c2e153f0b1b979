//! Which cells may hold a hit.
//!
//! Let the last hit so far be at the gap `k`, and a cell's centre at `D`. The cell surely holds no
//! hit if `D - radius > k`. In many dimensions that test rules out next to nothing, since it
//! supposes a row that lies right on the line from the centre to the query. So a cell must also
//! pass a likelier test:
//!
//! ```text
//! D - reach · alignment · size <= max(k, the gap to the nearest centre)
//! ```
//!
//! The rows of a cell extend about `alignment · radius` in any one direction. The *size* is the
//! radius, but up to twice that for a query from afar, which sees all cells from one side and finds
//! the rows that stick out most on that side. The *reach* is about 1, and comes from
//! [`calibration`](crate::index::calibration).
//!
//! Say that `k` is 0.5, and that a cell has radius 0.6 and alignment 0.25. With a reach of 1 it is
//! scanned up to `D` = 0.65, where the sure test would go on to 1.1.
//!
//! Nothing here supposes what kind of query it is. One that is far from everything, or between
//! several things, finds many centres about equally near, and so scans many cells, up to all.

use crate::Metric;
use crate::index::calibration::Reach;
use crate::index::kernel::{Floats, LANES, Simd};
use crate::index::probe::{Probe, Scale};
use crate::index::table::{Region, Shapes};

/// A cell's size is at most so many of its radii.
const SIZE_MAX: f32 = 2.0;

/// A cell whose centre has been measured.
#[derive(Clone, Copy)]
pub struct MeasuredCell {
    pub cell: u32,
    pub score: f32,
    /// The least that the gap to the centre can be.
    pub gap: f64,
    /// As a gap.
    radius: f64,
    alignment: f64,
    /// The cell gets this reach even if the rule's is less.
    pub reach_min: f32,
}

impl MeasuredCell {
    #[inline(always)]
    pub fn new(simd: Simd, region: &Region, probe: &Probe, scale: &Scale, cell: u32) -> Self {
        let score = region.centres.score(simd, &probe.multiplier, scale.weights, cell as usize);
        let shape = &region.cells[cell as usize];
        let gap = scale.gap(score - scale.float_error(shape.extent));
        let radius = f64::from(shape.radius) * scale.stretch;
        Self {
            cell,
            score,
            gap,
            radius,
            alignment: shape.alignment.into(),
            reach_min: shape.reach_min(),
        }
    }

    /// All cells of a region, and the gap to the nearest.
    #[inline(always)]
    pub fn all(simd: Simd, region: &Region, probe: &Probe, scale: &Scale) -> (Vec<Self>, f64) {
        let (mut cells, mut nearest) = (Vec::with_capacity(region.cells.len()), f64::INFINITY);
        for number in 0..region.cells.len() as u32 {
            let cell = Self::new(simd, region, probe, scale, number);
            nearest = if cell.gap < nearest { cell.gap } else { nearest };
            cells.push(cell);
        }
        (cells, nearest)
    }
}

/// The two tests.
#[derive(Clone, Copy)]
pub struct Rule {
    pub reach: Reach,
    /// The right-hand side of the likelier test.
    pub anchor: f64,
    last_hit: f64,
    /// How far the query is from its hits. The dot product ranks as if from very far away.
    away: f64,
}

impl Rule {
    /// `last_hit` and `nearest` are the gaps to the last hit and to the nearest centre.
    #[inline(always)]
    pub fn new(metric: Metric, last_hit: f64, nearest: f64, reach: Reach) -> Self {
        let anchor = if reach.is_sure() || last_hit > nearest { last_hit } else { nearest };
        let away = if metric == Metric::Dot { f64::INFINITY } else { last_hit };
        Self { reach, anchor, last_hit, away }
    }

    #[inline(always)]
    pub fn admits(&self, cell: &MeasuredCell) -> bool {
        let slack =
            f64::from(if cell.reach_min > self.reach.0 { cell.reach_min } else { self.reach.0 })
                * self.slack_per_reach(cell);
        (cell.gap - cell.radius <= self.last_hit) & (cell.gap - slack <= self.anchor)
    }

    /// The least reach with which the likelier test would admit a cell.
    pub fn reach_needed(&self, cell: &MeasuredCell) -> f32 {
        ((cell.gap - self.anchor) / self.slack_per_reach(cell)) as f32
    }

    /// How far beyond the anchor each of 16 centres may be, in the unit of their region.
    #[inline(always)]
    pub fn slacks(&self, simd: Simd, scale: &Scale, shapes: &Shapes) -> Floats {
        let away = [(self.away / scale.stretch) as f32; LANES];
        let sizes =
            simd.min(simd.max(away, shapes.radii), simd.mul(shapes.radii, [SIZE_MAX; LANES]));
        let slacks = simd.mul(
            simd.mul(shapes.alignments, simd.max(shapes.reaches_min, [self.reach.0; LANES])),
            sizes,
        );
        simd.min(slacks, shapes.radii)
    }

    #[inline(always)]
    fn slack_per_reach(&self, cell: &MeasuredCell) -> f64 {
        // Plain comparisons are quicker than `clamp`, which has to care for NaN.
        let size = if self.away > cell.radius { self.away } else { cell.radius };
        let size_max = f64::from(SIZE_MAX) * cell.radius;
        cell.alignment * if size < size_max { size } else { size_max }
    }
}
