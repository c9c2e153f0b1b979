//! Recall: queries, and answering them from the indexes.
//!
//! A [`Query`] with one vector and no weights is a plain search of one modality's indexes, in
//! [`nearest`]. One with several vectors, or with weights for score or recency, is a [`blend`].

mod blend;
mod bonus;
mod explanation;
mod filter_cache;
mod nearest;
mod query;

pub use explanation::{Explanation, SearchPath};
pub(crate) use filter_cache::FilterCache;
pub(crate) use nearest::Recall;
pub use query::Query;
