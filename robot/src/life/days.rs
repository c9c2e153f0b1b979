//! The list of past days, which the robot keeps for the page and other readers of its store.

use dormouse::{MemoryId, Snapshot, Store, Transaction};

use super::figures::Figures;
use crate::{Result, state};

const STATE: &str = "robot/days";
const DAYS_MAX: usize = 500;

/// A day that ended in a night. The store itself only counts its nights.
#[derive(Clone, Copy, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[non_exhaustive]
pub struct PastDay {
    /// Which day of its life that was, from 1. The night after it has the same number.
    pub number: u64,
    /// The highest memory id when it woke the next morning. Ids tell the days apart even if the
    /// clock has jumped.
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

    /// A transaction that adds a day to the list.
    pub(super) fn append(store: &Store, number: u64, totals: &Figures) -> Transaction {
        let snapshot = store.snapshot();
        // The robot does not need this list, so losing it must not stop the robot.
        let mut days = Self::read(&snapshot).unwrap_or_else(|error| {
            log::warn!("the list of days starts again: {error}");
            Vec::new()
        });
        days.drain(..days.len().saturating_sub(DAYS_MAX - 1));
        let &Figures { ticks, reward, collisions, .. } = totals;
        days.push(Self { number, last_id: snapshot.stats().last_id, ticks, reward, collisions });
        let mut transaction = store.transaction();
        state::put(&mut transaction, STATE, &days);
        transaction
    }
}
