//! Recall: queries, and answering them from the indexes.

mod blend;
mod bonus;
mod explanation;
mod nearest;
mod query;

pub use explanation::{Explanation, SearchPath};
pub(crate) use nearest::Recall;
pub use query::Query;

use crate::indexing::Indexes;
