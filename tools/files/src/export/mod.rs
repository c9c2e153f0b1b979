//! Writing a store out, with one function for each format.

mod csv;
mod jsonl;
mod mcap;
mod npy;
mod pipeline;
mod select;

pub use self::csv::csv;
pub use self::jsonl::jsonl;
pub use self::mcap::mcap;
pub use self::npy::npy;
pub use self::pipeline::write_in_order;
