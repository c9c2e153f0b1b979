//! When the messages of one topic were made.
//!
//! A message has two times: the stamp that its publisher gave it, and the log time at which the
//! recorder got it. Stamps are exact, but each publisher may have a clock of its own. Log times are
//! late by a varying delay, but all come from one clock. The *lag*, log time minus stamp, links them.
//!
//! Two topics with about the same lag share a clock, and are compared by their stamps. Otherwise they
//! are compared on the recorder's clock. For example, odometry with a lag of 0.01 s and a lidar with
//! a lag of 0.1 s share one. A lidar that stamps its uptime has a lag of decades, and does not.
//!
//! A clock that steps changes the lag for good, while a stalled network raises it for a moment. So a
//! message's *usual lag* is found by taking the least lag in the seconds before it and the least in
//! the seconds after it, and then the greater of the two. That removes a peak and keeps a step.
//!
//! Where the log time itself steps back, the same times come twice. The messages between two such
//! steps are an *epoch*, and only epochs that were recorded together are compared.

use std::ops::Range;

use dormouse::Time;

use super::stamps::Stamps;

/// Seconds. Lags that differ by no more are taken for delays, and not for different clocks.
pub const DELAY_MAX: f64 = 1.0;
/// How many seconds before and after a message show its usual lag.
const WINDOW: f64 = 5.0;
/// Seconds. No queue holds a message for longer, so its stamp is simply wrong.
const STALL_MAX: f64 = 30.0;
/// A log that runs so many times faster than the stamps tells when a tool converted the messages,
/// not when they came.
const PACE_MAX: f64 = 3.0;
/// How many messages, spread over a timeline, stand for it in a [`Summary`].
const SUMMARY_SAMPLES: usize = 32;
/// A topic whose log time steps back more often is out of order.
const EPOCHS_MAX: usize = 256;
/// September 2001. An earlier time is an uptime, a simulation's, or that of a clock that is not set.
const DATE_MIN: Time = Time(1_000_000_000_000_000_000);

/// The times of one message.
#[derive(Clone, Copy)]
pub struct Moment {
    pub logged: Time,
    pub stamp: Option<Time>,
    /// Its position among the messages of all topics.
    pub order: u64,
}

impl Moment {
    pub fn lag(&self) -> Option<f64> {
        self.stamp.map(|stamp| seconds(stamp, self.logged))
    }

    /// The stamp if that is a date, and else the log time.
    pub fn date(&self) -> Time {
        self.stamp.filter(|stamp| is_date(*stamp)).unwrap_or(self.logged)
    }
}

/// What holds for a whole timeline.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    /// The median of the seconds between messages.
    pub period: f64,
    /// Whether its log times are useless, because they run far faster than its stamps.
    pub is_rushed: bool,
}

#[derive(Default)]
pub struct Timeline {
    moments: Vec<Moment>,
    /// The positions at which the log time steps back.
    steps: Vec<usize>,
    pub stamps: Stamps,
    /// As of the last [`summarise`](Self::summarise).
    pub summary: Summary,
}

/// How the messages of two topics are compared.
#[derive(Clone, Copy)]
pub enum Comparison {
    Stamps,
    LogTimes,
    /// By stamp where their lags differ by at most so many seconds.
    StampsIfNear(f64),
}

/// A message for which a pose is sought.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub timeline: &'a Timeline,
    pub at: usize,
    pub moment: Moment,
    /// The lag without the delay of a moment. `None` if the message has no stamp.
    pub usual_lag: Option<f64>,
    /// How many seconds longer than usual the message is known to have taken.
    delay: f64,
    /// Whether its stamp has been put on another clock than its timeline's.
    pub is_restamped: bool,
}

impl Timeline {
    pub fn moments(&self) -> &[Moment] {
        &self.moments
    }

    /// Adds a message at the end.
    pub fn push(&mut self, mut moment: Moment) {
        if self.moments.last().is_some_and(|last| seconds(moment.logged, last.logged) > DELAY_MAX) {
            self.steps.push(self.moments.len());
        }
        moment.stamp = self.stamps.note(&moment);
        self.moments.push(moment);
    }

    /// Moves the last message before any that overtook it on their way, but not before `floor`.
    /// Returns its position.
    pub fn sort_last(&mut self, floor: usize) -> usize {
        let last = self.moments.len() - 1;
        let Some(stamp) = self.moments[last].stamp else { return last };
        let floor = floor.max(self.steps.last().copied().unwrap_or(0));
        let is_just_later = |other: Time| other > stamp && seconds(stamp, other) <= DELAY_MAX;
        let earlier = self.moments[floor..last].iter().rev();
        let at = last - earlier.take_while(|other| other.stamp.is_some_and(is_just_later)).count();
        // A clock that stepped back by more has not reordered anything.
        if at > floor && self.moments[at - 1].stamp.is_some_and(|other| other > stamp) {
            return last;
        }
        self.moments[at..].rotate_right(1);
        at
    }

    /// Drops all but the newest `seconds_kept` and `count_max`. Returns how many went.
    pub fn forget_old(&mut self, seconds_kept: f64, count_max: usize) -> usize {
        let mut age = 0.0;
        let is_recent = |pair: &&[Moment]| {
            let was_recent = age <= seconds_kept;
            age += seconds(pair[0].logged, pair[1].logged).abs();
            was_recent
        };
        let kept = 1 + self.moments.windows(2).rev().take_while(is_recent).count();
        let gone = self.moments.len().saturating_sub(kept.min(count_max));
        self.moments.drain(..gone);
        self.steps.retain(|step| *step > gone);
        self.steps.iter_mut().for_each(|step| *step -= gone);
        gone
    }

