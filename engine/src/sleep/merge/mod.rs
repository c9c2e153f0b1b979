//! Merging: memories of the same thing become one, which knows how often and when it was seen.
//!
//! [`rule`] says which memories are the same, and [`sightings`] what the survivor then holds. A night
//! applies the rule to what has been written since the last one, by a [`plan`].
//! `remember_unless_known` applies it to one memory as it is written.

mod ladder;
mod plan;
mod rule;
mod sightings;

pub(crate) use ladder::distances_to_try;
pub use plan::Merge;
pub(crate) use plan::MergePlan;
pub(crate) use rule::{Rule, SEARCH_LIMITS};
pub(crate) use sightings::Sightings;
pub use sightings::{FIRST_SEEN, SEEN_COUNT};
