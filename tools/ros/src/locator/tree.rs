//! The tree of frames that `/tf` and `/tf_static` describe.
//!
//! Each frame has one parent at a time. A sensor's pose is the product of the links from its frame
//! up to a frame that is fixed to the world: `map → odom → base_link → laser`, say.
//!
//! Each link is looked up at the query's time, and the walk up stops at the first link that has no
//! pose then. So before a localiser has published `map → odom`, the answer is a pose in `odom`.

use std::collections::BTreeMap;

use dormouse::Time;

use super::coverage::Coverage;
use super::frames::{FrameId, FrameRole, Frames};
use super::located::Unplaced;
use super::timeline::Query;
use super::times::MessageTimes;
use super::track::{Estimate, Track, TrackKind};
use crate::{Clock, Transform};

/// Longer chains are taken for loops.
const DEPTH_MAX: usize = 64;
/// How many parents one frame may have over a recording.
const PARENTS_MAX: usize = 16;

#[derive(Default)]
pub struct Tree {
    /// By child.
    edges: BTreeMap<FrameId, Vec<Edge>>,
}

struct Edge {
    parent: FrameId,
    motion: Motion,
    /// Whether it puts the robot at the origin without knowing where the robot is.
    is_placeless: bool,
}

enum Motion {
    /// Each pose with the log time of its message. A pose holds until the next one is logged.
    Static(Vec<(Time, Transform)>),
    Moving(Box<Track>),
}

/// A query, with what is needed to answer it.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    pub query: &'a Query<'a>,
    pub clock: Option<Clock>,
    pub frames: &'a Frames,
}

impl Tree {
    pub fn add(
        &mut self,
        [parent, child]: [FrameId; 2],
        times: MessageTimes,
        pose: Transform,
        is_static: bool,
        frames: &Frames,
    ) {
        let edges = self.edges.entry(child).or_default();
        let is_this = |edge: &Edge| {
            edge.parent == parent && matches!(edge.motion, Motion::Static(_)) == is_static
        };
        if !edges.iter().any(is_this) && edges.len() < PARENTS_MAX {
            let kind = match (frames.role(parent), frames.role(child)) {
                (FrameRole::Map | FrameRole::Odom, FrameRole::Map | FrameRole::Odom) => {
                    TrackKind::Correction
                }
                (FrameRole::Odom, _) | (FrameRole::Unknown, FrameRole::Base) => TrackKind::Odometry,
                _ => TrackKind::Other,
            };
            let edge = |motion| Edge { parent, motion, is_placeless: false };
            if is_static {
                edges.push(edge(Motion::Static(Vec::new())));
            } else {
                // Moving links come first, since a static one would answer for all times.
                edges.insert(0, edge(Motion::Moving(Track::new(kind).into())));
            }
        }
        match edges.iter_mut().find(|edge| is_this(edge)).map(|edge| &mut edge.motion) {
            Some(Motion::Static(poses)) if poses.last().is_none_or(|last| last.1 != pose) => {
                poses.push((times.logged, pose));
            }
            Some(Motion::Moving(track)) => track.push(times, pose),
            _ => {}
        }
    }

    pub fn tracks(&mut self) -> impl Iterator<Item = &mut Track> {
        self.edges.values_mut().flatten().filter_map(|edge| match &mut edge.motion {
            Motion::Moving(track) => Some(&mut **track),
            Motion::Static(_) => None,
        })
    }

    /// Keeps only the last `count` poses of each static link.
    pub fn forget_static(&mut self, count: usize) {
        for edge in self.edges.values_mut().flatten() {
            if let Motion::Static(poses) = &mut edge.motion {
                poses.drain(..poses.len().saturating_sub(count));
            }
        }
    }

    /// Sets aside the links from a fixed frame that carry only an attitude or a depth, as an IMU's
    /// filter publishes, or that are placeholders. `has_robot_moved` is what other topics say.
    pub fn find_placeless(&mut self, has_robot_moved: bool, frames: &Frames) {
        for (&child, edges) in
            self.edges.iter_mut().filter(|(child, _)| !frames.role(**child).is_fixed())
        {
            let is_base = frames.role(child) == FrameRole::Base;
            for edge in edges.iter_mut().filter(|edge| frames.role(edge.parent).is_fixed()) {
                edge.is_placeless = match &edge.motion {
                    Motion::Static(_) => is_base && has_robot_moved,
                    Motion::Moving(track) => {
                        let Coverage { has_position, has_changed, has_changed_height, .. } =
                            track.coverage;
                        let may_be_parked = !has_changed_height && (is_base || !has_changed);
                        !has_position && (has_robot_moved || !may_be_parked)
                    }
                };
            }
        }
    }

    /// The links from a frame to the parents that it has had.
    fn edges(&self, child: FrameId) -> impl Iterator<Item = &Edge> + Clone {
        self.edges.get(&child).into_iter().flatten().filter(|edge| !edge.is_placeless)
    }

    fn has_parent(&self, child: FrameId) -> bool {
        self.edges(child).next().is_some()
    }

    /// The frame and those above it, whatever the time.
    fn ancestors(&self, frame: FrameId) -> impl Iterator<Item = FrameId> + Clone {
        let parent = |child: &FrameId| Some(self.edges(*child).next()?.parent);
        std::iter::successors(Some(frame), parent).take(DEPTH_MAX)
    }

    /// Whether a frame hangs below one that is fixed to the world.
    pub fn is_anchored(&self, frame: FrameId, frames: &Frames) -> bool {
        let mut edges = self.ancestors(frame).flat_map(|child| self.edges(child));
        edges.any(|edge| self.is_anchor(edge, frames))
    }

