//! Adding up ticks.

use std::collections::BTreeMap;
use std::time::Duration;

use super::decider::Decider;
use super::tick::Tick;
use crate::Readings;

/// The sums of a day or of a run.
#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[non_exhaustive]
pub struct Figures {
    /// Waking ticks.
    pub ticks: u64,
    /// All that they earned.
    pub reward: f64,
    /// Ticks in which it ran into something or pushed against it.
    pub collisions: u64,
    /// Presses of the good button.
    pub good: u64,
    /// Presses of the bad button.
    pub bad: u64,
    /// Ticks that the inner voice decided.
    pub vetoes: u64,
    /// Nights.
    pub sleeps: u64,
    /// Memories that the store's budget removed.
    pub evicted: u64,
    /// Ticks that were [late](Tick::is_late).
    pub late_ticks: u64,
    /// The longest [lag](Tick::lag).
    pub lag_max: Duration,
    decided: [u64; Decider::NAMES.len()],
    /// How often each reaction time came, to within 1%, so that a long run takes no more room.
    reactions: BTreeMap<Duration, u64>,
}

impl Figures {
    /// The [name](Decider::name) of each decider, from the highest rank down, and its ticks.
    pub fn decided(&self) -> impl Iterator<Item = (&'static str, u64)> {
        Decider::NAMES.into_iter().zip(self.decided)
    }

    /// The network's median time from input to action.
    pub fn reaction_median(&self) -> Duration {
        let mut ticks_so_far = 0;
        for (&time, ticks) in &self.reactions {
            ticks_so_far += ticks;
            if 2 * ticks_so_far >= self.ticks {
                return time;
            }
        }
        Duration::ZERO
    }

    pub(super) fn add(&mut self, tick: &Tick, readings: &Readings) {
        self.add_untimed(tick, readings);
        self.late_ticks += u64::from(tick.is_late());
        self.lag_max = self.lag_max.max(tick.lag);
        *self.reactions.entry(coarse(tick.reaction)).or_default() += 1;
    }

    /// Adds all of a tick but its timings, which differ between two runs of one seed.
    pub(super) fn add_untimed(&mut self, tick: &Tick, readings: &Readings) {
        self.ticks += 1;
        self.reward += f64::from(tick.reward);
        self.collisions += u64::from(tick.collided);
        self.good += u64::from(readings.good.fresh);
        self.bad += u64::from(readings.bad.fresh);
        self.vetoes += u64::from(tick.decider == Decider::InnerVoice);
        self.decided[tick.decider.rank()] += 1;
    }
}

/// Rounds down to the eight leading bits, which is within 1%.
fn coarse(time: Duration) -> Duration {
    let nanoseconds = time.as_nanos() as u64;
    let dropped_bits = nanoseconds.max(1).ilog2().saturating_sub(7);
    Duration::from_nanos(nanoseconds >> dropped_bits << dropped_bits)
}
