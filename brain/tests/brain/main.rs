//! The brain, as a user's program meets it.

mod allocation;
mod background;
mod checkpoints;
mod dreaming;
mod exchange;
mod input;
mod learners;
mod learning;
mod outcomes;
mod power_cuts;
mod remembering;
#[path = "../../examples/learn/tasks.rs"]
mod tasks;
mod voice;
mod world;
