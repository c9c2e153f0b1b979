//! What the interfaces of Dormouse share in order to answer a person or an agent.
//!
//! The engine finds the nearest vectors. This crate makes answers of them: one hit for each
//! [visit](Visits), the [`heading`] of a camera, notes and tags found by their [words](Keywords),
//! [`times`] that are written as ages, and a [`Census`] of what there is to ask about. It also
//! tells what a change would do, in [`forecast`], and rates the [`Strangeness`] of dreams.

mod census;
mod coverage;
pub mod forecast;
mod heading;
mod keywords;
mod strangeness;
pub mod times;
mod visits;

pub use census::{Census, FieldUse};
pub use coverage::unsearched_pictures;
pub use heading::heading;
pub use keywords::Keywords;
pub use strangeness::{STRANGENESS_TAG, Strangeness};
pub use visits::{Visit, Visits};

/// Up to this many memories, an exact search costs little beside the text encoder.
const EXACT_MEMORIES_MAX: usize = 50_000;

/// The recall to search for words with. A text is almost equally far from all pictures, so the
/// small errors of the usual search can swap close hits.
pub fn words_recall(snapshot: &dormouse::Snapshot) -> f32 {
    if snapshot.stats().memories <= EXACT_MEMORIES_MAX { 1.0 } else { 0.99 }
}
