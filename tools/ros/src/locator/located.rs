//! What the locator says of a message.

use std::fmt;
use std::sync::Arc;

use dormouse::{Memory, Orientation, Place, Time};

use super::times::DELAY_MAX;
use crate::Clock;

/// When and where a sensor's message was made.
#[derive(Clone, Debug)]
pub struct Located {
    /// When the message was made.
    pub time: Time,
    /// Which of the message's two times that is.
    pub clock: Clock,
    /// How many seconds its stamp is behind its log time, if it has a stamp.
    pub lag: Option<f64>,
    /// Where the message was made, or why that is not known.
    pub pose: Result<Placed, Unplaced>,
    /// Whether the answer would stay the same if more poses arrived.
    pub is_final: bool,
}

impl Located {
    /// Gives a memory this time and pose.
    pub fn apply(&self, memory: &mut Memory) {
        memory.time = Some(self.time);
        if let Ok(Placed { place, orientation, frame, .. }) = &self.pose {
            (memory.place, memory.orientation) = (Some(*place), *orientation);
            memory.frame.clone_from(frame);
        }
    }

    /// Says which clock gave the time, and why. The words complete "the time is …".
    pub fn explain_time(&self) -> String {
        match (self.clock, self.lag) {
            (Clock::Log, None) => "the log time, as the stamp is zero or repeats".into(),
            (Clock::Log, Some(lag)) => {
                let side = if lag < 0.0 { "ahead of" } else { "behind" };
                format!("the log time; the stamp is {:.3} s {side} it", lag.abs())
            }
            (Clock::Stamp, Some(lag)) if lag.abs() > DELAY_MAX => {
                let side = if lag < 0.0 { "behind" } else { "ahead of" };
                format!("the stamp; the log time is {:.3} s {side} it", lag.abs())
            }
            (Clock::Stamp, _) => "the stamp".into(),
        }
    }
}

/// A pose, and where it came from.
#[derive(Clone, Debug)]
pub struct Placed {
    /// The position.
    pub place: Place,
    /// `None` if its topic leaves the quaternion at zero.
    pub orientation: Option<Orientation>,
    /// The frame. If that starts afresh at each boot, `@` and the name of the run follow.
    pub frame: Option<String>,
    /// The topic that gave it.
    pub source: Arc<str>,
    /// Whether it is the sensor's own pose. It is the robot's where `/tf` does not lead to the
    /// sensor.
    pub is_of_sensor: bool,
    /// Which times matched the message with the poses.
    pub matched_by: Clock,
}

impl Placed {
    /// Whether both have the same frame and came about in the same way.
    pub fn has_same_origin(&self, other: &Self) -> bool {
        (&self.frame, &self.source, self.is_of_sensor, self.matched_by)
            == (&other.frame, &other.source, other.is_of_sensor, other.matched_by)
    }

    /// Says whose pose it is, and where it came from. The words complete "the pose is …".
    pub fn explain(&self) -> String {
        let whose = if self.is_of_sensor { "sensor" } else { "robot" };
        let frame = self.frame.as_ref().map_or("no named frame".into(), |name| format!("{name:?}"));
        let clock = if self.matched_by == Clock::Stamp { "stamp" } else { "log time" };
        format!("the {whose}'s in {frame}, from {}, matched by {clock}", self.source)
    }
}

/// Why a message has no pose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "each has its sentence in `Display`")]
pub enum Unplaced {
    NoPoses,
    NoPosition,
    BeforeThePoses,
    AfterThePoses,
    InAGap,
    NoCommonClock,
    TopicsDisagree,
}

impl Unplaced {
    /// Whether the message will still have no pose after more poses have arrived.
    pub(super) fn is_final(self) -> bool {
        matches!(self, Self::BeforeThePoses | Self::InAGap | Self::TopicsDisagree)
    }
}

impl fmt::Display for Unplaced {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NoPoses => "neither /tf nor a pose topic says where the robot is in map or odom",
            Self::NoPosition => {
                "x and y are always zero in the pose topics, which carry only a depth or an \
                 attitude"
            }
            Self::BeforeThePoses => "the poses begin later",
            Self::AfterThePoses => "the poses end earlier",
            Self::InAGap => "the poses have a gap there",
            Self::NoCommonClock => {
                "neither stamps nor log times show which pose belongs to which message"
            }
            Self::TopicsDisagree => "two pose topics disagree; choose one with the option `pose`",
        })
    }
}
