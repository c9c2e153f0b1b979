//! The ROS messages that make memories and poses.
//!
//! Their layouts are fixed, and the same in ROS 1 and ROS 2 but for the header. So a type's name is
//! enough, and its definition is never parsed.

mod fields;
mod image;
mod ranges;

use std::borrow::Cow;

use dormouse::Time;
pub use fields::Encoding;
use fields::FieldReader;
pub use image::Image;
pub use ranges::Scan;

use crate::Result;

/// In square metres. A pose this uncertain is how a publisher says that it has no position.
const VARIANCE_MAX: f64 = 1e4;

/// A type of message that is understood. Those that hold a pose come first, in order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "they are ROS's own names")]
pub enum Type {
    TfMessage,
    PoseWithCovarianceStamped,
    Odometry,
    PoseStamped,
    LaserScan,
    Imu,
    Range,
    Image,
    CompressedImage,
}

/// A message that has been read.
pub struct Message<'a> {
    /// It is empty for `/tf`, where each transform has its own.
    pub header: Header<'a>,
    /// What it says.
    pub body: Body<'a>,
}

/// When and in which frame.
#[derive(Clone, Default)]
pub struct Header<'a> {
    /// `None` if it was left at zero.
    pub stamp: Option<Time>,
    /// Without a leading slash, since tf2 takes `/map` and `map` for one frame.
    pub frame: Cow<'a, str>,
}

/// What a message says.
pub enum Body<'a> {
    /// Where frames are: one link from a pose or from odometry, and any number from `/tf`.
    Links(Vec<Link<'a>>),
    /// A laser's sweep.
    Scan(Scan<'a>),
    /// Acceleration in m/s² and then turning in rad/s, each about x, y and z.
    Imu([f32; 6]),
    /// Metres, within the sensor's limits, or `None` for a reading that is not valid.
    Range(Option<f32>),
    /// Raw pixels.
    Image(Image<'a>),
    /// The name of a format, and a file in it.
    CompressedImage(&'a str, &'a [u8]),
}

/// The pose of a child frame in the frame of the header.
#[derive(Clone)]
pub struct Link<'a> {
    /// Its stamp, and the parent frame.
    pub header: Header<'a>,
    /// It is empty if the message does not name it.
    pub child: Cow<'a, str>,
    /// In metres.
    pub position: [f64; 3],
    /// Its x, y, z and w, which may have been left at zero.
    pub quaternion: [f64; 4],
}

impl Type {
    /// From `sensor_msgs/msg/Imu`, or ROS 1's `sensor_msgs/Imu`.
    pub fn named(name: &str) -> Option<Self> {
        Some(match &*name.replacen("/msg/", "/", 1) {
            "tf2_msgs/TFMessage" | "tf/tfMessage" => Self::TfMessage,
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

    /// Whether it makes memories. The other types give poses.
    pub fn is_sensor(self) -> bool {
        self > Self::PoseStamped
    }

    /// Reads a message. Pixels and ranges are only borrowed, so it takes no longer for a large one.
    pub fn read(self, bytes: &[u8], encoding: Encoding) -> Result<Message<'_>> {
        let fields = &mut FieldReader::new(bytes, encoding)?;
        let header = if self == Self::TfMessage { Header::default() } else { read_header(fields)? };
        let body = match self {
            Self::TfMessage => {
                let links = (0..fields.u32()?).map(|_| {
                    let (header, child) = (read_header(fields)?, read_frame(fields)?);
                    read_link(header, child, fields)
                });
                Body::Links(links.collect::<Result<_>>()?)
            }
            Self::PoseWithCovarianceStamped => {
                let link = read_link(header.clone(), "".into(), fields)?;
                Body::Links(if is_uncertain(fields)? { Vec::new() } else { vec![link] })
            }
            Self::Odometry => {
                let link = read_link(header.clone(), read_frame(fields)?, fields)?;
                // Odometry's variance may grow without bound, so it counts only beside zeros.
                let is_unknown = is_uncertain(fields)? && link.position[..2] == [0.0; 2];
                Body::Links(if is_unknown { Vec::new() } else { vec![link] })
            }
            Self::PoseStamped => Body::Links(vec![read_link(header.clone(), "".into(), fields)?]),
            Self::LaserScan => Body::Scan(Scan::read(fields)?),
            Self::Imu => {
                let _orientation = fields.f64s::<{ 4 + 9 }>()?;
                let [roll, pitch, yaw, ..] = fields.f64s::<{ 3 + 9 }>()?;
                let [x, y, z] = fields.f64s()?;
                Body::Imu([x, y, z, roll, pitch, yaw].map(|value| value as f32))
            }
            Self::Range => Body::Range(ranges::read_range(fields)?),
            Self::Image => Body::Image(Image::read(fields)?),
            Self::CompressedImage => Body::CompressedImage(fields.text()?, fields.bytes()?),
        };
        Ok(Message { header, body })
    }
}

fn read_header<'a>(fields: &mut FieldReader<'a>) -> Result<Header<'a>> {
    let seconds = match fields.encoding {
        Encoding::Cdr => i64::from(fields.u32()? as i32),
        Encoding::Ros1 => {
            let _sequence_number = fields.u32()?;
            i64::from(fields.u32()?)
        }
    };
    let stamp = seconds * 1_000_000_000 + i64::from(fields.u32()?);
    Ok(Header { stamp: (stamp != 0).then_some(Time(stamp)), frame: read_frame(fields)? })
}

fn read_frame<'a>(fields: &mut FieldReader<'a>) -> Result<Cow<'a, str>> {
    let name = fields.bytes()?;
    let name = name.strip_suffix(b"\0").unwrap_or(name);
    Ok(String::from_utf8_lossy(name.strip_prefix(b"/").unwrap_or(name)))
}

fn read_link<'a>(
    header: Header<'a>,
    child: Cow<'a, str>,
    fields: &mut FieldReader<'a>,
) -> Result<Link<'a>> {
    Ok(Link { header, child, position: fields.f64s()?, quaternion: fields.f64s()? })
}

/// Reads the variance of x, with which a pose's covariance begins.
fn is_uncertain(fields: &mut FieldReader<'_>) -> Result<bool> {
    let [variance] = fields.f64s()?;
    Ok(variance.abs() >= VARIANCE_MAX || variance < 0.0)
}
