//! The one writer: how operations become commits, and how the files are kept small.

mod budgeting;
mod compaction;
mod operation;
mod reserve;
mod rewrite;
mod room;
mod staging;
mod writer;

pub(crate) use compaction::{Effort, relocate, segment_bytes_max};
pub(crate) use operation::Operation;
pub(crate) use staging::Missing;
pub(crate) use writer::Writer;
