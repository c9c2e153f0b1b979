//! The robot's pose from topics of poses and odometry, for when `/tf` does not give it.
//!
//! 1. Topics that are about another robot or object are left out, as are those with no x and y.
//! 2. Of the rest, those whose namespace is nearest to the sensor's stay.
//! 3. They are ranked: poses in the map before others, then a localiser before odometry, and a bare
//!    `PoseStamped` last.
//! 4. The first that has a pose at the query's time gives it. If another of the same rank puts the
//!    robot over a metre away, the query gets no pose.
//!
//! So with `/amcl_pose`, `/odom` and `/ball`, a scan gets its pose from `/amcl_pose`, or from
//! `/odom` before the localiser has started, and never from `/ball`.

use std::cmp::Reverse;
use std::sync::Arc;

use super::frames::{FrameId, FrameRole, Frames};
use super::located::Unplaced;
use super::times::MessageTimes;
use super::track::{Estimate, Track, TrackKind};
use super::tree::Lookup;
use crate::{Link, Transform, Type};

/// Far more than a robot has.
const TOPICS_MAX: usize = 256;
/// In seconds. Between a localiser's poses that lie further apart, odometry knows the way better.
const LOCALISER_GAP_MAX: f64 = 0.5;
/// How many metres odometry may carry a localiser's last pose.
const CARRY_MAX: f64 = 5.0;
/// In metres and in radians. A localiser is silent until the robot has moved about this far.
const LOCALISER_STEP_MAX: f64 = 0.3;
/// In metres. Two topics of equal rank that differ by more are not about the same thing.
const DISAGREEMENT_MAX: f64 = 1.0;

/// The poses that one topic gives in one frame.
pub struct PoseTopic {
    pub name: Arc<str>,
    kind: Type,
    pub frame: FrameId,
    /// The frame whose pose it is, which only odometry names.
    pub child: FrameId,
    pub track: Track,
    /// Whether none of its quaternions was left at zero.
    has_quaternions: bool,
}

#[derive(Default)]
pub struct PoseTopics {
    pub all: Vec<PoseTopic>,
}

impl PoseTopics {
    pub fn add(
        &mut self,
        name: &Arc<str>,
        kind: Type,
        [frame, child]: [FrameId; 2],
        times: MessageTimes,
        link: &Link<'_>,
        frames: &Frames,
    ) {
        let has_orientation = Transform::new([0.0; 3], link.quaternion).is_some();
        let quaternion = if has_orientation { link.quaternion } else { [0.0, 0.0, 0.0, 1.0] };
        let Some(pose) = Transform::new(link.position, quaternion) else { return };
        // A tracker that is lost sends all zeros.
        if !has_orientation && link.position == [0.0; 3] {
            return;
        }
        let is_this = |topic: &PoseTopic| {
            (&topic.name, topic.kind, topic.frame, topic.child) == (name, kind, frame, child)
        };
        if !self.all.iter().any(is_this) && self.all.len() < TOPICS_MAX {
            let is_odometry = match frames.role(frame) {
                FrameRole::Map => false,
                role => role == FrameRole::Odom || kind == Type::Odometry,
            };
            self.all.push(PoseTopic {
                name: name.clone(),
                kind,
                frame,
                child,
                track: Track::new(if is_odometry { TrackKind::Odometry } else { TrackKind::Other }),
                has_quaternions: true,
            });
        }
        let Some(topic) = self.all.iter_mut().find(|topic| is_this(topic)) else { return };
        topic.track.push(times, pose);
        topic.has_quaternions &= has_orientation;
    }

