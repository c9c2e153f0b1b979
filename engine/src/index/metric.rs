//! True distances, and the two geometries that the codes know.
//!
//! Under cosine a vector is scaled to unit length. The straight line between two such points then
//! ranks as the cosine distance does, so cosine and L2 share one geometry. The dot product has
//! its own. A *gap* is the form of a distance that changes by no more than a point moves: the
//! straight line, or minus the dot product.

use super::kernel::vectorised;
use crate::Metric;

/// The true distance between two vectors.
pub(crate) fn distance(metric: Metric, a: &[f32], b: &[f32]) -> f32 {
    Point::new(metric, a).distance(Point::new(metric, b))
}

/// How the codes of one region see distances.
///
/// A code's error grows with the gap to the query. Under cosine, a query that is about at right
/// angles to all rows, as words are to pictures, can be *lengthened* without a change to the order
/// of the rows. Its *own gaps* are then longer, but their errors matter up to √2 times less.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub metric: Metric,
    /// The query's length under cosine, and else 1.
    pub length: f64,
}

impl Geometry {
    /// The gap from the lengthened query to a row that is at `gap` from the real one.
    #[inline(always)]
    pub fn own_gap(self, gap: f64) -> f64 {
        if self.length == 1.0 { gap } else { (self.shift() + self.length * gap * gap).sqrt() }
    }

    /// The inverse of [`own_gap`](Self::own_gap).
    #[inline(always)]
    pub fn gap(self, own_gap: f64) -> f64 {
        if self.length == 1.0 {
            own_gap
        } else {
            ((own_gap * own_gap - self.shift()) / self.length).max(0.0).sqrt()
        }
    }

    /// The distance that an own gap stands for.
    #[inline(always)]
    pub fn distance(self, own_gap: f64) -> f32 {
        let cosine = (own_gap * own_gap - self.shift()).max(0.0) * (0.5 / self.length);
        // Adding zero turns a negative zero into the usual one.
        (if self.metric == Metric::Cosine { cosine } else { own_gap }) as f32 + 0.0
    }

    /// The squared own gap to a row that equals the real query.
    #[inline(always)]
    pub fn shift(self) -> f64 {
        (self.length - 1.0).powi(2)
    }
}

/// The gap that a distance stands for.
#[inline(always)]
pub fn to_gap(metric: Metric, distance: f32) -> f64 {
    match metric {
        Metric::Cosine => (2.0 * f64::from(distance)).sqrt(),
        Metric::L2 | Metric::Dot => f64::from(distance),
    }
}

/// The inverse of [`to_gap`].
pub fn from_gap(metric: Metric, gap: f64) -> f32 {
    Geometry { metric, length: 1.0 }.distance(gap)
}

/// The greatest distance, under the metric, from `vector` to any point whose straight line to it is
/// at most `line` long.
pub fn distance_within(metric: Metric, vector: &[f32], line: f64) -> f32 {
    match metric {
        Metric::Cosine | Metric::L2 => from_gap(metric, line),
        Metric::Dot => {
            // A little more, so that rounding does not rule out an exact copy.
            let length = length(vector);
            (length * (line - 0.99 * length)) as f32
        }
    }
}

/// A vector, scaled as its metric asks. Sums are in `f64`, which holds the square of any `f32`.
#[derive(Clone, Copy)]
pub struct Point<'a> {
    pub metric: Metric,
    pub vector: &'a [f32],
    pub scale: f64,
}

impl<'a> Point<'a> {
    pub fn new(metric: Metric, vector: &'a [f32]) -> Self {
        let scale = match metric {
            Metric::Cosine => length(vector).recip(),
            Metric::L2 | Metric::Dot => 1.0,
        };
        Self { metric, vector, scale }
    }

    pub fn distance(self, other: Point<'_>) -> f32 {
        // Summing differences rather than products, near-copies lose nothing to cancellation.
        let squared_difference = |a: f64, b: f64| (a * self.scale - b * other.scale).powi(2);
        let gap = match self.metric {
            Metric::Cosine | Metric::L2 => {
                sum(self.vector, other.vector, squared_difference).sqrt()
            }
            Metric::Dot => -dot(self.vector, other.vector),
        };
        Geometry { metric: self.metric, length: 1.0 }.distance(gap)
    }

    /// Writes the way to this point from `weight` times `origin`.
    #[inline(always)]
    pub fn offset_from(self, weight: f64, origin: &[f32], offset: &mut [f32]) {
        for ((offset, &value), &origin) in offset.iter_mut().zip(self.vector).zip(origin) {
            *offset = (f64::from(value) * self.scale - weight * f64::from(origin)) as f32;
        }
    }
}

/// The Euclidean length.
pub fn length(vector: &[f32]) -> f64 {
    sum(vector, vector, |value, _| value * value).sqrt()
}

pub fn dot(a: &[f32], b: &[f32]) -> f64 {
    sum(a, b, |a, b| a * b)
}

/// The sum of `term` over the columns.
fn sum(a: &[f32], b: &[f32], term: impl Fn(f64, f64) -> f64) -> f64 {
    const LANES: usize = 16;
    let (a, a_rest) = a.as_chunks::<LANES>();
    let (b, b_rest) = b.as_chunks::<LANES>();
    let term = |a: f32, b: f32| term(a.into(), b.into());
    let sums = vectorised(
        #[inline(always)]
        |_| {
            let mut sums = [0.0; LANES];
            for (a, b) in a.iter().zip(b) {
                for lane in 0..LANES {
                    sums[lane] += term(a[lane], b[lane]);
                }
            }
            sums
        },
    );
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
    sums.iter().sum::<f64>() + rest
}

/// A number that orders as the float does, and is quicker to compare.
#[inline(always)]
pub fn sort_key(value: f32) -> u32 {
    let bits = value.to_bits();
    bits ^ ((bits as i32 >> 31) as u32 | 1 << 31)
}
