//! When the messages of one topic were made.
//!
//! A message has two times: the stamp that its publisher gave it, and the log time at which the
//! recorder got it. Stamps are exact, but each publisher may have a clock of its own. Log times are
//! late by a varying delay, but all come from one clock. The *lag*, log time minus stamp, links
//! them.
//!
//! Two topics with about the same lag share a clock, and are compared by their stamps. Otherwise
//! they are compared on the recorder's clock. For example, odometry with a lag of 0.01 s and a
//! lidar with a lag of 0.1 s share one. A lidar that stamps its uptime has a lag of decades, and
//! does not.
//!
//! A clock that steps changes the lag for good, while a stalled network raises it for a moment. So
//! a message's *usual lag* is found by taking the least lag in the seconds before it and the least
//! in the seconds after it, and then the greater of the two. That removes a peak and keeps a step.
//!
//! Where the log time itself steps back, the same times come twice. The messages between two such
//! steps are an *epoch*, and only epochs that were recorded together are compared.

use std::ops::Range;

use dormouse::Time;

use super::stamps::Stamps;
use super::times::{DELAY_MAX, MessageTimes, gap, seconds};

/// How many seconds before and after a message show its usual lag.
const WINDOW: f64 = 5.0;
/// In seconds. No queue holds a message for longer, so a greater lag means that the stamp is wrong.
const STALL_MAX: f64 = 30.0;
/// If the stamps advance this many times faster than the log times, the log times only tell when a
/// tool converted the messages.
const PACE_MAX: f64 = 3.0;
/// How many evenly spaced messages a [`Pace`] is estimated from.
const SUMMARY_SAMPLES: usize = 32;
/// A topic whose log time steps back more often is out of order.
const EPOCHS_MAX: usize = 256;

/// What holds for a whole timeline.
#[derive(Clone, Copy, Default)]
pub struct Pace {
    /// The median of the seconds between messages.
    pub period: f64,
    /// Whether its log times are useless, because they span far less time than its stamps.
    pub is_log_rushed: bool,
}

#[derive(Default)]
pub struct Timeline {
    messages: Vec<MessageTimes>,
    /// The positions at which the log time steps back.
    steps: Vec<usize>,
    pub stamps: Stamps,
    /// As of the last [`summarise`](Self::summarise).
    pub pace: Pace,
}

/// How the messages of two topics are compared.
#[derive(Clone, Copy)]
pub enum Comparison {
    Stamps,
    LogTimes,
    /// By stamp where their lags differ by at most this many seconds.
    StampsIfNear(f64),
}

/// A message for which a pose is sought.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub timeline: &'a Timeline,
    pub at: usize,
    pub times: MessageTimes,
    /// The lag without any passing delay. `None` if the message has no stamp.
    pub usual_lag: Option<f64>,
    /// How many seconds longer than usual the message is known to have taken.
    delay: f64,
    /// Whether its stamp has been put on another clock than its timeline's.
    pub is_restamped: bool,
}

impl Timeline {
    pub fn messages(&self) -> &[MessageTimes] {
        &self.messages
    }

    /// Adds a message at the end.
    pub fn push(&mut self, mut times: MessageTimes) {
        if self.messages.last().is_some_and(|last| seconds(times.logged, last.logged) > DELAY_MAX) {
            self.steps.push(self.messages.len());
        }
        times.stamp = self.stamps.note(&times);
        self.messages.push(times);
    }

    /// Moves the last message before those that overtook it in the network, but not before `floor`.
    /// Returns its position.
    pub fn sort_last(&mut self, floor: usize) -> usize {
        let last = self.messages.len() - 1;
        let Some(stamp) = self.messages[last].stamp else { return last };
        let floor = floor.max(self.steps.last().copied().unwrap_or(0));
        let is_just_later = |other: Time| other > stamp && seconds(stamp, other) <= DELAY_MAX;
        let earlier = self.messages[floor..last].iter().rev();
        let at = last - earlier.take_while(|other| other.stamp.is_some_and(is_just_later)).count();
        // A clock that stepped back by more has not reordered anything.
        if at > floor && self.messages[at - 1].stamp.is_some_and(|other| other > stamp) {
            return last;
        }
        self.messages[at..].rotate_right(1);
        at
    }

