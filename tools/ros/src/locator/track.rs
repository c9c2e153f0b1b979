//! The pose of one frame in another, over time.
//!
//! A query falls between two poses, and gets the pose interpolated between them. That is refused
//! across a long gap, across a restart of odometry, and across a localiser's leap, since the robot
//! was never at the places in between. The nearer pose is then used if it is within a tenth of a
//! second, and otherwise the query gets no pose.

use std::ops::Range;
use std::sync::Arc;

use dormouse::Time;

use super::coverage::Coverage;
use super::located::Unplaced;
use super::runs::Run;
use super::timeline::{Comparison, Query, Timeline};
use super::times::{DELAY_MAX, MessageTimes, gap};
use crate::{Clock, Transform};

/// Poses are interpolated across three of their usual periods, clamped to this range of seconds.
const GAP_LIMITS: (f64, f64) = (2.0, 5.0);
/// For how many seconds a pose holds before the first, after the last, or beside a longer gap.
const HOLD: f64 = 0.1;
/// The same for a localiser's correction of odometry, which changes slowly and is often post-dated.
const CORRECTION_HOLD: f64 = 5.0;
/// A pose counts as a leap if it lies this many metres beyond where twice the last speed would have
/// taken the robot. That happens when a localiser finds the robot elsewhere.
const LEAP_MAX: f64 = 2.0;
/// In metres a second. It is assumed where there is no earlier pose to give a speed.
const USUAL_SPEED: f64 = 1.0;
/// How many straight pieces a path is cut into to measure its length.
const PATH_PIECES: usize = 32;

pub struct Track {
    pub timeline: Timeline,
    poses: Vec<Transform>,
    /// For odometry, each run and the position of its first pose.
    runs: Vec<(usize, Arc<Run>)>,
    pub kind: TrackKind,
    pub coverage: Coverage,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TrackKind {
    /// The robot in a frame that starts afresh at each boot.
    Odometry,
    /// One fixed frame in another, such as `odom` in `map`.
    Correction,
    Other,
}

/// The poses on both sides of a query, each with its position and its seconds after the query.
pub struct Neighbours {
    pub before: Option<(usize, f64)>,
    pub after: Option<(usize, f64)>,
    /// Whether the stamps showed that, and not the log times.
    pub is_by_stamp: bool,
}

/// A pose at the time of a query, and how it was found.
#[derive(Clone)]
pub struct Estimate {
    pub pose: Transform,
    /// The run of the odometry that it rests on.
    pub run: Option<Arc<Run>>,
    pub is_by_stamp: bool,
    /// If it was matched by log time: the query's time on the clock of the poses.
    pub stamp: Option<Time>,
    /// Whether later messages cannot change it.
    pub is_final: bool,
}

impl Estimate {
    pub fn fixed(pose: Transform) -> Self {
        Self { pose, run: None, is_by_stamp: true, stamp: None, is_final: true }
    }

    /// The pose of `child`'s frame in this one's parent.
    pub fn then(self, child: Self) -> Self {
        Self {
            pose: self.pose * child.pose,
            run: self.run.or(child.run),
            is_by_stamp: self.is_by_stamp && child.is_by_stamp,
            stamp: self.stamp.or(child.stamp),
            is_final: self.is_final && child.is_final,
        }
    }

    pub fn inverse(self) -> Self {
        Self { pose: self.pose.inverse(), ..self }
    }
}

impl Track {
    pub fn new(kind: TrackKind) -> Self {
        Self {
            timeline: Timeline::default(),
            poses: Vec::new(),
            runs: Vec::new(),
            kind,
            coverage: Coverage::default(),
        }
    }

    pub fn pose(&self, at: usize) -> Transform {
        self.poses[at]
    }

    pub fn push(&mut self, times: MessageTimes, pose: Transform) {
        // A pose that is sent again says nothing of the time since its stamp.
        let last_stamp = self.timeline.messages().last().and_then(|last| last.stamp);
        if last_stamp.is_some() && last_stamp == times.stamp && self.poses.last() == Some(&pose) {
            return;
        }
        self.coverage.add(pose);
        if self.kind == TrackKind::Odometry {
            let last = self.timeline.messages().last();
            let run = Run::beginning_with(&times, pose, last, &self.poses);
            self.runs.extend(run.map(|run| (self.poses.len(), run)));
        }
        self.timeline.push(times);
        let at = self.timeline.sort_last(self.runs.last().map_or(0, |(start, _)| *start));
        self.poses.insert(at, pose);
    }

    pub fn forget_old(&mut self, seconds_kept: f64, count_max: usize) {
        let gone = self.timeline.forget_old(seconds_kept, count_max);
        self.poses.drain(..gone);
        self.runs.drain(..self.runs.partition_point(|(start, _)| *start <= gone).saturating_sub(1));
        for (start, _) in &mut self.runs {
            *start = start.saturating_sub(gone);
        }
    }

