//! The tree of frames that `/tf` and `/tf_static` describe.
//!
//! Each frame has one parent at a time. A sensor's pose is the product of the links from its frame up
//! to a frame that is fixed to the world: `map → odom → base_link → laser`, say.

use std::collections::BTreeMap;

use dormouse::Time;

use super::extent::Extent;
use super::frames::{FrameId, Frames, Role};
use super::timeline::{Moment, Query};
use super::track::{Found, Track, TrackKind};
use super::{Clock, Unplaced};
use crate::Transform;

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
    /// Each pose, after the log time of the message that brought it. It holds until the next.
    Static(Vec<(Time, Transform)>),
    Moving(Box<Track>),
}

/// A query, with what is needed to answer it.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub query: &'a Query<'a>,
    pub clock: Option<Clock>,
    pub frames: &'a Frames,
}

impl Tree {
    pub fn add(
        &mut self,
        [parent, child]: [FrameId; 2],
        (moment, pose): (Moment, Transform),
        is_static: bool,
        frames: &Frames,
    ) {
        let edges = self.edges.entry(child).or_default();
        let is_this = |edge: &Edge| {
            edge.parent == parent && matches!(edge.motion, Motion::Static(_)) == is_static
        };
        if !edges.iter().any(is_this) && edges.len() < PARENTS_MAX {
            let kind = match (frames.role(parent), frames.role(child)) {
                (Role::Map | Role::Odom, Role::Map | Role::Odom) => TrackKind::Correction,
                (Role::Odom, _) | (Role::Unknown, Role::Base) => TrackKind::Odometry,
                _ => TrackKind::Other,
            };
            if is_static {
                edges.push(Edge {
                    parent,
                    motion: Motion::Static(Vec::new()),
                    is_placeless: false,
                });
            } else {
                // Moving links come first, since a static one would answer for all times.
                edges.insert(
                    0,
                    Edge {
                        parent,
                        motion: Motion::Moving(Track::new(kind).into()),
                        is_placeless: false,
                    },
                );
            }
        }
        match edges.iter_mut().find(|edge| is_this(edge)).map(|edge| &mut edge.motion) {
            Some(Motion::Static(poses)) if poses.last().is_none_or(|last| last.1 != pose) => {
                poses.push((moment.logged, pose));
            }
            Some(Motion::Moving(track)) => track.push(moment, pose),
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
    /// filter publishes, or that are placeholders. `has_robot_moved` is by any other source.
    pub fn find_placeless(&mut self, has_robot_moved: bool, frames: &Frames) {
        for (&child, edges) in
            self.edges.iter_mut().filter(|(child, _)| !frames.role(**child).is_fixed())
        {
            let is_base = frames.role(child) == Role::Base;
            for edge in edges.iter_mut().filter(|edge| frames.role(edge.parent).is_fixed()) {
                edge.is_placeless = match &edge.motion {
                    Motion::Static(_) => is_base && has_robot_moved,
                    Motion::Moving(track) => {
                        let Extent { has_position, has_changed, has_changed_height, .. } =
                            track.extent;
                        let may_stand = !has_changed_height && (is_base || !has_changed);
                        !has_position && (has_robot_moved || !may_stand)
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

    /// The robot's own frame: the one above the sensor, or else the tree's only robot's. Of
    /// `base_link` and `base_footprint`, it is the one nearer to the root.
    pub fn base(&self, sensor: FrameId, frames: &Frames) -> Option<FrameId> {
        let is_base = |frame: &FrameId| frames.role(*frame) == Role::Base;
        let top = |frame| self.ancestors(frame).filter(is_base).last();
        top(sensor).filter(|base| self.has_parent(*base) || *base != sensor).or_else(|| {
            let is_own = |base: &FrameId| is_base(base) && frames.may_share_robot(*base, sensor);
            let mut bases = self.edges.keys().copied().filter(is_own).filter_map(top);
            bases.next().filter(|first| bases.all(|other| other == *first))
        })
    }

    /// Carries a pose in `frame` up to the map, or else to the highest fixed frame that is reached
    /// at that time. Returns that frame, and the pose in it.
    pub fn climb(
        &self,
        (mut frame, mut found): (FrameId, Found),
        search: Search<'_>,
    ) -> Result<(FrameId, Found), Unplaced> {
        let mut best: Result<(FrameId, Found), _> = Err(Unplaced::NoPoses);
        for _ in 0..DEPTH_MAX {
            if search.frames.role(frame) == Role::Map || !self.has_parent(frame) {
                break;
            }
            // A localiser stamps by the odometry's clock, whichever the sensor has.
            let query = search.query.restamped(found.stamp.filter(|_| found.run.is_some()));
            let restarted = found.run.as_ref().and_then(|run| run.restarted);
            let (edge, link) = match self.link(frame, restarted, Search { query: &query, ..search })
            {
                Ok(link) => link,
                Err(reason) => {
                    let Ok((frame, found)) = best else { return Err(reason) };
                    let is_final = found.is_final && reason.is_final();
                    return Ok((frame, Found { is_final, ..found }));
                }
            };
            (frame, found) = (edge.parent, link.then(found));
            if self.is_anchor(edge, search.frames) {
                best = Ok((frame, found.clone()));
            }
        }
        best
    }

    /// The pose of `frame` in `other`. `None` if the tree does not join them.
    pub fn relate(
        &self,
        [frame, other]: [FrameId; 2],
        search: Search<'_>,
    ) -> Option<Result<Found, Unplaced>> {
        let above_other = self.ancestors(other);
        let common =
            self.ancestors(frame).find(|it| above_other.clone().any(|above| above == *it))?;
        let in_common = |mut frame| {
            let mut found = Found::fixed(Transform::IDENTITY);
            for _ in 0..DEPTH_MAX {
                if frame == common {
                    return Ok(Found { run: None, ..found });
                }
                let (edge, link) = self.link(frame, None, search)?;
                (frame, found) = (edge.parent, link.then(found));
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
        search: Search<'_>,
    ) -> Result<(&Edge, Found), Unplaced> {
        let (mut reason, edges) = (Unplaced::NoPoses, self.edges(child));
        let is_only = edges.clone().count() == 1;
        for edge in edges {
            let found = match &edge.motion {
                Motion::Static(poses) => {
                    let later = poses.partition_point(|pose| pose.0 <= search.query.moment.logged);
                    let (logged, pose) = poses[later.saturating_sub(1)];
                    (Some(logged) >= since).then(|| Found::fixed(pose)).ok_or(Unplaced::InAGap)
                }
                // A mounting that is sent on /tf, as ROS 1 does, holds however seldom it comes.
                Motion::Moving(track)
                    if !track.extent.has_changed
                        && is_only
                        && !self.is_anchor(edge, search.frames) =>
                {
                    let found = track.at(search.query, search.clock);
                    let is_final = found.map_or_else(Unplaced::is_final, |found| found.is_final);
                    Ok(Found { is_final, ..Found::fixed(track.pose(0)) })
                }
                Motion::Moving(track) => {
                    track.neighbours(search.query, search.clock).and_then(|mut neighbours| {
                        let is_current = |(at, _): &(usize, f64)| {
                            Some(track.timeline.moments()[*at].logged) >= since
                        };
                        neighbours.before = neighbours.before.filter(is_current);
                        neighbours.after = neighbours.after.filter(is_current);
                        track.between(&neighbours)
                    })
                }
            };
            match found {
                Ok(found) => return Ok((edge, found)),
                Err(why) => reason = why,
            }
        }
        Err(reason)
    }
}
