//! When the learner updates and saves, and on which thread.
//!
//! Each tick earns a share of an update. The control loop sends those, its dreams and its requests
//! for checkpoints as [`Command`]s to a [`TrainingSession`], which owns the learner. A
//! [`TrainingRunner`] runs that session, inside the brain's calls or on a thread, and brings new
//! weights back.

mod runner;
mod session;
mod write_budget;

pub(crate) use runner::TrainingRunner;
pub use session::Status;
pub(crate) use session::{Command, TrainingSession};
pub(crate) use write_budget::CheckpointTrigger;
