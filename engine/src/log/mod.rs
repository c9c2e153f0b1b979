//! The log: the store's only commit point.
//!
//! ```text
//! header | checkpoint frames | padding | commit | commit | ... | unused
//! ```
//!
//! A commit is one [`frame`], padded to whole blocks, so that a torn append cannot take an earlier
//! commit with it. It holds a delta to the catalog, and the commit's records if they are small.
//! When the log has grown, its records move to a segment and a new log, with a new checkpoint,
//! takes its name. The old file is kept for the log after that, since overwriting blocks is cheaper
//! than adding them.
//!
//! # Torn or damaged
//!
//! A frame that fails its checksum may have been torn by a power cut before anyone was told that it
//! had been committed. Then it must be dropped. Or it may have been damaged later, and must be
//! reported. It counts as torn only if nothing shows that it was synced: neither the [`receipt`],
//! nor a later frame that was written after its sync. Say that frames 1 to 6 are sound, and frame 7
//! is not:
//!
//! | The receipt says | After frame 7 lies | Frame 7 is |
//! | --- | --- | --- |
//! | 6 | Nothing | Torn. The store opens at 6. |
//! | 6 | Frame 8, written while 7 was being synced | Torn. The store opens at 6. |
//! | 6 | Frame 8, written after 7 was synced | Damaged. |
//! | 7 | Nothing | Damaged. |
//!
//! A damaged frame still counts if its delta is sound, or has one flipped bit that can be
//! corrected. Its records have checksums of their own. Otherwise opening fails, and salvage can
//! save the rest.
//!
//! # Invariants
//!
//! - Commits are numbered without gaps, and an append never rewrites a block of an earlier commit.
//! - A frame's checksum depends on the store, the log's generation and the frame's offset. So what
//!   is left of an older log in the same file cannot pass for a frame.
//! - A new log is synced before it takes the name `log`, and the folder is synced before anything
//!   is appended to it.

pub(crate) mod frame;
mod reader;
pub(crate) mod receipt;
mod writer;

pub(crate) use reader::{Position, ReadScope, catch_up, open};
pub(crate) use writer::Log;
