//! The sums of the current day, which the robot keeps for the page and the list of past days.

use dormouse::{Snapshot, Transaction};

use super::figures::Figures;
use crate::state;

const STATE: &str = "robot/today";

/// The sums of the day so far, which outlast a restart.
#[derive(Clone, Debug, Default, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[non_exhaustive]
pub struct Today {
    /// The sums of its ticks. Timings, nights and evictions are not counted here.
    pub figures: Figures,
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
}
