//! The ROS 2 messages that make memories and poses.
//!
//! Their layouts are fixed by `common_interfaces`, so the schema's name is enough and its text is
//! never parsed.

mod cdr;
mod image;

use anyhow::Result;
use cdr::Cdr;
use dormouse::{Orientation, Place, Time};
pub use image::Image;

/// A type of message that is understood. Of those that hold a pose, the first is the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "they are ROS's own names")]
pub enum Type {
    PoseWithCovarianceStamped,
    Odometry,
    PoseStamped,
    LaserScan,
    Imu,
    Range,
    Image,
    CompressedImage,
}

/// What a message says.
pub enum Message<'a> {
    /// Where the robot is.
    Pose(Pose),
    /// A laser's sweep.
    Scan(Scan),
    /// Acceleration in m/s² and then turning in rad/s, each about x, y and z.
    Imu([f32; 6]),
    /// Metres, within the sensor's limits.
    Range(f32),
    /// Raw pixels.
    Image(Image<'a>),
    /// The name of a format, and a file in it.
    CompressedImage(&'a str, &'a [u8]),
}

/// Where the robot is, and which way it faces.
#[derive(Clone)]
pub struct Pose {
    /// Its position.
    pub place: Place,
    /// `None` if the quaternion was left at zero or is not finite.
    pub orientation: Option<Orientation>,
    /// The header's `frame_id`, unless that is empty.
    pub frame: Option<String>,
}

/// A laser's sweep.
pub struct Scan {
    /// The direction of the first beam, in radians.
    pub angle_min: f32,
    /// From one beam to the next.
    pub angle_step: f32,
    /// Metres, within the sensor's limits.
    pub ranges: Vec<f32>,
}

/// Stands in for the limit of a sensor that names none.
const RANGE_MAX: f32 = 100.0;

impl Type {
    /// From `sensor_msgs/msg/Imu`, or the older `sensor_msgs/Imu`.
    pub fn named(name: &str) -> Option<Self> {
        Some(match &*name.replacen("/msg/", "/", 1) {
            "geometry_msgs/PoseWithCovarianceStamped" => Self::PoseWithCovarianceStamped,
            "nav_msgs/Odometry" => Self::Odometry,
            "geometry_msgs/PoseStamped" => Self::PoseStamped,
            "sensor_msgs/LaserScan" => Self::LaserScan,
            "sensor_msgs/Imu" => Self::Imu,
            "sensor_msgs/Range" => Self::Range,
            "sensor_msgs/Image" => Self::Image,
            "sensor_msgs/CompressedImage" => Self::CompressedImage,
            _ => return None,
        })
    }

    /// Whether it gives a place and no memory.
    pub fn is_pose(self) -> bool {
        self <= Self::PoseStamped
    }

    /// Reads a message in CDR.
    pub fn read(self, bytes: &[u8]) -> Result<Message<'_>> {
        let mut cdr = Cdr::new(bytes)?;
        let (_, frame) = header(&mut cdr)?;
        Ok(match self {
            Self::PoseWithCovarianceStamped | Self::Odometry | Self::PoseStamped => {
                if self == Self::Odometry {
                    let _child_frame = cdr.bytes()?;
                }
                let [x, y, z] = cdr.f64s()?;
                // A robot on a floor reports a height of exactly zero.
                let place = Place { x, y, z: (z != 0.0).then_some(z) };
                let orientation = Orientation::new(cdr.f64s()?).ok();
                // As in tf2, `/map` and `map` are one frame.
                let frame = String::from_utf8_lossy(frame);
                let frame = frame.trim_end_matches('\0').trim_start_matches('/');
                let frame = (!frame.is_empty()).then(|| frame.into());
                Message::Pose(Pose { place, orientation, frame })
            }
            Self::LaserScan => {
                let [angle_min, _, angle_step, _, _, least, most] = cdr.f32s()?;
                let ranges = cdr.f32_sequence()?.map(|range| within(range, least, most)).collect();
                Message::Scan(Scan { angle_min, angle_step, ranges })
            }
            Self::Imu => {
                let _orientation = cdr.f64s::<{ 4 + 9 }>()?;
                let [roll, pitch, yaw, ..] = cdr.f64s::<{ 3 + 9 }>()?;
                let [x, y, z] = cdr.f64s()?;
                Message::Imu([x, y, z, roll, pitch, yaw].map(|value| value as f32))
            }
            Self::Range => {
                let _radiation = cdr.u8()?;
                let [_field_of_view, least, most, range] = cdr.f32s()?;
                Message::Range(within(range, least, most))
            }
            Self::Image => Message::Image(Image::read(&mut cdr)?),
            Self::CompressedImage => Message::CompressedImage(cdr.text()?, cdr.bytes()?),
        })
    }
}

/// The stamp in a message's header, unless it was left at zero.
pub fn stamp(bytes: &[u8]) -> Result<Option<Time>> {
    Ok(Some(header(&mut Cdr::new(bytes)?)?.0).filter(|time| time.0 != 0))
}

/// The stamp and the frame's name.
fn header<'a>(cdr: &mut Cdr<'a>) -> Result<(Time, &'a [u8])> {
    let (seconds, nanoseconds, frame) = (cdr.u32()? as i32, cdr.u32()?, cdr.bytes()?);
    Ok((Time(i64::from(seconds) * 1_000_000_000 + i64::from(nanoseconds)), frame))
}

/// By REP 117, minus infinity is too near to measure. All else outside the limits is no return.
fn within(range: f32, least: f32, most: f32) -> f32 {
    let most = if most.is_normal() && most > 0.0 { most } else { RANGE_MAX };
    let least = least.max(0.0).min(most);
    match range {
        f32::NEG_INFINITY => least,
        _ if (least..=most).contains(&range) => range,
        _ => most,
    }
}
