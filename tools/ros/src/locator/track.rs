//! The pose of one frame in another, over time.

use std::sync::Arc;

use dormouse::Time;
use xxhash_rust::xxh3::Xxh3;

use super::timeline::{DELAY_MAX, Moment, Query, Timeline, gap, seconds};
use super::{Clock, Unplaced};
use crate::Transform;

/// Poses are interpolated across three of their usual periods, within these seconds.
const GAP_LIMITS: (f64, f64) = (2.0, 5.0);
/// For how many seconds a pose holds before the first, after the last, or beside a longer gap.
const HOLD: f64 = 0.1;
/// The same for a localiser's correction of odometry, which changes slowly and is often post-dated.
const CORRECTION_HOLD: f64 = 5.0;
/// After so many seconds of silence, odometry that has moved may have been restarted meanwhile.
const SILENCE_MAX: f64 = 30.0;
/// In metres a second, and in metres. Odometry is continuous, so a faster and longer step is a reset.
const SPEED_MAX: f64 = 50.0;
const STEP_MAX: f64 = 5.0;
/// In metres and in radians: how near two poses are if the robot has not moved between them.
const STILL: f64 = 0.05;

pub struct Track {
    pub timeline: Timeline,
    poses: Vec<Transform>,
    /// Where each run begins, and its name. A run lasts until odometry is reset.
    runs: Vec<(usize, Arc<str>)>,
    pub kind: TrackKind,
    /// Whether all its poses so far were the same.
    pub is_constant: bool,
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
pub struct Found {
    pub pose: Transform,
    /// The run of the odometry that it rests on.
    pub run: Option<Arc<str>>,
    pub is_by_stamp: bool,
    /// If it was matched by log time: the query's time on the clock of the poses.
    pub stamp: Option<Time>,
    /// Whether later messages cannot change it.
    pub is_final: bool,
}

impl Found {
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
        let (timeline, poses, runs) = Default::default();
        Self { timeline, poses, runs, kind, is_constant: true }
    }

    pub fn pose(&self, at: usize) -> Transform {
        self.poses[at]
    }

    pub fn push(&mut self, moment: Moment, pose: Transform) {
        if let Some((last, last_pose)) = self.timeline.moments().last().zip(self.poses.last()) {
            // A pose that is sent again says nothing of the time since its stamp.
            if moment.stamp.is_some() && (last.stamp, *last_pose) == (moment.stamp, pose) {
                return;
            }
            self.is_constant &= *last_pose == pose;
        }
        if self.kind == TrackKind::Odometry && self.starts_a_run(&moment, pose) {
            self.runs.push((self.poses.len(), run_name(&moment, pose)));
        }
        self.timeline.push(moment);
        let at = self.timeline.sort_last(self.runs.last().map_or(0, |(start, _)| *start));
        self.poses.insert(at, pose);
    }

    fn starts_a_run(&self, moment: &Moment, pose: Transform) -> bool {
        let Some((last, &last_pose)) = self.timeline.moments().last().zip(self.poses.last()) else {
            return true;
        };
        let is_same = |a: Transform, b| a.distance(b) <= STILL && a.angle(b) <= STILL;
        if is_same(last_pose, pose) {
            return false;
        }
        let change = |a: Transform, b| a.distance(b) + a.angle(b);
        // Either clock may have stepped, and a reboot steps at least one or takes time on both.
        let [stamped, logged] =
            [gap(last, moment), seconds(last.logged, moment.logged)].map(f64::abs);
        let last_change =
            self.poses.iter().nth_back(1).map_or(f64::MAX, |it| change(*it, last_pose));
        let is_sudden = change(last_pose, pose) / 4.0 > last_change + STILL;
        let is_at_origin = is_same(pose, Transform::IDENTITY);
        let is_silence = stamped.max(logged) > SILENCE_MAX;
        last_pose.distance(pose) > STEP_MAX + SPEED_MAX * stamped.min(logged)
            || (is_sudden && (is_at_origin || is_silence))
            || (is_at_origin && is_silence)
    }

    pub fn forget_old(&mut self, seconds_kept: f64, count_max: usize) {
        let gone = self.timeline.forget_old(seconds_kept, count_max);
        self.poses.drain(..gone);
        self.runs.drain(..self.runs.partition_point(|(start, _)| *start <= gone).saturating_sub(1));
        self.runs.iter_mut().for_each(|(start, _)| *start = start.saturating_sub(gone));
    }