    /// Drops all but the newest `seconds_kept` and `count_max`. Returns how many went.
    pub fn forget_old(&mut self, seconds_kept: f64, count_max: usize) -> usize {
        let mut age = 0.0;
        let is_recent = |pair: &&[MessageTimes]| {
            let was_recent = age <= seconds_kept;
            age += seconds(pair[0].logged, pair[1].logged).abs();
            was_recent
        };
        let kept = 1 + self.messages.windows(2).rev().take_while(is_recent).count();
        let gone = self.messages.len().saturating_sub(kept.min(count_max));
        self.messages.drain(..gone);
        self.steps.retain(|step| *step > gone);
        for step in &mut self.steps {
            *step -= gone;
        }
        gone
    }

    /// The message at a position, with its usual lag worked out as the module describes.
    pub fn query(&self, at: usize) -> Query<'_> {
        let times = self.messages[at];
        let query =
            Query { timeline: self, at, times, usual_lag: None, delay: 0.0, is_restamped: false };
        let Some(lag) = times.lag() else { return query };
        let [(before, reach_before), (after, reach_after)] =
            [-1, 1].map(|direction| self.least_lag(at, lag, direction));
        let sides = (reach_before >= DELAY_MAX, reach_after >= DELAY_MAX);
        let usual = match sides {
            (true, true) => before.max(after),
            (true, false) => before,
            (false, true) => after,
            (false, false) => before.min(after),
        };
        let usual = if lag - usual > STALL_MAX { lag } else { usual };
        // At an end of the timeline, a delay looks the same as a clock that runs slowly.
        let delay = if sides == (true, true) { lag - usual } else { 0.0 };
        Query { usual_lag: Some(usual), delay, ..query }
    }

    /// The least lag on one side of a message, and how many seconds that side reaches. It looks at
    /// the 1st, 2nd, 4th… neighbour, so that a fast topic costs little more than a slow one.
    fn least_lag(&self, at: usize, own: f64, direction: isize) -> (f64, f64) {
        let (mut least, mut reach, mut stride) = (own, 0.0, direction);
        while reach < WINDOW {
            let other = at.saturating_add_signed(stride).min(self.messages.len() - 1);
            least = least.min(self.messages[other].lag().unwrap_or(own));
            reach = seconds(self.messages[at].logged, self.messages[other].logged).abs();
            if other.abs_diff(at) < stride.unsigned_abs() {
                break;
            }
            stride *= 2;
        }
        (least, reach)
    }

    /// Brings `pace` up to date.
    pub fn summarise(&mut self) {
        let Some(last) = self.messages.len().checked_sub(1) else { return };
        let samples = (0..=SUMMARY_SAMPLES).map(|sample| sample * last / SUMMARY_SAMPLES);
        let pairs = samples.clone().filter_map(|at| self.messages.get(at..at + 2));
        let mut periods: Vec<_> = pairs.map(|pair| gap(&pair[0], &pair[1])).collect();
        periods.sort_by(f64::total_cmp);
        let period = periods.get(periods.len().saturating_sub(1) / 2).copied().unwrap_or(0.0);

        let span = |epoch: Range<usize>| {
            seconds(self.messages[epoch.start].logged, self.messages[epoch.end - 1].logged).abs()
        };
        let logged_span: f64 = self.epochs().map(span).sum();
        let is_log_rushed =
            period * (last - self.steps.len()) as f64 > PACE_MAX * logged_span + DELAY_MAX;
        self.pace = Pace { period, is_log_rushed };
    }

    fn epochs(&self) -> impl Iterator<Item = Range<usize>> + Clone {
        let starts = std::iter::once(0).chain(self.steps.iter().copied());
        let ends = self.steps.iter().copied().chain([self.messages.len()]);
        starts.zip(ends).map(|(start, end)| start..end)
    }

    /// The epoch that was recorded together with the query, if that can be told.
    pub fn epoch_of(&self, query: &Query<'_>) -> Option<Range<usize>> {
        let other = query.timeline;
        if self.steps.is_empty() && other.steps.is_empty() {
            return Some(0..self.messages.len());
        }
        if self.steps.len().max(other.steps.len()) >= EPOCHS_MAX {
            return None;
        }
        let (logged, order) = (query.times.logged, query.times.order);
        let mut candidates = self.epochs_around(logged);
        if candidates.clone().count() == 1 && other.epochs_around(logged).count() == 1 {
            return candidates.next();
        }
        let number = other.steps.partition_point(|step| *step <= query.at);
        if !overlap(self.orders(0..self.messages.len()), other.orders(0..other.messages.len())) {
            // The topics were written one after the other, so only counting their steps is left.
            return self.epochs().nth(number).filter(|_| self.steps.len() == other.steps.len());
        }
        let own_orders = other.orders(other.epochs().nth(number)?);
        let distance = |epoch: &Range<usize>| {
            let [first, last] = self.orders(epoch.clone());
            first.saturating_sub(order).max(order.saturating_sub(last))
        };
        candidates
            .filter(|epoch| overlap(self.orders(epoch.clone()), own_orders))
            .min_by_key(distance)
    }

    /// The epochs whose log times include this one.
    fn epochs_around(&self, logged: Time) -> impl Iterator<Item = Range<usize>> + Clone {
        self.epochs().filter(move |epoch| {
            seconds(logged, self.messages[epoch.start].logged) <= DELAY_MAX
                && seconds(self.messages[epoch.end - 1].logged, logged) <= DELAY_MAX
        })
    }

    /// The first and the last position of these messages among those of all topics.
    fn orders(&self, messages: Range<usize>) -> [u64; 2] {
        [messages.start, messages.end - 1].map(|at| self.messages[at].order)
    }
}