    pub fn query(&self, at: usize) -> Query<'_> {
        let moment = self.moments[at];
        let query =
            Query { timeline: self, at, moment, usual_lag: None, delay: 0.0, is_restamped: false };
        let Some(lag) = moment.lag() else { return query };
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
            let other = at.saturating_add_signed(stride).min(self.moments.len() - 1);
            least = least.min(self.moments[other].lag().unwrap_or(own));
            reach = seconds(self.moments[at].logged, self.moments[other].logged).abs();
            if other.abs_diff(at) < stride.unsigned_abs() {
                break;
            }
            stride *= 2;
        }
        (least, reach)
    }

    pub fn summarise(&mut self) {
        let Some(last) = self.moments.len().checked_sub(1) else { return };
        let samples = (0..=SUMMARY_SAMPLES).map(|sample| sample * last / SUMMARY_SAMPLES);
        let pairs = samples.clone().filter_map(|at| self.moments.get(at..at + 2));
        let mut periods: Vec<_> = pairs.map(|pair| gap(&pair[0], &pair[1])).collect();
        periods.sort_by(f64::total_cmp);
        let period = periods.get(periods.len().saturating_sub(1) / 2).copied().unwrap_or(0.0);

        let span = |epoch: Range<usize>| {
            seconds(self.moments[epoch.start].logged, self.moments[epoch.end - 1].logged).abs()
        };
        let logged_span: f64 = self.epochs().map(span).sum();
        let is_rushed =
            period * (last - self.steps.len()) as f64 > PACE_MAX * logged_span + DELAY_MAX;
        self.summary = Summary { period, is_rushed };
    }

    fn epochs(&self) -> impl Iterator<Item = Range<usize>> + Clone {
        let starts = std::iter::once(0).chain(self.steps.iter().copied());
        let ends = self.steps.iter().copied().chain([self.moments.len()]);
        starts.zip(ends).map(|(start, end)| start..end)
    }

    /// The epoch that was recorded together with the query, if that can be told.
    pub fn epoch_of(&self, query: &Query<'_>) -> Option<Range<usize>> {
        let other = query.timeline;
        if self.steps.is_empty() && other.steps.is_empty() {
            return Some(0..self.moments.len());
        }
        if self.steps.len().max(other.steps.len()) >= EPOCHS_MAX {
            return None;
        }
        let (logged, order) = (query.moment.logged, query.moment.order);
        let mut candidates = self.epochs_around(logged);
        if candidates.clone().count() == 1 && other.epochs_around(logged).count() == 1 {
            return candidates.next();
        }
        let number = other.steps.partition_point(|step| *step <= query.at);
        if !overlap(self.orders(0..self.moments.len()), other.orders(0..other.moments.len())) {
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

    fn epochs_around(&self, logged: Time) -> impl Iterator<Item = Range<usize>> + Clone {
        self.epochs().filter(move |epoch| {
            seconds(logged, self.moments[epoch.start].logged) <= DELAY_MAX
                && seconds(self.moments[epoch.end - 1].logged, logged) <= DELAY_MAX
        })
    }

    fn orders(&self, messages: Range<usize>) -> [u64; 2] {
        [messages.start, messages.end - 1].map(|at| self.moments[at].order)
    }
}

impl Query<'_> {
    /// The log time, less any time for which a stalled network is known to have held the message.
    pub fn logged_on_time(&self) -> Time {
        let delay = if self.delay > DELAY_MAX / 4.0 { self.delay } else { 0.0 };
        Time(self.moment.logged.0.saturating_sub((delay * 1e9) as i64))
    }

    /// The same message with the stamp that another clock would have given it, if that is known.
    pub fn restamped(self, stamp: Option<Time>) -> Self {
        let moment = Moment { stamp: stamp.or(self.moment.stamp), ..self.moment };
        if moment.stamp == self.moment.stamp {
            return self;
        }
        Self {
            moment,
            usual_lag: moment.lag().map(|lag| lag - self.delay),
            is_restamped: true,
            ..self
        }
    }

    /// How many seconds after this message the message `at` of another timeline was made, and whether
    /// their stamps showed that.
    pub fn until(&self, other: &Timeline, at: usize, comparison: Comparison) -> (f64, bool) {
        let moment = &other.moments[at];
        let tolerance = match comparison {
            Comparison::Stamps => Some(f64::INFINITY),
            Comparison::LogTimes => None,
            Comparison::StampsIfNear(tolerance) => Some(tolerance),
        };
        let is_near = |own: Option<f64>, other: Option<f64>| {
            own.zip(other).is_some_and(|(own, other)| Some((own - other).abs()) <= tolerance)
        };
        if is_near(self.moment.lag(), moment.lag()) {
            return (gap(&self.moment, moment), true);
        }
        let other = other.query(at);
        if is_near(self.usual_lag, other.usual_lag) {
            return (gap(&self.moment, moment), true);
        }
        (seconds(self.moment.logged, moment.logged) - other.delay + self.delay, false)
    }
}

/// The seconds between two messages of one clock: by their stamps, if both have one.
pub fn gap(from: &Moment, to: &Moment) -> f64 {
    from.stamp.zip(to.stamp).map_or(seconds(from.logged, to.logged), |(from, to)| seconds(from, to))
}

pub fn seconds(from: Time, to: Time) -> f64 {
    to.0.saturating_sub(from.0) as f64 / 1e9
}

pub fn is_date(time: Time) -> bool {
    time >= DATE_MIN
}

fn overlap([first, last]: [u64; 2], [other_first, other_last]: [u64; 2]) -> bool {
    first <= other_last && other_first <= last
}
