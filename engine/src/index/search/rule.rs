//! The pruning rule, which says which cells may hold a hit.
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
use crate::index::scale::{Scale, Threshold};
use crate::index::table::{Cell, Shapes};

/// A cell's size is at most this many of its radii.
const SIZE_MAX: f32 = 2.0;

/// The two tests, for the scores of one region.
#[derive(Clone, Copy)]
pub struct PruningRule {
    pub reach: Reach,
    /// The right-hand side of the likelier test.
    pub anchor: f64,
    pub likely: Threshold,
    sure: Threshold,
    /// How far the query is from its hits, in the region's unit. The dot product ranks as if from
    /// very far away.
    away: f32,
}

impl PruningRule {
    /// `last_hit` and `nearest` are the gaps to the last hit and to the nearest centre.
    #[inline(always)]
    pub fn new(scale: &Scale, last_hit: f64, nearest: f64, reach: Reach) -> Self {
        let anchor = if reach.is_sure() || last_hit > nearest { last_hit } else { nearest };
        let away = if scale.geometry.metric == Metric::Dot {
            f64::INFINITY
        } else {
            scale.geometry.own_gap(last_hit) / scale.stretch
        };
        let likely = scale.threshold(anchor);
        let sure = scale.threshold(last_hit);
        Self { reach, anchor, likely, sure, away: away as f32 }
    }

    /// A bit for each of 16 cells that passes both tests. `lows` are the least that the scores of
    /// their centres can be.
    #[inline(always)]
    pub fn admits(&self, simd: Simd, lows: Floats, shapes: &Shapes) -> u16 {
        self.sure.passed_by(simd, lows, shapes.radii)
            & self.likely.passed_by(simd, lows, self.slacks(simd, shapes))
    }

    /// How far beyond the anchor each of 16 centres may be, in the unit of their region.
    #[inline(always)]
    pub fn slacks(&self, simd: Simd, shapes: &Shapes) -> Floats {
        let sizes_max = simd.mul(shapes.radii, [SIZE_MAX; LANES]);
        let sizes = simd.min(simd.max([self.away; LANES], shapes.radii), sizes_max);
        let reaches = simd.max(shapes.reaches_min, [self.reach.0; LANES]);
        simd.min(simd.mul(simd.mul(shapes.alignments, reaches), sizes), shapes.radii)
    }

    /// The least reach with which the likelier test would admit a cell whose centre has the score
    /// `low`.
    pub fn reach_needed(&self, scale: &Scale, cell: &Cell, low: f32) -> f32 {
        let size = self.away.max(cell.radius).min(SIZE_MAX * cell.radius);
        ((scale.own_gap(low) - scale.geometry.own_gap(self.anchor)) / scale.stretch) as f32
            / (cell.alignment * size)
    }
}