impl Query<'_> {
    /// The log time, less any time for which a stalled network is known to have held the message.
    pub fn logged_on_time(&self) -> Time {
        let delay = if self.delay > DELAY_MAX / 4.0 { self.delay } else { 0.0 };
        Time(self.times.logged.0.saturating_sub((delay * 1e9) as i64))
    }

    /// The same message with the stamp that another clock would have given it, if that is known.
    pub fn restamped(self, stamp: Option<Time>) -> Self {
        let times = MessageTimes { stamp: stamp.or(self.times.stamp), ..self.times };
        if times.stamp == self.times.stamp {
            return self;
        }
        Self {
            times,
            usual_lag: times.lag().map(|lag| lag - self.delay),
            is_restamped: true,
            ..self
        }
    }

    /// How many seconds after this message the message `at` of another timeline was made, and
    /// whether their stamps showed that.
    pub fn until(&self, other: &Timeline, at: usize, comparison: Comparison) -> (f64, bool) {
        let times = &other.messages[at];
        let tolerance = match comparison {
            Comparison::Stamps => Some(f64::INFINITY),
            Comparison::LogTimes => None,
            Comparison::StampsIfNear(tolerance) => Some(tolerance),
        };
        let is_near = |own: Option<f64>, other: Option<f64>| {
            own.zip(other).is_some_and(|(own, other)| Some((own - other).abs()) <= tolerance)
        };
        if is_near(self.times.lag(), times.lag()) {
            return (gap(&self.times, times), true);
        }
        let other = other.query(at);
        if is_near(self.usual_lag, other.usual_lag) {
            return (gap(&self.times, times), true);
        }
        (seconds(self.times.logged, times.logged) - other.delay + self.delay, false)
    }
}

fn overlap([first, last]: [u64; 2], [other_first, other_last]: [u64; 2]) -> bool {
    first <= other_last && other_first <= last
}