    /// Whether an edge's parent is fixed to the world: by its name, or as the root that the robot's
    /// base moves in.
    fn is_anchor(&self, edge: &Edge, frames: &Frames) -> bool {
        let is_odometry =
            matches!(&edge.motion, Motion::Moving(track) if track.kind == TrackKind::Odometry);
        frames.role(edge.parent).is_fixed() || (is_odometry && !self.has_parent(edge.parent))
    }

    /// The robot's base frame: the one above the sensor, or else the only one in the tree. Of
    /// `base_link` and `base_footprint`, it is the one nearer to the root.
    pub fn base(&self, sensor: FrameId, frames: &Frames) -> Option<FrameId> {
        let is_base = |frame: &FrameId| frames.role(*frame) == FrameRole::Base;
        let top = |frame| self.ancestors(frame).filter(is_base).last();
        top(sensor).filter(|base| self.has_parent(*base) || *base != sensor).or_else(|| {
            let is_own = |base: &FrameId| is_base(base) && frames.may_share_robot(*base, sensor);
            let mut bases = self.edges.keys().copied().filter(is_own).filter_map(top);
            bases.next().filter(|first| bases.all(|other| other == *first))
        })
    }

    /// Carries a pose in `frame` up to the map, or else to the highest fixed frame that is reached
    /// at that time. Returns that frame, and the pose in it.
    pub fn to_world_frame(
        &self,
        mut frame: FrameId,
        mut estimate: Estimate,
        lookup: Lookup<'_>,
    ) -> Result<(FrameId, Estimate), Unplaced> {
        let mut best: Result<(FrameId, Estimate), _> = Err(Unplaced::NoPoses);
        for _ in 0..DEPTH_MAX {
            if lookup.frames.role(frame) == FrameRole::Map || !self.has_parent(frame) {
                break;
            }
            // A localiser stamps by the odometry's clock, whichever the sensor has.
            let query = lookup.query.restamped(estimate.stamp.filter(|_| estimate.run.is_some()));
            let restarted = estimate.run.as_ref().and_then(|run| run.restarted);
            let (edge, link) = match self.link(frame, restarted, Lookup { query: &query, ..lookup })
            {
                Ok(link) => link,
                Err(reason) => {
                    let Ok((frame, estimate)) = best else { return Err(reason) };
                    let is_final = estimate.is_final && reason.is_final();
                    return Ok((frame, Estimate { is_final, ..estimate }));
                }
            };
            (frame, estimate) = (edge.parent, link.then(estimate));
            if self.is_anchor(edge, lookup.frames) {
                best = Ok((frame, estimate.clone()));
            }
        }
        best
    }

    /// The pose of `frame` in `other`. `None` if the tree does not join them.
    pub fn pose_in(
        &self,
        frame: FrameId,
        other: FrameId,
        lookup: Lookup<'_>,
    ) -> Option<Result<Estimate, Unplaced>> {
        let above_other = self.ancestors(other);
        let common = self
            .ancestors(frame)
            .find(|candidate| above_other.clone().any(|above| above == *candidate))?;
        let in_common = |mut frame| {
            let mut estimate = Estimate::fixed(Transform::IDENTITY);
            for _ in 0..DEPTH_MAX {
                if frame == common {
                    return Ok(Estimate { run: None, ..estimate });
                }
                let (edge, link) = self.link(frame, None, lookup)?;
                (frame, estimate) = (edge.parent, link.then(estimate));
            }
            Err(Unplaced::NoPoses)
        };
        Some(in_common(other).and_then(|other| Ok(other.inverse().then(in_common(frame)?))))
    }

    /// The link from a frame to the parent that it has at that time. What was logged before `since`
    /// does not count: it was for an `odom` frame that has been reset.
    fn link(
        &self,
        child: FrameId,
        since: Option<Time>,
        lookup: Lookup<'_>,
    ) -> Result<(&Edge, Estimate), Unplaced> {
        let (mut reason, edges) = (Unplaced::NoPoses, self.edges(child));
        let is_only = edges.clone().count() == 1;
        for edge in edges {
            let estimate = match &edge.motion {
                Motion::Static(poses) => {
                    let later = poses.partition_point(|pose| pose.0 <= lookup.query.times.logged);
                    let (logged, pose) = poses[later.saturating_sub(1)];
                    (Some(logged) >= since).then(|| Estimate::fixed(pose)).ok_or(Unplaced::InAGap)
                }
                // A mounting that is sent on /tf, as ROS 1 does, holds however seldom it comes.
                Motion::Moving(track)
                    if !track.coverage.has_changed
                        && is_only
                        && !self.is_anchor(edge, lookup.frames) =>
                {
                    let estimate = track.at(lookup.query, lookup.clock);
                    let is_final =
                        estimate.map_or_else(Unplaced::is_final, |estimate| estimate.is_final);
                    Ok(Estimate { is_final, ..Estimate::fixed(track.pose(0)) })
                }
                Motion::Moving(track) => {
                    track.neighbours(lookup.query, lookup.clock).and_then(|mut neighbours| {
                        let is_current = |(at, _): &(usize, f64)| {
                            Some(track.timeline.messages()[*at].logged) >= since
                        };
                        neighbours.before = neighbours.before.filter(is_current);
                        neighbours.after = neighbours.after.filter(is_current);
                        track.between(&neighbours)
                    })
                }
            };
            match estimate {
                Ok(estimate) => return Ok((edge, estimate)),
                Err(why) => reason = why,
            }
        }
        Err(reason)
    }
}
