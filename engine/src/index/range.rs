//! A distance that is known only within a range, and telling when overlapping ranges matter.

use super::kernel::Floats;
use super::metric::{Geometry, to_gap};
use crate::Metric;

/// How many standard deviations a likely range spans on each side.
pub const DEVIATIONS: f32 = 5.0;

/// The share by which a gap may be off because offsets and true distances are rounded to `f32`.
pub const ROUNDING: f64 = 3e-7;

/// An estimated distance, and a range that holds the true one.
#[derive(Clone, Copy)]
pub(crate) struct Range {
    pub distance: f32,
    pub low: f32,
    pub high: f32,
}

impl Range {
    pub fn exact(distance: f32) -> Self {
        Self { distance, low: distance, high: distance }
    }

    /// A range from an estimated [own gap](Geometry) and its bounds.
    #[inline(always)]
    pub fn of_gaps(geometry: Geometry, gap: f64, low: f64, high: f64) -> Self {
        let low = geometry.distance(low - ROUNDING * low.abs());
        let high = geometry.distance(high + ROUNDING * high.abs());
        Self { distance: geometry.distance(gap).max(low).min(high), low, high }
    }

    /// Whether `distance` is within 1% of all of the range.
    pub fn is_precise(&self) -> bool {
        const TOLERANCE: f32 = 0.0099;
        let error = (self.distance - self.low).max(self.high - self.distance);
        error <= TOLERANCE * self.low.abs().min(self.high.abs())
    }
}

/// Sixteen ranges, laid out so that a loop which makes them vectorises.
#[derive(Default)]
pub struct Ranges {
    pub distances: Floats,
    pub lows: Floats,
    pub highs: Floats,
}

impl Ranges {
    #[inline(always)]
    pub fn set(&mut self, lane: usize, Range { distance, low, high }: Range) {
        self.distances[lane] = distance;
        self.lows[lane] = low;
        self.highs[lane] = high;
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Range {
        Range { distance: self.distances[lane], low: self.lows[lane], high: self.highs[lane] }
    }
}

/// No row whose distance is at most `radius` has a longer gap, as the codes see it.
#[inline(always)]
pub fn gap_max(metric: Metric, radius: f32) -> f64 {
    let gap = to_gap(metric, radius.next_up());
    gap * if gap < 0.0 { 1.0 - ROUNDING } else { 1.0 + ROUNDING }
}

/// About how many of the first `limit` of some sorted `ranges` truly belong after them, erring
/// high. There must be more than `limit` ranges.
pub(crate) fn expected_misses(ranges: impl Iterator<Item = Range> + Clone, limit: usize) -> f32 {
    let border: f32 =
        ranges.clone().skip(limit - 1).take(2).map(|range| range.distance / 2.0).sum();
    let crossing = |range: Range| {
        let gap = 2.0 * DEVIATIONS * (range.distance - border).abs() / (range.high - range.low);
        // Close to the tail of a normal distribution.
        0.5 * (-0.72 * gap - 0.42 * gap * gap).exp()
    };
    ranges.filter(|range| range.low <= border && border < range.high).map(crossing).sum::<f32>()
        / 2.0
}

/// Tells when to stop reading rows that tie with the last hit. Thousands of rows can tie, such as
/// sparse ones that share nothing with the query, and any of them is as good an answer as the
/// others.
pub(crate) struct Ties {
    left: usize,
}

impl Ties {
    /// A higher recall reads more of them, in case one is a little nearer: 20 beyond the limit at
    /// 0.99, and all at 1.
    pub fn new(limit: usize, recall: f32) -> Self {
        Self { left: limit.saturating_add((0.2 / (1.0 - recall)) as usize) }
    }

    /// Counts a row that was read and tied with the last hit, at `distance`. Returns whether that
    /// makes enough. A tie counts only if the row's range `before` was narrow, since among wide
    /// ranges a far better row may still hide.
    pub fn count(&mut self, before: Range, distance: f32) -> bool {
        self.left -= usize::from((before.is_precise() || distance <= 0.0) && self.left > 0);
        self.left == 0
    }
}
