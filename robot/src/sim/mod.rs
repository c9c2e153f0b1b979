//! A flat to live in, behind the same pins as a real robot, so that the real drivers run in it.
//!
//! Reaching a green ball makes the owner press the good button, and running into the orange cat the
//! bad one. Either then goes somewhere else, so only their looks and sounds foretell them.

mod breakage;
mod circuit;
mod generate;
mod pins;
mod plan;
mod signals;
mod simulator;
mod world;

pub use breakage::Breakage;
pub use pins::{Bus, Pin, Pwm};
pub use plan::Plan;
pub use simulator::Simulator;
pub use world::Tally;
