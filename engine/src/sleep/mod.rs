//! The rules of sleep and of the budget: who fades, who merges, who is dreamt of, and who makes room.
//! These only choose; the store commits the choice.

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
