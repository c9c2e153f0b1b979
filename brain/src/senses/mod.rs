//! Senses: where a robot is, a map of what is around it, and the built-in
//! [encoders](dormouse_encoders) of pictures, sounds and scans.

mod map;
mod pose;
#[cfg(test)]
mod tests;

pub use dormouse_encoders::{Colours, Look, Outline, Picture, Scan, Sound};
pub use map::{Cell, Map};
pub use pose::Pose;

/// A range in metres as a network's input: 2 at a touch, 1 at 15 cm, and 0 for no return.
pub fn closeness(metres: f32) -> f32 {
    if metres.is_nan() { 0.0 } else { 0.3 / (0.15 + metres.max(0.0)) }
}
