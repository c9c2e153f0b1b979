//! A query as the codes of one region see it, and the way from their dot products to distances.
//!
//! Let the query be at `L·u` from the region's origin, with `u` of length 1, and a row at `x`.
//!
//! ```text
//! squared gap (L2, cosine)  =  L²    + |x|²     - 2L·(u·x)
//! gap (dot product)         =  -q·o  - β·(ô·x)  -  L·(u·x)
//!                              base    bias        dot
//! ```
//!
//! For the dot product, `β·ô` is the part of the query `q` that lies along the origin `o`, and
//! `L·u` is the rest. So for every metric a row needs one stored number, its *bias*, and one dot
//! product. The weighted sum of those two is its *score*. Scores are scaled to be near 1, so they
//! fit an `f32` whatever the size of the vectors, and the base stays in an `f64`.

use std::rc::Rc;
use std::sync::Arc;

use super::codes::signs::{self, Lookup};
use super::codes::{Format, Offset, fine};
use super::kernel::{Floats, LANES, Simd, ZEROS, vectorised};
use super::metric::{Point, dot, length};
use super::range::{DEVIATIONS, ROUNDING, Range, Ranges};
use crate::Metric;

/// The most that rotating and summing in `f32` change a product, as a share of its factors.
pub const FLOAT_ERROR: f32 = 2e-6;

/// Limits on scores are clamped to this, so that no sum of them overflows.
const SCORE_MAX: f64 = 1e30;

/// A query, seen from one origin.
#[derive(Default)]
pub struct Probe {
    /// The address of the origin, or 0.
    origin: usize,
    pub offset: Offset,
    pub lookup: Lookup,
    pub multiplier: fine::Multiplier,
    base: f64,
    /// For the dot product, `β`.
    along_origin: f64,
    /// For the dot product, the lengths of the query and of the origin.
    lengths: [f64; 2],
}

/// The probes of one query, for the origins that it met last.
#[derive(Default)]
pub struct Probes(Vec<Rc<Probe>>);

impl Probes {
    const KEPT: usize = 4;

    /// Call this before each query.
    pub fn clear(&mut self) {
        self.0.retain_mut(|probe| Rc::get_mut(probe).map(|probe| probe.origin = 0).is_some());
    }

    pub fn get(&mut self, format: &Format, query: Point<'_>, origin: &Arc<[f32]>) -> Rc<Probe> {
        let address = origin.as_ptr().addr();
        if let Some(probe) = self.0.iter().find(|probe| probe.origin == address) {
            return probe.clone();
        }
        let is_full = self.0.len() >= Self::KEPT;
        let is_free =
            |probe: &Rc<Probe>| Rc::strong_count(probe) == 1 && (is_full || probe.origin == 0);
        let mut probe = match self.0.iter().position(is_free) {
            Some(place) => self.0.remove(place),
            None => Rc::default(),
        };
        Rc::get_mut(&mut probe).expect("a probe that nobody holds").aim(format, query, origin);
        if self.0.len() < Self::KEPT {
            self.0.push(probe.clone());
        }
        probe
    }
}

impl Probe {
    fn aim(&mut self, format: &Format, query: Point<'_>, origin: &[f32]) {
        self.origin = origin.as_ptr().addr();
        if format.metric == Metric::Dot {
            let (product, origin_length) = (dot(query.vector, origin), length(origin));
            let inverse = if origin_length > 0.0 { origin_length.recip() } else { 0.0 };
            (self.base, self.along_origin) = (-product, product * inverse);
            self.lengths = [length(query.vector), origin_length];
            format.offset(query, self.along_origin * inverse, origin, &mut self.offset);
        } else {
            format.offset(query, 1.0, origin, &mut self.offset);
            self.base = self.offset.length.powi(2);
        }
        vectorised(
            #[inline(always)]
            |simd| {
                self.lookup.set(simd, &self.offset.direction);
                self.multiplier.set(&self.offset.direction);
            },
        );
    }

    /// The scale of scores in a region with this unit of length.
    pub fn scale(&self, metric: Metric, unit: f64, margins: Margins) -> Scale {
        // Values this small are rounded to a multiple of it.
        const SUBNORMAL: f64 = 2e-43;
        let (length, [query_length, origin_length]) = (self.offset.length, self.lengths);
        let (bias, dot, stretch, base_error) = if metric == Metric::Dot {
            let base_error = 1e-15 * query_length * origin_length;
            (-self.along_origin * unit, -length * unit, query_length * unit, base_error)
        } else {
            (unit * unit, -2.0 * length * unit, unit, 1e-15 * self.base)
        };
        let factor = bias.abs().max(dot.abs()).max(1e-200);
        let weights = Weights { bias: (bias / factor) as f32, dot: (dot / factor) as f32 };
        let underflow = if metric == Metric::Dot { SUBNORMAL * unit / factor } else { 0.0 };
        Scale {
            metric,
            base: self.base,
            factor,
            inverse: factor.recip(),
            stretch,
            weights,
            dot_error: (FLOAT_ERROR + margins.fine * self.multiplier.step) * weights.dot.abs()
                + clamp(underflow),
            base_error: clamp(base_error / factor) + 1e-36,
        }
    }
}

