//! Merging: memories of the same thing become one, which records how often and when it was seen.
//!
//! [`rule`] says which memories are the same, and [`sightings`] what the survivor then holds. A
//! night applies the rule to what has been written since the last one, by a [`plan`].
//! `remember_unless_known` applies it to one memory as it is written.
//!
//! # Invariants
//!
//! - Merging cannot be undone, so the index only proposes pairs, and their originals decide.
//! - Each absorbed memory passes the rule against its survivor itself, never only through a third.
//! - Keyed and pinned memories are never absorbed, and dreams take no part.
//!
//! # A worked case
//!
//! `merge_within` is 0.1, and a camera pans slowly over three frames with equal scores:
//!
//! ```text
//! A ---- 0.08 ---- B ---- 0.08 ---- C
//! ```
//!
//! A is the oldest, so it goes first and absorbs B. C is 0.16 from A, so it stays, although it was
//! near B. A keeps its vector, gets `seen_count` 2 and B's time, and has its own old time as
//! `first_seen`.

mod plan;
mod rule;
mod sightings;
mod suggestions;

pub use plan::Merge;
pub(crate) use plan::MergePlan;
pub(crate) use rule::{MergeRule, SEARCH_LIMITS};
pub(crate) use sightings::Sightings;
pub use sightings::{FIRST_SEEN, SEEN_COUNT};
pub(crate) use suggestions::distances_to_try;
