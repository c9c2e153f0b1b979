//! What the interfaces of Dormouse share in order to answer a person or an agent.
//!
//! The engine finds the nearest vectors. This crate makes answers of them: one hit for each
//! [visit](Visits), the [`heading`] of a camera, notes and tags found by their [words](Keywords),
//! [`times`] that are written as ages, and a [`Census`] of what there is to ask about.

mod census;
mod coverage;
mod heading;
mod keywords;
pub mod times;
mod visits;

pub use census::{Census, FieldUse};
pub use coverage::unsearched_pictures;
pub use heading::heading;
pub use keywords::Keywords;
pub use visits::{Visit, Visits};

/// The recall that words are searched with. A text is almost equally far from all pictures, so the
/// small errors of a quicker search would change the order of the hits.
pub const WORDS_RECALL: f32 = 1.0;
