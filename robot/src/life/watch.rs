//! What a robot leaves in its store for those who look into it later.

use dormouse::{MemoryId, Snapshot, Transaction};

use super::{Decider, Robot, Tick};
use crate::{Board, Readings, Result, state};

const STATE: &str = "robot/days";
const TODAY_STATE: &str = "robot/today";
const DAYS_MAX: usize = 500;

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
    /// The sums of a day that is `ticks_awake` old. Life does not depend on them, so any that cannot
    /// be read start again.
    pub(super) fn restore(snapshot: &Snapshot, ticks_awake: u64) -> Self {
        let saved = state::get(snapshot, TODAY_STATE).ok().flatten().filter(|_| ticks_awake > 0);
        saved.unwrap_or(Self { is_partial: ticks_awake > 0, ..Self::default() })
    }

    pub(super) fn save(&self, transaction: &mut Transaction) {
        state::put(transaction, TODAY_STATE, self);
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

/// A day that ended in a night. The store itself only counts its nights.
#[derive(Clone, Copy, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[non_exhaustive]
pub struct PastDay {
    /// Which day of its life that was, from 1. The night after it has the same number.
    pub number: u64,
    /// The highest id at waking. Unlike a time, it parts the days whatever the clock did.
    pub last_id: MemoryId,
    /// Its waking ticks.
    pub ticks: u64,
    /// What those earned.
    pub reward: f64,
    /// The collisions in them.
    pub collisions: u64,
}

impl PastDay {
    /// The last 500 days of the store's robot, oldest first.
    ///
    /// # Errors
    /// If the state cannot be read.
    pub fn read(snapshot: &Snapshot) -> Result<Vec<Self>> {
        Ok(state::get(snapshot, STATE)?.unwrap_or_default())
    }
}

impl<B: Board> Robot<B> {
    pub(super) fn note_day(&self, number: u64, totals: &Today) -> Result<()> {
        let snapshot = self.store.snapshot();
        // Life does not depend on this list, so losing it must not end one.
        let mut days = PastDay::read(&snapshot).unwrap_or_else(|error| {
            log::warn!("the list of days starts again: {error}");
            Vec::new()
        });
        days.drain(..days.len().saturating_sub(DAYS_MAX - 1));
        let &Today { ticks, reward, collisions, .. } = totals;
        days.push(PastDay { number, last_id: snapshot.stats().last_id, ticks, reward, collisions });
        let mut transaction = self.store.transaction();
        state::put(&mut transaction, STATE, &days);
        self.write(transaction).map(drop)
    }
}
