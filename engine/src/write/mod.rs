//! The write path: how commands become a durable commit, and how the files are kept small.
//!
//! # The parts
//!
//! | Type | What it owns | What it sees to |
//! | --- | --- | --- |
//! | [`Turns`] | The folder's lock | One process writes at a time, on top of the latest commit. |
//! | [`Writer`] | The three below | A commit takes its steps in order. |
//! | [`Committer`] | The log and the view | The two agree, and readers see only what is durable. |
//! | [`Maintainer`](maintainer::Maintainer) | The reserve | Waste is freed, even on a full disk. |
//! | [`Evictor`](evictor::Evictor) | The stand-ins | A commit fits the budget. |
//! | [`Staged`](staging::Staged) | One commit's changes | All of them are valid before any is written. |
//!
//! [`night`], [`erasing`] and [`tables`] are further jobs that are done with a writer.
//!
//! # Invariants
//!
//! - A commit is one frame in the log, so a crash leaves all of it or none.
//! - Whatever a frame names is durable before the frame is written.
//! - A file is removed only once the commit that stops naming it is durable.
//! - New data never takes the space that forgetting would need.
//! - After a failed sync nobody knows what the disk holds, so all writes fail until reopening.
//!
//! # A worked case
//!
//! The store is at commit 7. A transaction remembers a memory with a 1 MB picture, and forgets
//! memory 3, which is the last live record in segment 2.
//!
//! | Step | What happens | After a power cut here |
//! | --- | --- | --- |
//! | Stage | Both commands are checked against the catalog, in RAM. | Commit 7. |
//! | Make room | Under a budget, waste is freed and memories may be evicted. | Commit 7, or an eviction after it. |
//! | Write | The record is too large for the log, so it goes into a new segment 5, which is synced. | The same. Recovery removes segment 5. |
//! | Append | Frame 8 says: add segment 5 and the new row, forget memory 3. | Commit 7 or 8. |
//! | Sync | The log is synced, and readers get the new view. | Commit 8. |
//! | Maintain | Segment 2 is all garbage. Frame 9 drops it and is synced, then the file is removed. | Commit 8 or 9, which hold the same. |
//!
//! Most commits need no maintenance. Their sync then comes after the turn, while the next writer is
//! at work already.

mod command;
mod committer;
mod dream_sources;
pub(crate) mod erasing;
mod evictor;
mod layout_check;
mod maintainer;
pub(crate) mod night;
mod peers;
mod publisher;
mod rejoining;
mod relocation;
pub(crate) mod removals;
mod reserve;
mod staging;
pub(crate) mod tables;
mod turns;
mod writer;

pub(crate) use command::Command;
pub(crate) use committer::Committer;
pub(crate) use dream_sources::DreamSources;
pub(crate) use layout_check::PendingLayout;
pub(crate) use relocation::relocate;
pub(crate) use staging::{OnMissing, dry_run};
pub(crate) use turns::Turns;
pub(crate) use writer::Writer;
