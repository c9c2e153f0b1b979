//! The rules of sleep and of the budget. They only choose; the writer commits the choice.
//!
//! | Question | Module |
//! | --- | --- |
//! | Which memories fade tonight? | [`nrem`] |
//! | Which are of the same thing, and become one? | [`merge`] |
//! | Which are dreamt of? | [`rem`] |
//! | Which make room in a full budget? | [`eviction`], in the order of [`need`] |
//!
//! The other modules serve the last: [`novelty`] and [`span`] measure how unlike its neighbours a
//! memory is, [`stand_ins`] caches that, and [`repeats`] is a shortcut for bursts of copies.

pub(crate) mod eviction;
pub(crate) mod merge;
pub(crate) mod need;
mod novelty;
mod nrem;
mod rem;
mod remaining;
mod repeats;
mod span;
mod stand_ins;

pub use merge::{FIRST_SEEN, Merge, SEEN_COUNT};
pub use need::Eviction;
pub use nrem::Forecast;
pub(crate) use nrem::nights_left;
pub use rem::Scene;
pub(crate) use rem::{Dreamer, boost};
pub(crate) use stand_ins::StandIns;
