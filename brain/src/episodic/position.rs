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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_place_of_a_released_checkpoint_has_no_heading() {
        // Two coordinates, and then the tag and the unused value of a height that is not set.
        let mut bytes = rkyv::util::AlignedVec::<16>::new();
        bytes.extend_from_slice(&[2.0, 1.5, 0.0, 0.0].map(f64::to_le_bytes).concat());
        let position = rkyv::from_bytes::<Position, rkyv::rancor::Error>(&bytes).unwrap();
        assert_eq!((position.x, position.y, position.heading), (2.0, 1.5, None));
        assert_eq!(size_of::<ArchivedPosition>(), bytes.len());
    }
}
