//! Faults that a test can give the simulated robot.

use crate::Line;

/// A way to break the simulated robot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Breakage {
    /// An input stays high (true) or low.
    Stuck(Line, bool),
    /// Every use of a pin gives an error.
    Pin(Line),
    /// Nothing answers on the I²C bus.
    Bus,
    /// Three amperes flow.
    Short,
    /// The camera gives no frames.
    Camera,
    /// The microphone gives no samples.
    Microphone,
}
