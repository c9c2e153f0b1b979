//! True distances, and the one geometry that the codes know.
//!
//! Under cosine a vector is scaled to unit length. The straight line between two such points, the
//! chord, then ranks as the cosine distance does, so codes and graphs deal in chords alone.

use super::kernel::vectorised;
use crate::Metric;

/// The true distance between two vectors.
pub(crate) fn distance(metric: Metric, a: &[f32], b: &[f32]) -> f32 {
    Point::new(metric, a).distance(b)
}

/// The distance that a chord stands for.
#[inline]
pub fn from_chord(metric: Metric, chord: f64) -> f32 {
    match metric {
        Metric::Cosine => (chord * chord / 2.0) as f32,
        Metric::L2 => chord as f32,
    }
}

/// The chord that a distance stands for.
pub fn to_chord(metric: Metric, distance: f32) -> f64 {
    match metric {
        Metric::Cosine => (2.0 * f64::from(distance)).sqrt(),
        Metric::L2 => f64::from(distance),
    }
}

/// A vector's place in the space of chords. Sums are in `f64`, which holds the square of any `f32`.
#[derive(Clone, Copy)]
pub struct Point<'a> {
    pub metric: Metric,
    pub vector: &'a [f32],
    scale: f64,
}

impl<'a> Point<'a> {
    pub fn new(metric: Metric, vector: &'a [f32]) -> Self {
        let scale = match metric {
            Metric::Cosine => length(vector).recip(),
            Metric::L2 => 1.0,
        };
        Self { metric, vector, scale }
    }

    /// Sums differences rather than products, so near-copies lose nothing to cancellation.
    pub fn distance(&self, other: &[f32]) -> f32 {
        let (scale, other_scale) = (self.scale, Point::new(self.metric, other).scale);
        from_chord(self.metric, root_sum(self.vector, other, |a, b| a * scale - b * other_scale))
    }

    /// Writes the way from `centre` to this point.
    pub fn offset_from(&self, centre: &[f32], offset: &mut [f32]) {
        let scale = self.scale;
        vectorised(
            #[inline(always)]
            |_| {
                for ((offset, &value), &centre) in offset.iter_mut().zip(self.vector).zip(centre) {
                    *offset = (f64::from(value) * scale - f64::from(centre)) as f32;
                }
            },
        );
    }
}

/// The Euclidean length.
pub fn length(vector: &[f32]) -> f64 {
    root_sum(vector, vector, |value, _| value)
}

/// The root of the sum of the squares of `term`.
fn root_sum(a: &[f32], b: &[f32], term: impl Fn(f64, f64) -> f64) -> f64 {
    const LANES: usize = 16;
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let square = |a: f32, b: f32| term(a.into(), b.into()).powi(2);
    let sums = vectorised(
        #[inline(always)]
        |_| {
            let mut sums = [0.0; LANES];
            for (a, b) in a.iter().zip(b) {
                for lane in 0..LANES {
                    sums[lane] += square(a[lane], b[lane]);
                }
            }
            sums
        },
    );
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(&a, &b)| square(a, b)).sum();
    (sums.iter().sum::<f64>() + rest).sqrt()
}
