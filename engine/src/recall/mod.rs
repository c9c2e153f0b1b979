//! Recall: queries, filters, and answering them from the indexes.

mod blend;
mod bonus;
mod explanation;
mod filter;
mod matches;
mod nearest;
mod query;

pub use explanation::{Explanation, SearchPath};
pub use filter::{Dreams, Filter};
pub(crate) use nearest::Recall;
pub use query::Query;

use crate::indexing::Indexes;
