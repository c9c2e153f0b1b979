//! Limits the automatic checkpoints to a number of bytes a day, to spare an SD card.
//!
//! It is a leaky bucket. Each checkpoint adds its size, time drains it at the daily rate, and a
//! checkpoint is skipped while the bucket is over its limit. At 2 GB a day, a checkpoint of 49 MB
//! takes 35 minutes to drain.

use std::time::Instant;

/// The limit is five minutes' worth of bytes, which lets a small brain save whenever it likes.
const BURST_DAYS: f64 = 5.0 / (24.0 * 60.0);
/// At bedtime the limit is higher by this many checkpoints, so periodic ones cannot crowd it out.
const BEDTIME_CHECKPOINTS: f64 = 2.0;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CheckpointTrigger {
    Periodic,
    Bedtime,
}

/// It starts empty each time the brain is opened, which is why its limit is kept small.
pub(super) struct WriteBudget {
    bytes_per_day: f64,
    checkpoint_bytes: f64,
    /// The bytes that were written and have not drained yet.
    level: f64,
    since: Instant,
}

impl WriteBudget {
    pub fn new(bytes_per_day: u64, now: Instant) -> Self {
        Self { bytes_per_day: bytes_per_day as f64, checkpoint_bytes: 0.0, level: 0.0, since: now }
    }

    pub fn allows(&mut self, trigger: CheckpointTrigger, now: Instant) -> bool {
        self.drain(now);
        self.bytes_per_day > 0.0 && self.level < self.limit(trigger)
    }

    pub fn add(&mut self, bytes: usize, now: Instant) {
        self.drain(now);
        self.checkpoint_bytes = bytes as f64;
        // A run of saves that were asked for must not hold up the others for days.
        self.level = self.level.min(self.limit(CheckpointTrigger::Bedtime)) + self.checkpoint_bytes;
    }

    fn drain(&mut self, now: Instant) {
        let days = (now - std::mem::replace(&mut self.since, now)).as_secs_f64() / 86_400.0;
        self.level = (self.level - days * self.bytes_per_day).max(0.0);
    }

    fn limit(&self, trigger: CheckpointTrigger) -> f64 {
        let reserve = if trigger == CheckpointTrigger::Bedtime { BEDTIME_CHECKPOINTS } else { 0.0 };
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
        let (mut write_budget, mut written) = (WriteBudget::new(2_000_000_000, start), [0; 2]);
        for minute in 1..=minutes {
            let now = start + Duration::from_secs(60 * minute);
            for (trigger, period) in
                [(CheckpointTrigger::Periodic, 5), (CheckpointTrigger::Bedtime, minutes_awake)]
            {
                if minute % period == 0 && write_budget.allows(trigger, now) {
                    write_budget.add(49_000_000, now);
                    written[trigger as usize] += 1;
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
