//! Converting between the scores of one region and distances. [`probe`](super::probe) says what a
//! score is.

use super::codes::signs::{self, Lookup};
use super::kernel::{Floats, LANES, Simd, ZEROS};
use super::margins::Margins;
use super::metric::Geometry;
use super::probe::Probe;
use super::range::{ROUNDING, Range, Ranges};
use crate::Metric;

/// The most that rotating and summing in `f32` change a product, as a share of its factors.
pub const FLOAT_ERROR: f32 = 2e-6;

/// Limits on scores are clamped to this, so that no sum of them overflows.
const SCORE_MAX: f64 = 1e30;

/// The weights of a row's bias and of its dot product in a score.
#[derive(Clone, Copy)]
pub struct Weights {
    pub bias: f32,
    pub dot: f32,
}

impl Weights {
    #[inline(always)]
    pub fn score(self, bias: f32, dot: f32) -> f32 {
        self.bias * bias + self.dot * dot
    }
}

/// Converts between the scores of one region and gaps.
#[derive(Clone, Copy)]
pub struct Scale {
    pub geometry: Geometry,
    base: f64,
    factor: f64,
    inverse: f64,
    /// The most that an own gap changes when a point moves by one unit.
    pub stretch: f64,
    pub weights: Weights,
    dot_error: f32,
    base_error: f32,
}

/// A gap as a threshold for scores. For a point that may be `slack` units farther, it is
/// `score + slope · slack + curvature · slack²`.
#[derive(Clone, Copy)]
pub struct Threshold {
    pub score: f32,
    pub slope: f32,
    pub curvature: f32,
    /// How much an error of one unit in a row's code changes the score of a row at that gap.
    pub sensitivity: f32,
}

impl Threshold {
    /// A bit for each score that is within it, with so much slack.
    #[inline(always)]
    pub fn passed_by(&self, simd: Simd, scores: Floats, slacks: Floats) -> u16 {
        let slopes = simd.mul_add(slacks, [-self.curvature; LANES], [-self.slope; LANES]);
        simd.at_most(&simd.mul_add(slacks, slopes, scores), self.score)
    }
}

impl Scale {
    /// `unit` is the region's unit of length.
    pub fn new(probe: &Probe, metric: Metric, unit: f64, margins: Margins) -> Self {
        // Values this small are rounded to a multiple of it.
        const SUBNORMAL: f64 = 2e-43;
        let length = probe.offset.length;
        let [query_length, origin_length] = probe.lengths;
        let (bias, dot, stretch, base_error) = if metric == Metric::Dot {
            let base_error = 1e-15 * query_length * origin_length;
            (-probe.along_origin * unit, -length * unit, query_length * unit, base_error)
        } else {
            (unit * unit, -2.0 * length * unit, unit, 1e-15 * probe.base)
        };
        let factor = bias.abs().max(dot.abs()).max(1e-200);
        let weights = Weights { bias: (bias / factor) as f32, dot: (dot / factor) as f32 };
        let underflow = if metric == Metric::Dot { SUBNORMAL * unit / factor } else { 0.0 };
        Self {
            geometry: probe.geometry(metric),
            base: probe.base,
            factor,
            inverse: factor.recip(),
            stretch,
            weights,
            dot_error: (FLOAT_ERROR + margins.fine * probe.multiplier.step) * weights.dot.abs()
                + clamp(underflow),
            base_error: clamp(base_error / factor) + 1e-36,
        }
    }

    #[inline(always)]
    pub fn gap(&self, score: f32) -> f64 {
        self.geometry.gap(self.own_gap(score))
    }

    #[inline(always)]
    pub fn own_gap(&self, score: f32) -> f64 {
        let value = self.base + self.factor * f64::from(score);
        if self.geometry.metric == Metric::Dot { value } else { value.max(0.0).sqrt() }
    }

    /// Prepares to turn estimates into lower bounds, with a margin of `margin` standard deviations.
    pub fn bounder(&self, lookup: &Lookup, margin: f32) -> Bounder {
        let tables = margin * self.weights.dot.abs() * lookup.error;
        let code = margin * signs::ERROR;
        let round_down = |value: f64| (value - 4.0 * ROUNDING * value.abs()) as f32;
        if self.geometry.metric == Metric::Dot {
            let noise = tables + code * self.weights.dot.abs();
            // The last term covers a factor that is too small for an `f32`.
            let base = round_down(self.base) - 1e3 * margin * f32::MIN_POSITIVE;
            return Bounder {
                metric: self.geometry.metric,
                base,
                noise,
                noise_slope: 0.0,
                factor: self.factor as f32,
                shift: 0.0,
            };
        }
        let factor = if self.geometry.metric == Metric::L2 {
            self.factor.sqrt()
        } else {
            self.factor / (2.0 * self.geometry.length)
        };
        // The last factor covers the cancellation that a shift brings.
        let shift = self.geometry.shift() / (2.0 * self.geometry.length) * (1.0 + 8.0 * ROUNDING);
        Bounder {
            metric: self.geometry.metric,
            base: clamp(round_down(self.base * self.inverse).into()),
            noise: tables,
            noise_slope: 2.0 * code * self.weights.bias.sqrt(),
            factor: round_down(factor).next_down().max(0.0),
            shift: shift as f32,
        }
    }

