//! How often checkpoints that nobody asked for may be written.

use std::time::Instant;

/// So many days' bytes may come at once, which lets a small brain save at will.
const BURST_DAYS: f64 = 5.0 / (24.0 * 60.0);
/// Periodic checkpoints stop short by so many, so that bedtime has room.
const BEDTIME_CHECKPOINTS: f64 = 2.0;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
    Periodic,
    Bedtime,
}

/// Bytes written, less what the days since have allowed. Each opening starts afresh, so the burst
/// is kept small.
pub(super) struct Wear {
    bytes_per_day: f64,
    checkpoint_bytes: f64,
    owed: f64,
    since: Instant,
}

impl Wear {
    pub fn new(bytes_per_day: u64, now: Instant) -> Self {
        Self { bytes_per_day: bytes_per_day as f64, checkpoint_bytes: 0.0, owed: 0.0, since: now }
    }

    pub fn allows(&mut self, occasion: Occasion, now: Instant) -> bool {
        self.pay_off(now);
        self.bytes_per_day > 0.0 && self.owed < self.limit(occasion)
    }

    pub fn add(&mut self, bytes: usize, now: Instant) {
        self.pay_off(now);
        self.checkpoint_bytes = bytes as f64;
        // A run of saves that were asked for must not hold up the others for days.
        self.owed = self.owed.min(self.limit(Occasion::Bedtime)) + self.checkpoint_bytes;
    }

    fn pay_off(&mut self, now: Instant) {
        let days = (now - std::mem::replace(&mut self.since, now)).as_secs_f64() / 86_400.0;
        self.owed = (self.owed - days * self.bytes_per_day).max(0.0);
    }

    fn limit(&self, occasion: Occasion) -> f64 {
        let reserve = if occasion == Occasion::Bedtime { BEDTIME_CHECKPOINTS } else { 0.0 };
        BURST_DAYS * self.bytes_per_day + reserve * self.checkpoint_bytes
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// The periodic and the bedtime checkpoints that a full-size brain writes in one run.
    fn run(minutes: u64, minutes_awake: u64) -> [u64; 2] {
        let start = Instant::now();
        let (mut wear, mut written) = (Wear::new(2_000_000_000, start), [0; 2]);
        for minute in 1..=minutes {
            let now = start + Duration::from_secs(60 * minute);
            for (occasion, period) in [(Occasion::Periodic, 5), (Occasion::Bedtime, minutes_awake)]
            {
                if minute % period == 0 && wear.allows(occasion, now) {
                    wear.add(49_000_000, now);
                    written[occasion as usize] += 1;
                }
            }
        }
        written
    }

    #[test]
    fn a_month_stays_within_the_budget_and_has_room_for_every_bedtime() {
        const MONTH: u64 = 30 * 24 * 60;
        for minutes_awake in [1, 40, 60, 480] {
            let [periodic, bedtime] = run(MONTH, minutes_awake);
            let megabytes = 49 * (periodic + bedtime);
            assert!((59_000..60_200).contains(&megabytes), "{minutes_awake}: {megabytes}");
            assert!(minutes_awake == 1 || bedtime == MONTH / minutes_awake, "{minutes_awake}");
        }
    }

    #[test]
    fn a_short_run_has_one_periodic_checkpoint_beyond_its_share() {
        for minutes in [10, 30, 60, 120] {
            assert_eq!(run(minutes, u64::MAX)[0], 1 + minutes / 36, "{minutes}");
        }
    }
}
