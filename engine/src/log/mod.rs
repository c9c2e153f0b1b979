//! The log: the store's only commit point.
//!
//! ```text
//! header | checkpoint frames | padding | commit | commit | ... | unused
//! ```
//!
//! A commit is one frame, padded to whole blocks, so that a torn append cannot take an earlier
//! commit with it. When the log has grown, its records move to a segment and a new log, with a new
//! checkpoint, takes its name. The old file is kept for the log after that, since blocks that are
//! there already need no zeros written first.
//!
//! A frame that fails its checksum is a torn tail only if nothing shows that it was ever
//! acknowledged: neither the [`receipt`], nor a frame that was written after its sync. Otherwise it is damage, and the
//! frame still counts if its delta is sound or can be corrected. Its records have checksums of
//! their own.

pub(crate) mod frame;
mod reader;
pub(crate) mod receipt;
mod writer;

pub(crate) use reader::{Position, ReadScope, catch_up, open};
pub(crate) use writer::Log;
