//! A query as the codes of one region see it.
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

use super::codes::signs::Lookup;
use super::codes::{CodeFormat, Offset, fine};
use super::kernel::vectorised;
use super::metric::{Geometry, Point, dot, length};
use super::table::Region;
use crate::Metric;

/// Under cosine, a query that is far from a region is [lengthened](Geometry) by this factor.
const LENGTHENING: f64 = 8.0;
/// A query is far if it lies this far from the region's origin, and the next constant beyond the
/// region's farthest row.
const FAR_FROM_ORIGIN: f64 = 1.2;
const FAR_FROM_ROWS: f64 = 0.25;

/// A query, seen from one origin.
#[derive(Default)]
pub struct Probe {
    /// The fingerprint of the origin, or `None` if the probe is free.
    origin: Option<u64>,
    /// The gap from the origin to the query as it was given.
    away: f64,
    is_lengthened: bool,
    pub offset: Offset,
    pub lookup: Lookup,
    pub multiplier: fine::Multiplier,
    pub base: f64,
    /// For the dot product, `β`.
    pub along_origin: f64,
    /// For the dot product, the lengths of the query and of the origin.
    pub lengths: [f64; 2],
}

/// A small cache of one query's probes, for the origins that it met last.
#[derive(Default)]
pub struct Probes(Vec<Rc<Probe>>);

impl Probes {
    const KEPT: usize = 4;

    /// Call this before each query.
    pub fn clear(&mut self) {
        self.0.retain_mut(|probe| Rc::get_mut(probe).map(|probe| probe.origin = None).is_some());
    }

    pub fn get(&mut self, format: &CodeFormat, query: Point<'_>, region: &Region) -> Rc<Probe> {
        let origin = Some(region.origin_fingerprint);
        let fits = |probe: &&Rc<Probe>| {
            probe.origin == origin && probe.is_lengthened == probe.is_far(query.metric, region)
        };
        if let Some(probe) = self.0.iter().find(fits) {
            return probe.clone();
        }
        let is_full = self.0.len() >= Self::KEPT;
        let is_free =
            |probe: &Rc<Probe>| Rc::strong_count(probe) == 1 && (is_full || probe.origin.is_none());
        let mut probe = match self.0.iter().position(is_free) {
            Some(place) => self.0.remove(place),
            None => Rc::default(),
        };
        let free = Rc::get_mut(&mut probe).expect("a probe that nobody holds");
        free.origin = origin;
        free.prepare(format, query, region);
        if self.0.len() < Self::KEPT {
            self.0.push(probe.clone());
        }
        probe
    }
}

impl Probe {
    fn is_far(&self, metric: Metric, region: &Region) -> bool {
        metric == Metric::Cosine && self.away > FAR_FROM_ORIGIN.max(region.unit + FAR_FROM_ROWS)
    }

    pub fn geometry(&self, metric: Metric) -> Geometry {
        Geometry { metric, length: if self.is_lengthened { LENGTHENING } else { 1.0 } }
    }

    /// Rotates the query about the region's origin, and prepares it for both kinds of code.
    fn prepare(&mut self, format: &CodeFormat, query: Point<'_>, region: &Region) {
        let origin = &*region.origin;
        self.is_lengthened = false;
        if format.metric == Metric::Dot {
            let product = dot(query.vector, origin);
            let origin_length = length(origin);
            let inverse = if origin_length > 0.0 { origin_length.recip() } else { 0.0 };
            self.base = -product;
            self.along_origin = product * inverse;
            self.lengths = [length(query.vector), origin_length];
            format.offset(query, self.along_origin * inverse, origin, &mut self.offset);
        } else {
            format.offset(query, 1.0, origin, &mut self.offset);
            self.away = self.offset.length;
            self.is_lengthened = self.is_far(format.metric, region);
            if self.is_lengthened {
                let lengthened = Point { scale: LENGTHENING * query.scale, ..query };
                format.offset(lengthened, 1.0, origin, &mut self.offset);
            }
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
}
