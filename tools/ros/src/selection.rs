//! Which topics are read.

use crate::{Clock, Error, Result, Type};

/// A pose on a topic with such a word is where the robot should be, or where something else is.
const NOT_THE_ROBOT: [&str; 12] = [
    "goal", "target", "initial", "setpoint", "clicked", "waypoint", "desired", "marker", "aruco",
    "apriltag", "object", "detect",
];

/// What the user chose. The default reads every sensor, and finds clocks and poses by itself.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The only sensors to read, if any are given.
    pub topics: Vec<String>,
    /// The topic that gives the robot's pose.
    pub pose: Option<String>,
    /// The clock that gives all times.
    pub clock: Option<Clock>,
}

impl Selection {
    /// The type to read a topic's messages as.
    ///
    /// # Errors
    /// [`Error::NotSelected`] says why the topic is left out.
    pub fn choose(&self, topic: &str, type_name: &str) -> Result<Type> {
        self.type_or_reason(topic, type_name).map_err(Error::NotSelected)
    }

    fn type_or_reason(&self, topic: &str, type_name: &str) -> Result<Type, &'static str> {
        let kind = Type::named(type_name)
            .ok_or("its type is not a scan, IMU reading, range, image or pose")?;
        let is_named = |name: &String| Self::is_same_topic(name, topic);
        if kind.is_sensor() {
            if !self.topics.is_empty() && !self.topics.iter().any(is_named) {
                return Err("the option `topics` does not name it");
            }
        } else if kind == Type::TfMessage {
            if !matches!(topic.rsplit('/').next(), Some("tf" | "tf_static")) {
                return Err("transforms are read only from tf and tf_static");
            }
        } else if let Some(pose) = &self.pose {
            if !is_named(pose) {
                return Err("the option `pose` names another topic");
            }
        } else if NOT_THE_ROBOT.iter().any(|word| topic.to_lowercase().contains(word)) {
            return Err(
                "its name suggests a goal or an object; if it is the robot's pose, name it with \
                 the option `pose`",
            );
        }
        Ok(kind)
    }

    /// Whether two names are the same but for a leading slash, which users may leave out.
    pub fn is_same_topic(topic: &str, other: &str) -> bool {
        topic.trim_start_matches('/') == other.trim_start_matches('/')
    }
}
