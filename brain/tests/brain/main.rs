//! The brain, as a user's program meets it.

mod allocation;
mod background;
mod bad_input;
mod checkpoints;
mod dreaming;
mod learners;
mod learning;
mod outcomes;
mod power_cuts;
mod remembering;
mod support;
#[path = "../../examples/learn/tasks.rs"]
mod tasks;
mod voice;
mod weights;
