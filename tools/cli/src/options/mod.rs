//! Options that several commands share.

mod filters;
mod ids;
mod reading;
mod selection;
mod values;

pub use dormouse_ask::times::duration;
pub use filters::Filters;
pub use ids::MemoryIds;
pub use reading::Reading;
pub use selection::Selection;
pub use values::{assignment, attribute, numbers};