    /// The topics that may give a sensor's pose, the best first. One that the user named is trusted
    /// to be this robot's; otherwise `is_foreign` says whether a topic is another's.
    pub fn ranked(
        &self,
        sensor: &str,
        is_named: bool,
        is_foreign: impl Fn(&str) -> bool,
        frames: &Frames,
    ) -> Result<Vec<&PoseTopic>, Unplaced> {
        // A pose in the frame of a camera is that of something which the camera sees.
        let is_of_robot = |topic: &&PoseTopic| {
            let name = frames.name(topic.frame);
            let is_on_robot = frames.role(topic.frame) == FrameRole::Part || name.contains("base_");
            is_named || ((topic.kind == Type::Odometry || !is_on_robot) && !is_foreign(&topic.name))
        };
        let mut topics: Vec<_> = self.all.iter().filter(is_of_robot).collect();
        if topics.is_empty() {
            return Err(Unplaced::NoPoses);
        }
        let has_robot_moved = topics.iter().any(|topic| topic.track.coverage.has_moved);
        topics.retain(|topic| {
            is_named
                || topic.track.coverage.has_position
                || (!has_robot_moved && topic.may_be_parked())
        });
        // A `PoseStamped` may be about any object, so even a nearer namespace does not put it
        // first.
        let is_plain = |topic: &&PoseTopic| topic.kind == Type::PoseStamped;
        let is_near = |topic: &PoseTopic| is_within(sensor, &topic.name);
        if topics.iter().any(|topic| !is_plain(topic) && is_near(topic)) {
            topics.retain(|topic| !is_plain(topic));
        }
        let nearest = topics.iter().map(|topic| shared_namespaces(&topic.name, sensor)).max();
        let nearest = nearest.ok_or(Unplaced::NoPosition)?;
        topics.retain(|topic| shared_namespaces(&topic.name, sensor) == nearest);
        topics.sort_by_key(|topic| (topic.rank(frames), &topic.name));
        Ok(topics)
    }
}

impl PoseTopic {
    /// Whether x and y may be zero because the robot has not moved, and not because the topic
    /// carries only a depth or an attitude.
    fn may_be_parked(&self) -> bool {
        let coverage = &self.track.coverage;
        if self.kind == Type::Odometry {
            !coverage.has_changed_height
        } else {
            !coverage.has_height && !coverage.has_changed
        }
    }

    pub fn is_of_moving_robot(&self) -> bool {
        self.kind != Type::PoseStamped && self.track.coverage.has_moved
    }

    /// A satellite receiver knows no heading, and `robot_localization` then publishes none at all.
    pub fn has_orientation(&self) -> bool {
        let is_satellite = || ["gps", "gnss"].iter().any(|word| self.name.contains(word));
        self.has_quaternions && (self.track.coverage.has_turned || !is_satellite())
    }

    /// The lower, the better.
    fn rank(&self, frames: &Frames) -> impl Ord + use<> {
        // A `PoseStamped` may be about any object, so it comes last even if it is in the map.
        let is_plain = self.kind == Type::PoseStamped;
        (is_plain, Reverse(frames.role(self.frame) == FrameRole::Map), self.kind)
    }

    /// Whether two topics of one rank may be about different things. Two kinds of odometry drift
    /// apart, and are still about one robot.
    fn may_conflict_with(&self, other: &Self, frames: &Frames) -> bool {
        let last_name = |topic: &Self| topic.name.rsplit('/').next().map(str::to_owned);
        let may_differ = if self.kind == Type::Odometry {
            last_name(self) == last_name(other) && self.child != other.child
        } else {
            self.frame == other.frame
        };
        self.name != other.name && self.rank(frames) == other.rank(frames) && may_differ
    }

