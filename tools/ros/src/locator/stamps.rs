//! What all the stamps of one topic show of its publisher's clock.

use dormouse::Time;

use super::timeline::{DELAY_MAX, Moment, is_date, seconds};

/// Seconds. A stamp that is used again after longer than this is frozen or rounded.
const REPEAT_MAX: f64 = 0.01;
/// A topic may skip so many periods without its clock having stepped.
const SKIPPED_PERIODS_MAX: f64 = 3.0;
/// Seconds. Every stamp of a sensor lying so far in the future is no delay, but another clock.
const LEAD_MAX: f64 = 0.25;

#[derive(Default)]
pub struct Stamps {
    /// The last message with a new stamp, and the seconds since the one before.
    last: Option<(Time, Time, f64)>,
    lags: Option<Lags>,
    pub has_stepped_back: bool,
    /// Whether a stamp was missing, or stepped in either direction.
    is_broken: bool,
    has_agreed_with_log: bool,
}

#[derive(Clone, Copy)]
struct Lags {
    first: f64,
    last: f64,
    least: f64,
}

impl Stamps {
    /// Takes note of a message. Returns its stamp, unless that says nothing.
    pub fn note(&mut self, moment: &Moment) -> Option<Time> {
        let stamp = moment.stamp.filter(|stamp| {
            let is_stale =
                |(last, logged, _)| last == *stamp && seconds(logged, moment.logged) > REPEAT_MAX;
            !self.last.is_some_and(is_stale)
        });
        self.is_broken |= stamp.is_none();
        let (stamp, lag) = stamp.zip(moment.lag())?;
        match self.last {
            Some((last, ..)) if last == stamp => {}
            Some((last, logged, period)) => {
                let step = seconds(last, stamp);
                let usual = seconds(logged, moment.logged).max(SKIPPED_PERIODS_MAX * period);
                self.has_stepped_back |= step < -DELAY_MAX;
                self.is_broken |= self.has_stepped_back || step > usual + DELAY_MAX;
                self.last = Some((stamp, moment.logged, step));
            }
            None => self.last = Some((stamp, moment.logged, 0.0)),
        }
        let lags = self.lags.get_or_insert(Lags { first: lag, last: lag, least: lag });
        (lags.last, lags.least) = (lag, lags.least.min(lag));
        self.has_agreed_with_log |= lag.abs() <= DELAY_MAX;
        Some(stamp)
    }

    fn unbroken(&self) -> Option<Lags> {
        self.lags.filter(|_| !self.is_broken)
    }

    /// Whether they are dates from a clock that never stepped.
    pub fn are_steady_dates(&self) -> bool {
        !self.is_broken && self.last.is_some_and(|(stamp, ..)| is_date(stamp))
    }

    /// Whether their clock never stepped and was right once. Any greater lag is then a queue's fault,
    /// or the log's.
    pub fn are_proven(&self) -> bool {
        !self.is_broken && self.has_agreed_with_log
    }

    /// Whether two topics, neither of whose clocks stepped, began or ended with the same lag.
    pub fn agree_with(&self, other: &Self) -> bool {
        self.unbroken().zip(other.unbroken()).is_some_and(|(own, other)| {
            (own.first - other.first).abs().min((own.last - other.last).abs()) <= DELAY_MAX
        })
    }

    /// Whether a sensor shares its clock with some poses, where the whole recording shows that.
    pub fn share_clock(&self, poses: &Self) -> Option<bool> {
        let (own, poses) = self.unbroken().zip(poses.unbroken())?;
        let is_ahead = own.first.max(own.last) < -LEAD_MAX && poses.least > -LEAD_MAX / 2.0;
        if is_ahead {
            Some(false)
        } else {
            ((own.least - poses.least).abs() <= DELAY_MAX).then_some(true)
        }
    }
}
