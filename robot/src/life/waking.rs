//! What startles the robot by day, and what wakes it from its dreams.

use dormouse_brain::senses::closeness;

use crate::Readings;

/// A signal is strong above this share of what its sensor can give.
const SIGNAL_STRONG: f32 = 0.5;

/// Whether a sound is loud enough to startle it.
pub(super) fn is_startling(readings: &Readings) -> bool {
    readings.loudness() > SIGNAL_STRONG
}

/// Watches over a sleeping robot.
pub(super) struct WakeDetector {
    /// What the sonars read when REM began.
    ranges_at_rest: [f32; 3],
}

impl WakeDetector {
    /// Takes the ranges of two ticks, since an echo may be lost in one.
    pub fn new(first: [f32; 3], second: [f32; 3]) -> Self {
        Self { ranges_at_rest: std::array::from_fn(|sonar| first[sonar].min(second[sonar])) }
    }

    /// Whether there is a touch, a loud sound, or something that has come much nearer.
    pub fn is_disturbed(&self, readings: &Readings) -> bool {
        let mut switches = readings.bumpers.iter().chain([&readings.good, &readings.bad]);
        let is_approached = |(range, at_rest): (f32, f32)| {
            // A sonar with a fault reads zero.
            range > 0.0 && (closeness(range) - closeness(at_rest)) / closeness(0.0) > SIGNAL_STRONG
        };
        switches.any(|press| press.fresh)
            || is_startling(readings)
            || readings.ranges.into_iter().zip(self.ranges_at_rest).any(is_approached)
    }
}
