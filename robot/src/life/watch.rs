//! What a robot leaves in its store for those who look into it later.

use dormouse::{MemoryId, Snapshot};

use super::{Figures, Robot};
use crate::{Board, Result, state};

const STATE: &str = "robot/days";
const DAYS_MAX: usize = 500;

/// A day that ended in a night. The store itself only counts its nights.
#[derive(Clone, Copy, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[non_exhaustive]
pub struct PastDay {
    /// Which day of its life that was, from 1. The night after it has the same number.
    pub number: u64,
    /// The highest id at waking. Unlike a time, it parts the days whatever the clock did.
    pub last_id: MemoryId,
    /// Its waking ticks since the robot was last started.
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
    pub(super) fn note_day(&self, number: u64, figures: &Figures) -> Result<()> {
        let snapshot = self.store.snapshot();
        // Life does not depend on this list, so losing it must not end one.
        let mut days = PastDay::read(&snapshot).unwrap_or_else(|error| {
            log::warn!("the list of days starts again: {error}");
            Vec::new()
        });
        days.drain(..days.len().saturating_sub(DAYS_MAX - 1));
        let &Figures { ticks, reward, collisions, .. } = figures;
        days.push(PastDay { number, last_id: snapshot.stats().last_id, ticks, reward, collisions });
        let mut transaction = self.store.transaction();
        state::put(&mut transaction, STATE, &days);
        self.write(transaction).map(drop)
    }
}
