//! The sums of the current day, which the robot keeps for the page and the list of past days.

use dormouse::{Snapshot, Transaction};

use super::decider::Decider;
use super::tick::Tick;
use crate::{Readings, state};

const STATE: &str = "robot/today";

/// The sums of the day so far. Unlike [`Figures`](super::Figures), they outlast a restart.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
#[non_exhaustive]
pub struct Today {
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
    /// How many ticks each decider had, in the order of [`Decider::NAMES`].
    pub decided: [u64; Decider::NAMES.len()],
    /// Whether the day's first ticks are missing, because the store had no sums of them.
    pub is_partial: bool,
}

impl Today {
    /// The sums of a day that is `ticks_awake` old. The robot does not need them, so if they cannot
    /// be read they start again.
    pub(super) fn restore(snapshot: &Snapshot, ticks_awake: u64) -> Self {
        let saved = state::get(snapshot, STATE).ok().flatten().filter(|_| ticks_awake > 0);
        saved.unwrap_or(Self { is_partial: ticks_awake > 0, ..Self::default() })
    }

    pub(super) fn save(&self, transaction: &mut Transaction) {
        state::put(transaction, STATE, self);
    }

    pub(super) fn add(&mut self, tick: &Tick, readings: &Readings) {
        self.ticks += 1;
        self.reward += f64::from(tick.reward);
        self.collisions += u64::from(tick.collided);
        self.good += u64::from(readings.good.fresh);
        self.bad += u64::from(readings.bad.fresh);
        self.decided[tick.decider.rank()] += 1;
    }
}