    #[inline(always)]
    pub fn threshold(&self, gap: f64) -> Threshold {
        let gap = self.geometry.own_gap(gap);
        let scaled = |value: f64| clamp(value * self.inverse);
        if self.geometry.metric == Metric::Dot {
            let score = scaled(gap - self.base) + self.base_error;
            let slope = scaled(self.stretch);
            Threshold { score, slope, curvature: 0.0, sensitivity: self.weights.dot.abs() }
        } else {
            let score = scaled(gap * gap - self.base) + self.base_error;
            let slope = scaled(2.0 * gap * self.stretch);
            Threshold { score, slope, curvature: self.weights.bias, sensitivity: slope }
        }
    }

    /// The most that the rounding of floats changes the score of a point within `extent` of the
    /// origin.
    #[inline(always)]
    pub fn float_error(&self, extent: f32) -> f32 {
        let bias = if self.geometry.metric == Metric::Dot { extent } else { extent * extent };
        self.dot_error * extent + FLOAT_ERROR * self.weights.bias.abs() * bias + self.base_error
    }

    /// The standard deviation of an estimate from a sign code, for each unit of the code's scale.
    #[inline(always)]
    pub fn sign_noise(&self, lookup: &Lookup, threshold: &Threshold) -> f32 {
        let [code, tables] =
            [signs::ERROR * threshold.sensitivity, self.weights.dot * lookup.error];
        (f64::from(code).powi(2) + f64::from(tables).powi(2)).sqrt() as f32
    }

    /// The [`range`](Self::range) of each lane.
    #[inline(always)]
    pub fn ranges(&self, scores: Floats, code_errors: Floats, float_errors: Floats) -> Ranges {
        let mut ranges = Ranges::default();
        // Each loop vectorises, which one with the choice inside it does not.
        if self.geometry.metric == Metric::Dot {
            for lane in 0..LANES {
                ranges
                    .set(lane, self.dot_range(scores[lane], code_errors[lane], float_errors[lane]));
            }
        } else {
            for lane in 0..LANES {
                ranges.set(
                    lane,
                    self.line_range(scores[lane], code_errors[lane], float_errors[lane]),
                );
            }
        }
        ranges
    }

    /// The range for a score whose code may be off by `code_error` units along the line to the
    /// query, and whose floats may be off by `float_error`.
    #[inline(always)]
    pub fn range(&self, score: f32, code_error: f32, float_error: f32) -> Range {
        if self.geometry.metric == Metric::Dot {
            self.dot_range(score, code_error, float_error)
        } else {
            self.line_range(score, code_error, float_error)
        }
    }

    #[inline(always)]
    fn dot_range(&self, score: f32, code_error: f32, float_error: f32) -> Range {
        let value = self.base + self.factor * f64::from(score);
        let error = self.factor * f64::from(self.weights.dot.abs() * code_error + float_error);
        Range::of_gaps(
            Geometry { metric: Metric::Dot, length: 1.0 },
            value,
            value - error,
            value + error,
        )
    }

    #[inline(always)]
    fn line_range(&self, score: f32, code_error: f32, float_error: f32) -> Range {
        let value = self.base + self.factor * f64::from(score);
        let float_error = self.factor * f64::from(float_error);
        // These solve gap² ± 2 · error · gap = value.
        let error = self.stretch * f64::from(code_error);
        let root = |value: f64| value.max(0.0).sqrt();
        let low = root((value - float_error).max(0.0) + error * error) - error;
        let high = root((value + float_error).max(0.0) + error * error) + error;
        Range::of_gaps(self.geometry, root(value), low.max(0.0), high)
    }
}

/// Turns the estimates from sign codes into lower bounds on their rows' distances.
#[derive(Clone, Copy)]
pub struct Bounder {
    metric: Metric,
    base: f32,
    /// For each unit of a code's scale, the margin is `noise + noise_slope · gap`.
    noise: f32,
    noise_slope: f32,
    factor: f32,
    /// What a lengthened query adds to every distance.
    shift: f32,
}

impl Bounder {
    #[inline(always)]
    pub fn bounds(self, simd: Simd, estimates: Floats, scales: Floats) -> Floats {
        let all = |value: f32| [value; LANES];
        if self.metric == Metric::Dot {
            let lows = simd.mul_add(scales, all(-self.noise), estimates);
            return simd.mul_add(lows, all(self.factor), all(self.base));
        }
        let squares = simd.max(simd.add(estimates, all(self.base)), ZEROS);
        let noises = simd.mul_add(simd.sqrt(squares), all(-self.noise_slope), all(-self.noise));
        let lows = simd.max(simd.mul_add(noises, scales, squares), ZEROS);
        let lows = if self.metric == Metric::L2 { simd.sqrt(lows) } else { lows };
        simd.mul_add(lows, all(self.factor), all(-self.shift))
    }
}

#[inline(always)]
fn clamp(value: f64) -> f32 {
    value.clamp(-SCORE_MAX, SCORE_MAX) as f32
}
