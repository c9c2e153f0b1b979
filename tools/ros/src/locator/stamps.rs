//! What the stamps of one topic show about its publisher's clock: whether it tells real dates,
//! whether it ever stepped, and how far it is from the recorder's clock.

use dormouse::Time;

use super::times::{DELAY_MAX, MessageTimes, is_date, seconds};

/// In seconds. A stamp that is used again after longer than this is frozen or rounded.
const REPEAT_MAX: f64 = 0.01;
/// A topic may skip this many periods without its clock having stepped.
const SKIPPED_PERIODS_MAX: f64 = 3.0;
/// In seconds. Delay cannot put a stamp in the future, so a sensor that is always this far ahead of
/// the log has a clock of its own.
const LEAD_MAX: f64 = 0.25;

#[derive(Default)]
pub struct Stamps {
    last: Option<LastStamp>,
    lags: Option<Lags>,
    pub has_stepped_back: bool,
    /// Whether a stamp was missing, or stepped in either direction.
    is_broken: bool,
    has_agreed_with_log: bool,
}

/// The last message that had a new stamp.
#[derive(Clone, Copy)]
struct LastStamp {
    stamp: Time,
    logged: Time,
    /// The seconds since the stamp before it.
    period: f64,
}

#[derive(Clone, Copy)]
struct Lags {
    first: f64,
    last: f64,
    least: f64,
}

impl Stamps {
    /// Takes note of a message. Returns its stamp, or `None` if that is missing or frozen.
    pub fn note(&mut self, times: &MessageTimes) -> Option<Time> {
        let stamp = times.stamp.filter(|stamp| {
            let is_stale = |last: LastStamp| {
                last.stamp == *stamp && seconds(last.logged, times.logged) > REPEAT_MAX
            };
            !self.last.is_some_and(is_stale)
        });
        self.is_broken |= stamp.is_none();
        let (stamp, lag) = stamp.zip(times.lag())?;
        match self.last {
            Some(last) if last.stamp == stamp => {}
            Some(LastStamp { stamp: last, logged, period }) => {
                let step = seconds(last, stamp);
                let usual = seconds(logged, times.logged).max(SKIPPED_PERIODS_MAX * period);
                self.has_stepped_back |= step < -DELAY_MAX;
                self.is_broken |= self.has_stepped_back || step > usual + DELAY_MAX;
                self.last = Some(LastStamp { stamp, logged: times.logged, period: step });
            }
            None => self.last = Some(LastStamp { stamp, logged: times.logged, period: 0.0 }),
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
        !self.is_broken && self.last.is_some_and(|last| is_date(last.stamp))
    }

    /// Whether their clock never stepped, and agreed with the log at least once. A greater lag at
    /// other times then comes from a queue or from the recorder's clock.
    pub fn are_proven(&self) -> bool {
        !self.is_broken && self.has_agreed_with_log
    }

    /// Whether two topics, neither of whose clocks stepped, began or ended with the same lag.
    pub fn agree_with(&self, other: &Self) -> bool {
        self.unbroken().zip(other.unbroken()).is_some_and(|(own, other)| {
            (own.first - other.first).abs().min((own.last - other.last).abs()) <= DELAY_MAX
        })
    }

    /// Whether a sensor shares its clock with some poses, or `None` if the recording does not show
    /// it.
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
