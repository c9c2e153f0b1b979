//! Calibration: turning an asked recall into a *reach*. The reach says how far beyond the best hits
//! a cell's centre may lie for the cell still to be scanned, in units of the cell's spread. The
//! [pruning rule](super::search::PruningRule) applies it.
//!
//! A build makes up queries of several kinds from its own rows, finds their neighbours with a very
//! long reach, and notes the reach that each neighbour needed. For each kind it keeps the reach
//! that was enough for nine in ten, and how quickly the rest tail off. A search takes the greatest
//! reach that any kind asks for.
//!
//! Say that a kind needs 0.4 for nine neighbours in ten, and that the others need 0.15 more on
//! average. Each further 0.15 is then taken to leave out e times fewer, so missing 1% takes 0.4 +
//! 0.15 · ln 10 = 0.75. Real tails fall off faster than that, so this errs on the safe side.

mod queries;
mod trials;

use bytemuck::{Pod, Zeroable};

use self::queries::QueryKind;
pub use self::trials::Trials;
use super::metric::sort_key;

/// The limits that are tried. A search for one between them takes the greater reach of the two.
const LIMITS: [usize; 3] = [1, 10, 40];

/// The limit, and the share of misses, of the usual search by which a build judges a table.
pub const USUAL_LIMIT: usize = 10;
pub const USUAL_MISS: f32 = 0.01;

/// The greatest limit that is tried. A search for more hits follows no links.
pub const CALIBRATED_LIMIT_MAX: usize = LIMITS[LIMITS.len() - 1];

/// The share of the neighbours that make up the tail.
const TAIL: f32 = 0.1;

/// For a table that is not calibrated. It is what the most demanding data needs: noise of 10 to 40
/// dimensions.
const CAUTIOUS: Curve = Curve { start: 0.9, growth: 0.22 };

/// For the few cells nearest to a query, whatever their table's calibration says. It is what noise
/// of few dimensions needs, whose neighbours lie in few cells.
const NEAREST: Curve = Curve { start: 0.7, growth: 0.22 };

/// No calibration may ask for less, since a part of the store may be unlike all that was tried.
const LEAST: Curve = Curve { start: 0.3, growth: 0.16 };

/// How much lower [`LEAST`] is for a search that follows links. Links make up for a short reach, in
/// an unusual part of the store too.
const LINKED_LEAST_SHORTER: f32 = 1.0;

#[derive(Clone, Copy)]
pub struct Reach(pub f32);

impl Reach {
    /// A reach that is longer than any cell's radius, so that only the sure test rules cells out.
    pub const SURE: Self = Self(1000.0);

    /// Hardly any neighbour needs more than this, so a longer reach is replaced by [`Self::SURE`].
    const LIKELY_MAX: f32 = 3.0;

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
    /// The reach that misses the share [`TAIL`].
    start: f32,
    /// The further reach that misses e times fewer.
    growth: f32,
}

impl Curve {
    /// The reach that misses the share [`TAIL`] divided by e to the power of `steps`.
    fn reach(&self, steps: f32) -> f32 {
        self.start + self.growth * steps
    }

    fn fit(mut needs: Vec<f32>) -> Self {
        needs.sort_by_cached_key(|&need| u64::from(!sort_key(need)));
        let tail = &needs[..(TAIL * needs.len() as f32) as usize];
        let Some(&start) = tail.last() else { return CAUTIOUS };
        let excess: f32 = tail.iter().map(|need| (need - start).max(0.0)).sum();
        Self { start, growth: excess / tail.len() as f32 }
    }
}

/// For each of the [`LIMITS`], and each kind of query.
type Curves = [[Curve; QueryKind::ALL.len()]; LIMITS.len()];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Calibration {
    plain: Curves,
    /// For a search that follows the table's links.
    linked: Curves,
    least: Curve,
}

impl Default for Calibration {
    fn default() -> Self {
        let curves = [[CAUTIOUS; QueryKind::ALL.len()]; LIMITS.len()];
        Self { plain: curves, linked: curves, least: CAUTIOUS }
    }
}

impl Calibration {
    /// The reach with which a search for `limit` hits misses the share `miss` of them.
    pub fn reach(&self, limit: usize, miss: f32) -> Reach {
        greatest_reach(&self.plain, self.least, limit, miss)
    }

    /// The same for a search that follows links.
    pub fn reach_with_links(&self, limit: usize, miss: f32) -> Reach {
        let least = Curve { start: self.least.start - LINKED_LEAST_SHORTER, ..self.least };
        greatest_reach(&self.linked, least, limit, miss)
    }
}

fn greatest_reach(curves: &Curves, least: Curve, limit: usize, miss: f32) -> Reach {
    // The trials are too few to say anything about so small a share.
    if miss < 1e-6 {
        return Reach::SURE;
    }
    let above = LIMITS.partition_point(|&tried| tried < limit).min(LIMITS.len() - 1);
    let below = LIMITS.partition_point(|&tried| tried <= limit) - 1;
    let curves = curves[below..=above].as_flattened().iter().chain([&least]);
    let steps = (TAIL / miss).ln();
    let reach = curves.map(|curve| curve.reach(steps)).fold(f32::MIN, f32::max);
    if reach <= Reach::LIKELY_MAX { Reach(reach) } else { Reach::SURE }
}
