//! Which way a sensor looked.

use dormouse::{Orientation, Place, Transform};

/// The sine of 30°. A robot seldom leans further, and a camera seldom looks up or down by over 60°.
const OPTICAL_Y_DOWN_MIN: f64 = 0.5;

/// The direction in which a sensor looked, in radians counterclockwise from the x axis of a frame
/// whose z axis points up.
///
/// A robot's body looks along x, with z up. A camera's optical frame looks along z, with y down, so
/// the yaw of its x axis is a quarter turn off. A memory does not say which of the two it has. It
/// is taken to be optical if its y axis points down.
pub fn heading(orientation: Orientation) -> f64 {
    let turn = Transform { rotation: orientation, translation: [0.0; 3] };
    let axis = |x, y, z| turn.move_place(Place { x, y, z: Some(z) });
    if axis(0.0, 1.0, 0.0).z.is_some_and(|up| up < -OPTICAL_Y_DOWN_MIN) {
        let forward = axis(0.0, 0.0, 1.0);
        forward.y.atan2(forward.x)
    } else {
        orientation.yaw()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_mounting_gives_the_heading_of_the_robot() {
        let turned =
            |rotation, orientation| Transform { rotation, translation: [0.0; 3] }.turn(orientation);
        let level = Orientation::from_yaw(0.0).unwrap();
        let upside_down = Orientation::new([1.0, 0.0, 0.0, 0.0]).unwrap();
        let optical = Orientation::new([-0.5, 0.5, -0.5, 0.5]).unwrap();
        let down_45_degrees = Orientation::new([0.0, 0.383, 0.0, 0.924]).unwrap();
        for mounting in [level, upside_down, optical, turned(down_45_degrees, optical)] {
            for yaw in [-3.0, -1.0, 0.0, 0.5, 2.0] {
                let found = heading(turned(Orientation::from_yaw(yaw).unwrap(), mounting));
                assert!((found - yaw).abs() < 1e-9, "{mounting:?} at {yaw} gives {found}");
            }
        }
    }
}