    /// The pose at the query's time. Between a localiser's rare poses, `odometry` carries the last
    /// on.
    fn at(&self, odometry: Option<&Self>, lookup: Lookup<'_>) -> Result<Estimate, Unplaced> {
        let neighbours = self.track.neighbours(lookup.query, lookup.clock)?;
        let estimate = self.track.between(&neighbours);
        let Some((last, from)) = neighbours.before else { return estimate };
        let is_dense = neighbours.after.is_some_and(|(_, to)| to - from <= LOCALISER_GAP_MAX);
        if self.kind != Type::PoseWithCovarianceStamped || is_dense || from == 0.0 {
            return estimate;
        }
        let (pose, run) = (self.track.pose(last), self.track.run(last).cloned());
        let known = Estimate { run, is_by_stamp: neighbours.is_by_stamp, ..Estimate::fixed(pose) };
        if let Some(motion) =
            odometry.and_then(|odometry| self.motion_since(last, odometry, lookup))
        {
            return Ok(known.then(motion));
        }
        let has_stood = neighbours.after.is_some_and(|(next, _)| {
            let next = self.track.pose(next);
            pose.distance(next).max(pose.angle(next)) <= LOCALISER_STEP_MAX
        });
        estimate.or_else(|reason| if has_stood { Ok(known) } else { Err(reason) })
    }

    /// How odometry says that the robot has moved since this topic's pose `at`.
    fn motion_since(&self, at: usize, odometry: &Self, lookup: Lookup<'_>) -> Option<Estimate> {
        let (track, then) = (&odometry.track, self.track.timeline.query(at));
        let [start, end] = [&then, lookup.query].map(|query| {
            let neighbours = track.neighbours(query, lookup.clock).ok()?;
            Some((neighbours.before.or(neighbours.after)?.0, track.between(&neighbours).ok()?))
        });
        let ((from, start), (to, end)) = start.zip(end)?;
        let is_sound = self.has_orientation()
            && odometry.has_orientation()
            && start.run == end.run
            && track.length([from, to]) <= CARRY_MAX;
        is_sound.then(|| Estimate { run: None, ..start.inverse().then(end) })
    }
}

/// The first of the ranked topics that has a pose at the query's time, and that pose.
pub fn best<'a>(
    ranked: &[&'a PoseTopic],
    lookup: Lookup<'_>,
) -> Result<(&'a PoseTopic, Estimate), Unplaced> {
    let odometry = ranked.iter().copied().find(|topic| topic.kind == Type::Odometry);
    let (mut first_reason, mut is_final) = (None, true);
    // A `PoseStamped` may be about any object, so it never fills the gaps of a better topic.
    let is_usable =
        |topic: &&&PoseTopic| topic.kind != Type::PoseStamped || ranked[0].kind == topic.kind;
    for &topic in ranked.iter().filter(is_usable) {
        match topic.at(odometry, lookup) {
            Ok(estimate) => {
                let disagrees = |other_topic: &&PoseTopic| {
                    let is_far =
                        |other: Estimate| other.pose.distance(estimate.pose) > DISAGREEMENT_MAX;
                    topic.may_conflict_with(other_topic, lookup.frames)
                        && other_topic.at(odometry, lookup).is_ok_and(is_far)
                };
                if ranked.iter().any(disagrees) {
                    return Err(Unplaced::TopicsDisagree);
                }
                return Ok((
                    topic,
                    Estimate { is_final: is_final && estimate.is_final, ..estimate },
                ));
            }
            Err(reason) => {
                is_final &= reason.is_final();
                first_reason.get_or_insert(reason);
            }
        }
    }
    Err(first_reason.unwrap_or(Unplaced::NoPoses))
}

/// How many leading namespaces two topics share: one for `/r1/scan` and `/r1/wheels/odom`.
pub fn shared_namespaces(topic: &str, other: &str) -> usize {
    fn namespaces(topic: &str) -> impl Iterator<Item = &str> {
        topic
            .rsplit_once('/')
            .map_or("", |(path, _)| path)
            .split('/')
            .filter(|part| !part.is_empty())
    }
    namespaces(topic).zip(namespaces(other)).take_while(|(a, b)| a == b).count()
}

/// Whether a topic lies in or below the namespace of another, as `/r1/front/scan` does of `/r1/tf`.
pub fn is_within(topic: &str, other: &str) -> bool {
    shared_namespaces(topic, other) == shared_namespaces(other, other)
}