    /// How to compare a query with these poses, and with which of them.
    fn comparison(
        &self,
        query: &Query<'_>,
        clock: Option<Clock>,
    ) -> Option<(Comparison, Range<usize>)> {
        let (poses, sensor) = (&self.timeline, query.timeline);
        let is_log_rushed = poses.pace.is_log_rushed || sensor.pace.is_log_rushed;
        let is_stamped = query.times.stamp.and(poses.messages()[0].stamp).is_some();
        let share_clock = sensor.stamps.share_clock(&poses.stamps).filter(|_| !query.is_restamped);
        if clock == Some(Clock::Log) {
            return Some((Comparison::LogTimes, poses.epoch_of(query)?));
        }
        if is_stamped && (clock.is_some() || is_log_rushed || share_clock == Some(true)) {
            let are_in_order = !poses.stamps.has_stepped_back && !sensor.stamps.has_stepped_back;
            return are_in_order.then_some((Comparison::Stamps, 0..self.poses.len()));
        }
        let comparison = match share_clock {
            _ if is_log_rushed => return None,
            Some(false) => Comparison::LogTimes,
            _ if self.kind == TrackKind::Correction => Comparison::StampsIfNear(CORRECTION_HOLD),
            _ => Comparison::StampsIfNear(DELAY_MAX),
        };
        Some((comparison, poses.epoch_of(query)?))
    }

    /// Finds the poses on both sides of a query, by binary search.
    pub fn neighbours(
        &self,
        query: &Query<'_>,
        clock: Option<Clock>,
    ) -> Result<Neighbours, Unplaced> {
        let (comparison, epoch) = self.comparison(query, clock).ok_or(Unplaced::NoCommonClock)?;
        let until = |at| query.until(&self.timeline, at, comparison);
        let (mut low, mut high) = (epoch.start, epoch.end);
        while low < high {
            let middle = low.midpoint(high);
            if until(middle).0 <= 0.0 {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        let [before, after] =
            [low.wrapping_sub(1), low].map(|at| epoch.contains(&at).then(|| (at, until(at))));
        Ok(Neighbours {
            is_by_stamp: before.or(after).is_some_and(|(_, (_, is_by_stamp))| is_by_stamp),
            before: before.map(|(at, (seconds, _))| (at, seconds)),
            after: after.map(|(at, (seconds, _))| (at, seconds)),
        })
    }

    pub fn at(&self, query: &Query<'_>, clock: Option<Clock>) -> Result<Estimate, Unplaced> {
        self.between(&self.neighbours(query, clock)?)
    }

    /// Interpolates between two neighbours, or else takes one that is very near in time.
    pub fn between(&self, neighbours: &Neighbours) -> Result<Estimate, Unplaced> {
        let &Neighbours { before, after, is_by_stamp } = neighbours;
        let is_final = after.is_some() || before.is_some_and(|(_, seconds)| seconds == 0.0);
        let estimate = |(at, seconds): (usize, f64), pose| {
            let stamp = self.timeline.messages()[at].stamp.filter(|_| !is_by_stamp);
            let stamp = stamp.map(|stamp| Time(stamp.0.saturating_sub((seconds * 1e9) as i64)));
            Estimate { pose, run: self.run(at).cloned(), is_by_stamp, stamp, is_final }
        };
        let (gap_max, hold) = if self.kind == TrackKind::Correction {
            (CORRECTION_HOLD, CORRECTION_HOLD)
        } else {
            ((3.0 * self.timeline.pace.period).clamp(GAP_LIMITS.0, GAP_LIMITS.1), HOLD)
        };
        if let (Some((first, from)), Some((second, to))) = (before, after)
            && to - from <= gap_max
            && self.run(first) == self.run(second)
            && !self.is_leap(first, to - from)
        {
            let pose = self.poses[first].interpolate(self.poses[second], from / (from - to));
            return Ok(estimate((first, from), pose));
        }
        let nearest =
            before.into_iter().chain(after).min_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        match nearest {
            Some((at, seconds)) if seconds.abs() <= hold => {
                Ok(estimate((at, seconds), self.poses[at]))
            }
            _ if after.is_none() => Err(Unplaced::AfterThePoses),
            _ if before.is_none() => Err(Unplaced::BeforeThePoses),
            _ => Err(Unplaced::InAGap),
        }
    }

    /// Whether the pose after `at`, which came this many seconds later, cannot have been driven to.
    fn is_leap(&self, at: usize, seconds: f64) -> bool {
        let messages = self.timeline.messages();
        let speed = at.checked_sub(1).map_or(USUAL_SPEED, |before| {
            self.poses[before].distance(self.poses[at])
                / gap(&messages[before], &messages[at]).abs()
        });
        self.kind != TrackKind::Odometry
            && self.poses[at].distance(self.poses[at + 1]) > LEAP_MAX + 2.0 * speed * seconds
    }

    /// About how many metres long the path between two poses is.
    pub fn length(&self, [from, to]: [usize; 2]) -> f64 {
        let (from, to) = (from.min(to), from.max(to));
        let corner = |piece: usize| self.poses[from + (to - from) * piece / PATH_PIECES];
        (0..PATH_PIECES).map(|piece| corner(piece).distance(corner(piece + 1))).sum()
    }

    pub fn run(&self, at: usize) -> Option<&Arc<Run>> {
        let later = self.runs.partition_point(|(start, _)| *start <= at);
        self.runs[..later].last().map(|(_, run)| run)
    }
}
