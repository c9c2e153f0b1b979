//! Where the robot is, as a checkpoint holds it.

use dormouse::{Memory, Orientation, Place};

/// A place on a flat map, in metres, and perhaps a heading in radians.
///
/// The order and types of the fields are part of the checkpoint's format.
#[derive(Clone, Copy, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Position {
    pub x: f64,
    pub y: f64,
    /// Release 0.1.0 had a height here, which it never set. So its checkpoints have no heading.
    pub heading: Option<f64>,
}

impl Position {
    pub(super) fn add_to(self, memory: Memory) -> Memory {
        let orientation = self.heading.and_then(|heading| Orientation::from_yaw(heading).ok());
        Memory { place: Some(Place::new(self.x, self.y)), orientation, ..memory }
    }
}
