//! The robot's own state in the store: the time of day, its map and its fears.

use dormouse::{Snapshot, Store, Transaction};

use super::fear::FearLearner;
use super::navigator::Whereabouts;
use crate::{Result, state};

const STATE: &str = "robot";
/// How many nights the store had been through when the record was saved.
const SLEEPS_STATE: &str = "robot/sleeps";

/// The order and types of the fields are part of the stored format.
#[derive(Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Record {
    /// The [surroundings](crate::Board::home) that `whereabouts` is about.
    pub home: u64,
    pub ticks_awake: u64,
    pub whereabouts: Whereabouts,
    pub fears: FearLearner,
}

impl Record {
    /// The saved record, or that of a new robot.
    pub fn read(snapshot: &Snapshot, day_ticks: u64) -> Result<Self> {
        let mut record: Self = state::get(snapshot, STATE)?.unwrap_or_default();
        // NREM and the record are separate commits. After a power cut between them, the record
        // still says that the day is over, and a second NREM would lower all scores twice.
        let sleeps: Option<u64> = state::get(snapshot, SLEEPS_STATE)?;
        let has_slept = sleeps.is_some_and(|sleeps| sleeps < snapshot.stats().sleeps);
        if has_slept && record.ticks_awake >= day_ticks {
            record.ticks_awake = 0;
        }
        Ok(record)
    }

    /// If the robot is in another home than before, puts the old home's map aside for its return,
    /// and takes up the map that it has of this one.
    pub fn enter_home(&mut self, home: u64, store: &Store) -> Result<()> {
        if self.home == home {
            return Ok(());
        }
        let map_state = |home: u64| format!("{STATE}/map/{home}");
        let entered = state::get(&store.snapshot(), &map_state(home))?.unwrap_or_default();
        let left = std::mem::replace(&mut self.whereabouts, entered);
        let mut transaction = store.transaction();
        if left != Whereabouts::default() {
            state::put(&mut transaction, &map_state(self.home), &left);
        }
        self.home = home;
        transaction.remove_state(map_state(home));
        state::put(&mut transaction, STATE, self);
        transaction.commit()?;
        Ok(())
    }

    pub fn save(&self, snapshot: &Snapshot, transaction: &mut Transaction) {
        state::put(transaction, STATE, self);
        state::put(transaction, SLEEPS_STATE, &snapshot.stats().sleeps);
    }
}
