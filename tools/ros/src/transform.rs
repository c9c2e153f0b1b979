//! Rigid motions in space.

use dormouse::{Orientation, Place};
use glam::{DQuat, DVec3};

/// In metres. It is far beyond any map, and no chain of such shifts leaves what a store can hold.
const COORDINATE_MAX: f64 = 1e10;

/// The pose of a child frame in its parent frame, which also takes points from child to parent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform {
    translation: DVec3,
    rotation: DQuat,
}

impl Transform {
    /// The pose of a frame in itself.
    pub const IDENTITY: Self = Self { translation: DVec3::ZERO, rotation: DQuat::IDENTITY };

    /// From a position and a quaternion x, y, z, w of any length. `None` if a number is not finite,
    /// the position is out of all bounds, or the quaternion is all zeros.
    pub fn new(position: [f64; 3], quaternion: [f64; 4]) -> Option<Self> {
        let rotation = DQuat::from_array(quaternion);
        let is_sound = position.iter().all(|metres| metres.abs() <= COORDINATE_MAX)
            && rotation.length_squared().is_normal();
        is_sound.then(|| Self { translation: position.into(), rotation: rotation.normalize() })
    }

    /// The pose of the parent in the child.
    #[must_use]
    pub fn inverse(self) -> Self {
        let rotation = self.rotation.inverse();
        Self { translation: -(rotation * self.translation), rotation }
    }

    /// The pose `share` of the way to `next`, on a straight line and by the shortest turn.
    #[must_use]
    pub fn interpolate(self, next: Self, share: f64) -> Self {
        // A robot that stands still keeps its pose to the last digit.
        if self == next || share == 0.0 {
            return self;
        }
        Self {
            translation: self.translation + (next.translation - self.translation) * share,
            rotation: self.rotation.slerp(next.rotation, share).normalize(),
        }
    }

    /// Its x, y and z.
    pub fn position(self) -> [f64; 3] {
        self.translation.into()
    }

    /// Its position. A height of exactly zero, as a robot on a floor reports, is left out.
    pub fn place(self) -> Place {
        let [x, y, z] = self.position();
        Place { x, y, z: (z != 0.0).then_some(z) }
    }

    /// Which way it faces.
    pub fn orientation(self) -> Orientation {
        Orientation::new(self.rotation.to_array()).expect("its length is 1")
    }

    /// In metres.
    pub fn distance(self, other: Self) -> f64 {
        self.translation.distance(other.translation)
    }

    /// In radians, from 0 to π.
    pub fn angle(self, other: Self) -> f64 {
        self.rotation.angle_between(other.rotation)
    }
}

/// `a_from_b * b_from_c` is the pose of `c` in `a`.
impl std::ops::Mul for Transform {
    type Output = Self;

    fn mul(self, child: Self) -> Self {
        Self {
            translation: self.translation + self.rotation * child.translation,
            rotation: self.rotation * child.rotation,
        }
    }
}
