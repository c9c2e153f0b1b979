//! A landmark: a view that the robot can know again, and the pose from which it had that view.

use std::collections::BTreeMap;

use dormouse::MemoryId;
use dormouse_brain::senses::Pose;

use super::kalman::{Estimate, Sighting, wrapped};
use super::skyline::Skyline;
use crate::{Build, Readings};

/// A sonar that reads this much has had no echo.
pub(super) const NO_ECHO_METRES: f32 = 3.99;
/// What is nearer than this looks different a step later.
const ROOM_METRES: f32 = 0.5;
/// Two ranges are alike if they differ by less than so many metres plus this share.
const RANGE_SLACK_METRES: f32 = 0.4;
const RANGE_SLACK_SHARE: f32 = 0.1;
/// A sonar gives the nearest thing in its cone, so what the camera sees there is a little farther.
const DEPTH_FACTOR: f32 = 1.15;
/// A smaller correction is not worth a write.
const MOVED_METRES: f32 = 0.02;
const MOVED_RADIANS: f32 = 0.01;

/// By their numbers, which are below [`LANDMARKS_MAX`].
pub(super) type Landmarks = BTreeMap<usize, Landmark>;
/// Enough for about 400 m² of floor.
pub(super) const LANDMARKS_MAX: usize = 4000;

/// What the camera and the sonars say of a place.
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct View {
    skyline: Skyline,
    ranges: [f32; 3],
}

pub(super) struct Landmark {
    pub view: View,
    pub estimate: Estimate,
    /// False until the robot knows that it was not lost when it noted this.
    pub is_trusted: bool,
    /// Whether it was seen since the last save.
    pub was_seen: bool,
    /// The pose that the store has for it, once it is saved.
    pub saved: Option<Pose>,
    /// Known once it has been read from the store.
    pub memory: Option<MemoryId>,
}

impl View {
    /// `None` if the camera is off or faces a blank wall, or a sonar has a fault and so reads zero.
    pub fn new(readings: &Readings) -> Option<Self> {
        let (skyline, ranges) = (Skyline::new(&readings.frame)?, readings.ranges);
        ranges.iter().all(|&range| range > 0.0).then_some(Self { skyline, ranges })
    }

    /// Whether it would make a good landmark.
    pub fn is_memorable(&self) -> bool {
        let [_, ahead, _] = self.ranges;
        ahead > ROOM_METRES && self.ranges.iter().all(|&range| range < NO_ECHO_METRES)
    }

    /// Whether the sonars say that an earlier view may be of this place. That is quick to tell.
    pub fn has_ranges_like(&self, then: &Self) -> bool {
        self.ranges
            .into_iter()
            .zip(then.ranges)
            .all(|(now, then)| (now - then).abs() < RANGE_SLACK_METRES + RANGE_SLACK_SHARE * then)
    }

    /// What this shares with an earlier view that [has like ranges](Self::has_ranges_like), if their
    /// pictures fit. This is the slow part, so a tick may ask it of only a few landmarks.
    pub fn recognise(&self, then: &Self, build: &Build) -> Option<Sighting> {
        let alignment = self.skyline.align(&then.skyline)?;
        let [bearing_now, bearing_then] =
            [alignment.now, alignment.then].map(|share| share * build.camera_degrees.to_radians());
        let aside = |bearing: f32| (bearing - bearing_then).abs();
        let sonars = build.sonar_bearings().into_iter().zip(then.ranges);
        let (_, range) = sonars.min_by(|a, b| aside(a.0).total_cmp(&aside(b.0)))?;
        Some(Sighting { bearing_now, bearing_then, depth: DEPTH_FACTOR * (build.radius + range) })
    }
}

impl Landmark {
    pub fn new(view: View, estimate: Estimate) -> Self {
        Self { view, estimate, is_trusted: false, was_seen: false, saved: None, memory: None }
    }

    /// Whether it is so near to a pose, and faces so nearly the same way.
    pub fn is_within(&self, metres: f32, radians: f32, of: Pose) -> bool {
        let pose = self.estimate.pose;
        (pose.x - of.x).powi(2) + (pose.y - of.y).powi(2) <= metres * metres
            && wrapped(pose.heading - of.heading).abs() <= radians
    }

    pub fn has_moved_from(&self, pose: Pose) -> bool {
        !self.is_within(MOVED_METRES, MOVED_RADIANS, pose)
    }

    /// Whether the store lacks it, or has an outdated pose for it.
    pub fn needs_writing(&self) -> bool {
        self.is_trusted && self.saved.is_none_or(|saved| self.has_moved_from(saved))
    }
}

pub(super) fn trusted(landmarks: &Landmarks) -> impl Iterator<Item = (&usize, &Landmark)> {
    landmarks.iter().filter(|(_, landmark)| landmark.is_trusted)
}
