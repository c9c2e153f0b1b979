//! A memory database for robots.

mod error;
mod index;
mod memory;

pub use error::{Error, Result};
pub use index::Hit;
pub use memory::{MemoryId, Metric};
