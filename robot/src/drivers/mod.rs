//! Drivers on `embedded-hal` 1.0. None waits for more than microseconds, or reads a clock.
//!
//! `embedded-hal` has no trait for a pin that records its edges, so [`EdgePin`] adds one.

mod encoder;
mod motors;
mod power;
mod sonar;
mod switch;

use std::fmt::Debug;
use std::time::Duration;

use embedded_hal::digital::InputPin;

pub use encoder::Encoder;
pub use motors::{Channel, Motors};
pub use power::{Power, PowerMonitor};
pub use sonar::Sonar;
pub use switch::{Press, Switch};

/// A change of level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// When it happened, on the clock that the drivers are given.
    pub time: Duration,
    /// Whether the pin went high.
    pub rising: bool,
}

/// An input whose edges are timed and queued for it, as by the kernel's interrupt handler.
pub trait EdgePin: InputPin {
    /// Appends the edges since the last call, oldest first. It must not wait for any.
    ///
    /// # Errors
    /// The pin's.
    fn take_edges(&mut self, edges: &mut Vec<Edge>) -> Result<(), Self::Error>;
}

/// What is wrong with a part.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// A pin, a bus or a pipe gave this error.
    #[error("{0}")]
    Io(String),
    /// It does not answer.
    #[error("it does not answer; check its power and wires")]
    Silent,
    /// Its pin stays at the active level.
    #[error("its pin is stuck")]
    Stuck,
    /// A driven wheel gives no counts.
    #[error("the wheel is driven but gives no counts; it is jammed, or a wire is loose")]
    NotTurning,
    /// A wheel counts against the way that it is driven.
    #[error("it counts backwards; swap its a and b, or the motor's in1 and in2")]
    Reversed,
}

impl Fault {
    /// An `embedded-hal` error need only implement `Debug`, so that is its message.
    fn io(error: impl Debug) -> Self {
        Self::Io(format!("{error:?}"))
    }
}
