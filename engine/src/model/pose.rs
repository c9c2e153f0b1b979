//! Where a robot stood and which way it faced, and how both change when a map is corrected.

use crate::error::require;
use crate::{Error, Result, limits};

/// A position, in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    /// East, or along the map's first axis.
    pub x: f64,
    /// North, or along its second.
    pub y: f64,
    /// Height. It counts in a distance only where both places have one.
    pub z: Option<f64>,
}

impl Place {
    /// A place on a flat map.
    pub fn new(x: f64, y: f64) -> Self {
        Self { x, y, z: None }
    }

    /// From two coordinates or three.
    ///
    /// # Errors
    /// For any other count, or a coordinate that is not finite or is past the limit.
    pub fn from_slice(coordinates: &[f64]) -> Result<Self> {
        let place = match *coordinates {
            [x, y] => Self::new(x, y),
            [x, y, z] => Self { x, y, z: Some(z) },
            _ => {
                let count = coordinates.len();
                return Err(Error::Invalid(format!("a place has 2 or 3 numbers, not {count}")));
            }
        };
        place.check().map(|()| place)
    }

    /// The distance in metres to a place in the same frame.
    pub fn distance(self, other: Self) -> f64 {
        let rise = self.z.zip(other.z).map_or(0.0, |(own, other)| own - other);
        ((self.x - other.x).powi(2) + (self.y - other.y).powi(2) + rise.powi(2)).sqrt()
    }

    pub(crate) fn check(&self) -> Result<()> {
        for value in [self.x, self.y, self.z.unwrap_or(0.0)] {
            let most = limits::VALUE_MAX;
            require!(
                value.abs() <= most.into(),
                "a place holds {value}; it must be within ±{most:e}"
            );
        }
        Ok(())
    }
}

/// Which way something faced, as a unit quaternion in ROS's order: x, y, z, w.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Orientation([f64; 4]);

/// A quaternion whose length is this near to 1, such as `[0, 0, 0.707, 0.707]`, is kept as given.
const LENGTH_TOLERANCE: f64 = 0.01;

impl Orientation {
    /// From a quaternion. One that is not of about unit length is scaled to it.
    ///
    /// # Errors
    /// If it is all zeros or is not finite.
    pub fn new(quaternion: [f64; 4]) -> Result<Self> {
        let length = length(quaternion);
        require!(
            length.is_normal(),
            "the orientation {quaternion:?} is no rotation: it must be finite and not all zeros"
        );
        let scale = if (length - 1.0).abs() <= LENGTH_TOLERANCE { 1.0 } else { length };
        Ok(Self(quaternion.map(|value| value / scale)))
    }

    /// From a heading on a flat map, in radians counterclockwise from the x axis.
    ///
    /// # Errors
    /// If it is not finite.
    pub fn from_yaw(yaw: f64) -> Result<Self> {
        require!(yaw.is_finite(), "a heading is {yaw}, but must be a finite number of radians");
        let (sine, cosine) = (yaw / 2.0).sin_cos();
        Ok(Self([0.0, 0.0, sine, cosine]))
    }

    /// From one number, which is a heading, or from four, which are a quaternion.
    ///
    /// # Errors
    /// For any other count, and as [`new`](Self::new) and [`from_yaw`](Self::from_yaw).
    pub fn from_slice(numbers: &[f64]) -> Result<Self> {
        match *numbers {
            [yaw] => Self::from_yaw(yaw),
            [x, y, z, w] => Self::new([x, y, z, w]),
            _ => Err(Error::Invalid(format!(
                "an orientation is a heading in radians or a quaternion x, y, z, w, not {} numbers",
                numbers.len()
            ))),
        }
    }

    /// As x, y, z, w.
    pub fn quaternion(self) -> [f64; 4] {
        self.0
    }

    /// The smallest turn from this to another orientation, in radians.
    pub fn angle_to(self, other: Self) -> f64 {
        let dot = |a: [f64; 4], b: [f64; 4]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let lengths = (dot(self.0, self.0) * dot(other.0, other.0)).sqrt();
        2.0 * (dot(self.0, other.0).abs() / lengths).min(1.0).acos()
    }

    /// The heading of its x axis on a flat map, from -π to π.
    pub fn yaw(self) -> f64 {
        let [x, y, _] = self.rotate([1.0, 0.0, 0.0]);
        y.atan2(x)
    }

    fn unit(self) -> [f64; 4] {
        let length = length(self.0);
        self.0.map(|value| value / length)
    }

    fn rotate(self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        let [i, j, k, w] = self.unit();
        let [x, y, z, _] = product(product([i, j, k, w], [x, y, z, 0.0]), [-i, -j, -k, w]);
        [x, y, z]
    }
}

fn length(quaternion: [f64; 4]) -> f64 {
    quaternion.iter().map(|value| value * value).sum::<f64>().sqrt()
}

/// The Hamilton product, which rotates by the second quaternion and then by the first.
fn product([ax, ay, az, aw]: [f64; 4], [bx, by, bz, bw]: [f64; 4]) -> [f64; 4] {
    [
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    ]
}

/// A rigid motion of poses: a turn about their frame's origin, and then a shift.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
pub struct Transform {
    /// The turn.
    pub rotation: Orientation,
    /// The shift along x, y and z, in metres.
    pub translation: [f64; 3],
}

impl Transform {
    /// A motion on a flat map: a turn by `yaw` radians, and then a shift by `x` and `y`.
    ///
    /// # Errors
    /// If a number is not finite.
    pub fn planar(x: f64, y: f64, yaw: f64) -> Result<Self> {
        let transform = Self { rotation: Orientation::from_yaw(yaw)?, translation: [x, y, 0.0] };
        transform.check().map(|()| transform)
    }

    /// Where it takes a place. One without a height counts as at height 0, and gets none.
    pub fn move_place(&self, place: Place) -> Place {
        let [x, y, z] = self.rotation.rotate([place.x, place.y, place.z.unwrap_or(0.0)]);
        let [dx, dy, dz] = self.translation;
        // A turn on a flat map must not blur a height by rounding.
        let is_flat = matches!(self.rotation.0, [0.0, 0.0, ..]);
        let z = place.z.map(|height| dz + if is_flat { height } else { z });
        Place { x: x + dx, y: y + dy, z }
    }

    /// Where it turns an orientation.
    pub fn turn(&self, orientation: Orientation) -> Orientation {
        Orientation(product(self.rotation.unit(), orientation.0))
    }

    pub(crate) fn check(&self) -> Result<()> {
        Place::from_slice(&self.translation).map(drop)
    }
}
