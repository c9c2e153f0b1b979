//! Where a robot is, and dead reckoning on two wheels.

use std::f32::consts::TAU;

/// A position in metres, and a heading in radians from the x axis towards the y axis (leftwards).
#[derive(
    Clone, Copy, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
#[allow(missing_docs, reason = "documented on the type")]
pub struct Pose {
    pub x: f32,
    pub y: f32,
    pub heading: f32,
}

impl Pose {
    /// After the left and right wheels, `wheel_base` apart, have rolled so many metres.
    #[must_use]
    pub fn rolled(self, [left, right]: [f32; 2], wheel_base: f32) -> Self {
        let half_turn = (right - left) / wheel_base / 2.0;
        self.turned(half_turn).ahead((left + right) / 2.0).turned(half_turn)
    }

    /// After turning left on the spot.
    #[must_use]
    pub fn turned(self, radians: f32) -> Self {
        Self { heading: (self.heading + radians).rem_euclid(TAU), ..self }
    }

    /// After going straight on.
    #[must_use]
    pub fn ahead(self, metres: f32) -> Self {
        let (sin, cos) = self.heading.sin_cos();
        Self { x: self.x + metres * cos, y: self.y + metres * sin, ..self }
    }

    /// How far a point is, and how far to the left of the heading, from -π to π.
    pub fn towards(self, [x, y]: [f32; 2]) -> (f32, f32) {
        let (east, north) = (x - self.x, y - self.y);
        let bearing = (north.atan2(east) - self.heading + TAU / 2.0).rem_euclid(TAU) - TAU / 2.0;
        (east.hypot(north), bearing)
    }
}
