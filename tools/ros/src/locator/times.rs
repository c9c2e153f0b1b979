//! The two times of a message, and sums with them.

use dormouse::Time;

/// In seconds. A difference of up to this is put down to delay, and a greater one to another clock.
pub const DELAY_MAX: f64 = 1.0;
/// September 2001. An earlier time is an uptime, a simulation's, or that of a clock that is not
/// set.
const DATE_MIN: Time = Time(1_000_000_000_000_000_000);

/// The times of one message.
#[derive(Clone, Copy)]
pub struct MessageTimes {
    /// When the recorder got it.
    pub logged: Time,
    /// The time in its header, unless that is zero or frozen.
    pub stamp: Option<Time>,
    /// Its position among the messages of all topics.
    pub order: u64,
}

impl MessageTimes {
    /// The log time minus the stamp, in seconds.
    pub fn lag(&self) -> Option<f64> {
        self.stamp.map(|stamp| seconds(stamp, self.logged))
    }

    /// The stamp if that is a date, and else the log time.
    pub fn date(&self) -> Time {
        self.stamp.filter(|stamp| is_date(*stamp)).unwrap_or(self.logged)
    }
}

/// The seconds between two messages of one clock: by their stamps, if both have one.
pub fn gap(from: &MessageTimes, to: &MessageTimes) -> f64 {
    from.stamp.zip(to.stamp).map_or(seconds(from.logged, to.logged), |(from, to)| seconds(from, to))
}

pub fn seconds(from: Time, to: Time) -> f64 {
    to.0.saturating_sub(from.0) as f64 / 1e9
}

/// Whether a time is plausible as a real date.
pub fn is_date(time: Time) -> bool {
    time >= DATE_MIN
}
