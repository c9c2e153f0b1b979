//! The one writer: how operations become commits, and how the files are kept small.

mod compaction;
mod erasing;
mod operation;
mod rehearsal;
mod relocation;
mod reserve;
mod rewrite;
mod room;
mod staging;
mod writer;

pub(crate) use operation::Operation;
pub use rehearsal::Removals;
pub(crate) use rehearsal::rehearse;
pub(crate) use relocation::relocate;
pub(crate) use staging::Missing;
pub(crate) use writer::Writer;
