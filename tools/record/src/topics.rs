//! Which of a graph's topics to listen to.

use dormouse_ros::{Selection, Type};

/// A topic that is being published.
#[derive(Clone, Debug, PartialEq)]
pub struct PublishedTopic {
    /// Such as `/scan`.
    pub name: String,
    /// Such as `sensor_msgs/msg/LaserScan`.
    pub type_name: String,
    /// Whether every publisher sends again what was lost.
    pub is_reliable: bool,
    /// Their GUIDs.
    pub publishers: Vec<[u8; 16]>,
}

/// What a topic's messages are for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TopicRole {
    Clock,
    /// Transforms that are published once, and hold from then on.
    StaticTransforms,
    Poses(Type),
    Pictures(Type),
    /// Scans, IMU readings and ranges.
    Readings(Type),
}

impl TopicRole {
    /// `None` if the topic is of no use, or not selected.
    pub fn of(name: &str, type_name: &str, selection: &Selection) -> Option<Self> {
        if (name, type_name) == ("/clock", "rosgraph_msgs/msg/Clock") {
            return Some(Self::Clock);
        }
        Some(match selection.choose(name, type_name).ok()? {
            Type::TfMessage if name.ends_with("tf_static") => Self::StaticTransforms,
            kind @ (Type::Image | Type::CompressedImage) => Self::Pictures(kind),
            kind if kind.is_sensor() => Self::Readings(kind),
            kind => Self::Poses(kind),
        })
    }
}

/// Why a topic of pictures is left out when the user has named none. `is_delivering` tells whether
/// another topic is published and has not proved silent.
pub fn reason_to_leave_out(name: &str, is_delivering: impl Fn(&str) -> bool) -> Option<String> {
    // Listening would cost the camera's driver and the network much, only to read the encoding.
    if is_named_for_depth(name) {
        return Some("it holds depth images".into());
    }
    // `image_transport` offers each camera's pictures again below their topic, and compresses them
    // only while somebody listens.
    let (raw, transport) = name.rsplit_once('/')?;
    let is_copy = matches!(transport, "compressed" | "zstd") && is_delivering(raw);
    is_copy.then(|| format!("it repeats {raw}"))
}

/// A name such as `/depth_camera/image` is not enough, since such a camera has colours too.
fn is_named_for_depth(name: &str) -> bool {
    let name = name.trim_end_matches("/compressed").to_lowercase();
    let is_depth =
        |part: &str| matches!(part, "depth" | "depth_registered") || part.contains("depth_to_");
    name.split('/').any(is_depth)
        || name.rsplit('/').next().is_some_and(|last| last.contains("depth"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_camera_is_heard_once_and_without_its_depth() {
        let reason = |name| reason_to_leave_out(name, |raw| raw == "/front/image");
        assert_eq!(reason("/front/image"), None);
        assert_eq!(reason("/front/image/compressed").unwrap(), "it repeats /front/image");
        assert_eq!(reason("/rear/image/compressed"), None);
        assert_eq!(reason("/depth_camera/image"), None);
        for depth in [
            "/front/depth/image_rect_raw",
            "/rear/image/compressedDepth",
            "/camera/aligned_depth_to_color/image_raw",
            "/camera/depth_image/compressed",
        ] {
            assert_eq!(reason(depth).unwrap(), "it holds depth images");
        }
    }
}