    pub fn neighbours(
        &self,
        query: &Query<'_>,
        clock: Option<Clock>,
    ) -> Result<Neighbours, Unplaced> {
        let (own, other) = (&self.timeline, query.timeline);
        let is_rushed = own.summary.is_rushed || other.summary.is_rushed;
        let is_stamped = query.moment.stamp.and(own.moments()[0].stamp).is_some();
        let (tolerance, epoch) = match clock {
            Some(Clock::Log) => (-1.0, own.epoch_of(query)),
            Some(Clock::Stamp) | None if is_stamped && (is_rushed || clock.is_some()) => {
                let is_in_order = own.are_stamps_in_order() && other.are_stamps_in_order();
                (f64::INFINITY, is_in_order.then_some(0..self.poses.len()))
            }
            _ if is_rushed => (0.0, None),
            _ if self.kind == TrackKind::Correction => (CORRECTION_HOLD, own.epoch_of(query)),
            _ => (DELAY_MAX, own.epoch_of(query)),
        };
        let epoch = epoch.ok_or(Unplaced::NoCommonClock)?;
        let until = |at| query.until(own, at, tolerance);
        let (mut low, mut high) = (epoch.start, epoch.end);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if until(middle).0 <= 0.0 { (middle + 1, high) } else { (low, middle) };
        }
        let [before, after] =
            [low.wrapping_sub(1), low].map(|at| epoch.contains(&at).then(|| (at, until(at))));
        Ok(Neighbours {
            is_by_stamp: before.or(after).is_some_and(|(_, (_, is_by_stamp))| is_by_stamp),
            before: before.map(|(at, (seconds, _))| (at, seconds)),
            after: after.map(|(at, (seconds, _))| (at, seconds)),
        })
    }

    pub fn at(&self, query: &Query<'_>, clock: Option<Clock>) -> Result<Found, Unplaced> {
        self.between(&self.neighbours(query, clock)?)
    }

    pub fn between(&self, neighbours: &Neighbours) -> Result<Found, Unplaced> {
        let &Neighbours { before, after, is_by_stamp } = neighbours;
        let is_final = after.is_some() || before.is_some_and(|(_, seconds)| seconds == 0.0);
        let found = |(at, seconds): (usize, f64), pose| {
            let stamp = self.timeline.moments()[at].stamp.filter(|_| !is_by_stamp);
            let stamp = stamp.map(|stamp| Time(stamp.0 - (seconds * 1e9) as i64));
            Found { pose, run: self.run(at).cloned(), is_by_stamp, stamp, is_final }
        };
        let (gap_max, hold) = if self.kind == TrackKind::Correction {
            (CORRECTION_HOLD, CORRECTION_HOLD)
        } else {
            ((3.0 * self.timeline.summary.period).clamp(GAP_LIMITS.0, GAP_LIMITS.1), HOLD)
        };
        if let (Some((first, from)), Some((second, to))) = (before, after)
            && to - from <= gap_max
            && self.run(first) == self.run(second)
        {
            let pose = self.poses[first].interpolate(self.poses[second], from / (from - to));
            return Ok(found((first, from), pose));
        }
        let nearest =
            before.into_iter().chain(after).min_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        match nearest {
            Some((at, seconds)) if seconds.abs() <= hold => {
                Ok(found((at, seconds), self.poses[at]))
            }
            _ if after.is_none() => Err(Unplaced::AfterThePoses),
            _ if before.is_none() => Err(Unplaced::BeforeThePoses),
            _ => Err(Unplaced::InAGap),
        }
    }

    pub fn run(&self, at: usize) -> Option<&Arc<str>> {
        let later = self.runs.partition_point(|(start, _)| *start <= at);
        self.runs[..later].last().map(|(_, name)| name)
    }
}

/// Such as `2026-01-31T08:30:00Z-3f2a`. It depends on the first pose alone, so that a recording keeps
/// the name as it grows. The hash tells apart the boots of a robot whose clock starts the same.
fn run_name(moment: &Moment, pose: Transform) -> Arc<str> {
    let (date, mut hash) = (moment.date(), Xxh3::new());
    hash.update(&date.0.to_le_bytes());
    hash.update(pose.position().map(f64::to_le_bytes).as_flattened());
    let second = Time(date.0 / 1_000_000_000 * 1_000_000_000);
    format!("{second}-{:04x}", hash.digest() as u16).into()
}