/// What a score is made of.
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
    pub metric: Metric,
    base: f64,
    factor: f64,
    inverse: f64,
    /// The most that a gap changes when a point moves by one unit.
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
    #[inline(always)]
    pub fn gap(&self, score: f32) -> f64 {
        let value = self.base + self.factor * f64::from(score);
        if self.metric == Metric::Dot { value } else { value.max(0.0).sqrt() }
    }

    /// For making lower bounds of estimates, with a margin of so many standard deviations.
    pub fn bounder(&self, lookup: &Lookup, margin: f32) -> Bounder {
        let tables = margin * self.weights.dot.abs() * lookup.error;
        let code = margin * signs::ERROR;
        let round_down = |value: f64| (value - 4.0 * ROUNDING * value.abs()) as f32;
        if self.metric == Metric::Dot {
            let noise = tables + code * self.weights.dot.abs();
            // The last term covers a factor that is too small for an `f32`.
            let base = round_down(self.base) - 1e3 * margin * f32::MIN_POSITIVE;
            return Bounder {
                metric: self.metric,
                base,
                noise,
                noise_slope: 0.0,
                factor: self.factor as f32,
            };
        }
        let factor = if self.metric == Metric::L2 { self.factor.sqrt() } else { self.factor / 2.0 };
        Bounder {
            metric: self.metric,
            base: clamp(round_down(self.base * self.inverse).into()),
            noise: tables,
            noise_slope: 2.0 * code * self.weights.bias.sqrt(),
            factor: round_down(factor).next_down().max(0.0),
        }
    }

    #[inline(always)]
    pub fn threshold(&self, gap: f64) -> Threshold {
        let scaled = |value: f64| clamp(value * self.inverse);
        if self.metric == Metric::Dot {
            let (score, slope) = (scaled(gap - self.base) + self.base_error, scaled(self.stretch));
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
        let bias = if self.metric == Metric::Dot { extent } else { extent * extent };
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
        if self.metric == Metric::Dot {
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
        if self.metric == Metric::Dot {
            self.dot_range(score, code_error, float_error)
        } else {
            self.line_range(score, code_error, float_error)
        }
    }

    #[inline(always)]
    fn dot_range(&self, score: f32, code_error: f32, float_error: f32) -> Range {
        let value = self.base + self.factor * f64::from(score);
        let error = self.factor * f64::from(self.weights.dot.abs() * code_error + float_error);
        Range::of_gaps(Metric::Dot, value, value - error, value + error)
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
        Range::of_gaps(self.metric, root(value), low.max(0.0), high)
    }
}

/// Turns the estimates of sign codes into distances that their rows are not nearer than.
#[derive(Clone, Copy)]
pub struct Bounder {
    metric: Metric,
    base: f32,
    /// For each unit of a code's scale, the margin is `noise + noise_slope · gap`.
    noise: f32,
    noise_slope: f32,
    factor: f32,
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
        simd.mul(if self.metric == Metric::L2 { simd.sqrt(lows) } else { lows }, all(self.factor))
    }
}

/// How far a search allows each code to be off.
#[derive(Clone, Copy)]
pub struct Margins {
    /// In standard deviations of a sign code's estimate.
    pub signs: f32,
    /// In steps of a fine code.
    pub fine: f32,
    pub are_sure: bool,
}

impl Margins {
    /// With which at most the share `miss` of the true neighbours is lost to the sign codes, even
    /// if all of them lie at the very limit. With 0 the margins are sure.
    pub fn new(format: &Format, miss: f32) -> Self {
        if miss <= 0.0 {
            // The error has its greatest size in every dimension, and points at the query.
            let root = (format.dimensions as f32).sqrt();
            return Self { signs: 2.5 * root, fine: 0.51 * root, are_sure: true };
        }
        Self { signs: normal_quantile(miss), fine: DEVIATIONS * fine::ERROR, are_sure: false }
    }
}

/// How many standard deviations a normal variable exceeds with the chance `tail`, to within 0.003
/// (Abramowitz and Stegun, 26.2.22).
fn normal_quantile(tail: f32) -> f32 {
    let t = (-2.0 * tail.min(0.5).ln()).sqrt();
    t - (2.30753 + 0.27061 * t) / (1.0 + 0.99229 * t + 0.04481 * t * t)
}

#[inline(always)]
fn clamp(value: f64) -> f32 {
    value.clamp(-SCORE_MAX, SCORE_MAX) as f32
}
