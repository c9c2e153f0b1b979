//! What each event of a chase is worth to a cat.

pub(super) const CATCH: f64 = 100.0;
pub(super) const ROUND: f64 = -1.0;
pub(super) const TRAP: f64 = -50.0;
pub(super) const DEAD_END: f64 = -5.0;
