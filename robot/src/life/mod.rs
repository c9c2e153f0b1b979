//! A life of days and nights.
//!
//! ```text
//! tick   body → reward → pose, map, senses → brain (recall, hormones, network, inner voice)
//!             → small learners → arbiter → motors → recorder
//! day    awake → NREM (everything off) → REM (a strong signal wakes it) → awake
//! ```

mod arbiter;
mod decisions;
mod fear;
mod figures;
mod impasse;
mod learners;
mod localisation;
mod night;
mod options;
mod perception;
mod reward;
mod tick;
mod watch;
mod whereabouts;

use dormouse::{Memory, Recorder, Store, Transaction};
use dormouse_brain::Brain;

pub use arbiter::Decider;
use decisions::Page;
pub use decisions::decisions;
use fear::{Fear, Suspects};
pub use figures::Figures;
use impasse::Impasse;
use learners::Learners;
pub(crate) use learners::reflexes;
use localisation::{Home, Localiser};
pub use night::Sleep;
pub use options::{Options, Size};
use perception::Perception;
pub use reward::reward;
pub use tick::Tick;
pub use watch::{PastDay, Today};
pub use whereabouts::Whereabouts;

use crate::{Board, Body, Emergency, Result, state};

const STATE: &str = "robot";
/// How many nights the store had been through when the record was saved.
const SLEEPS_STATE: &str = "robot/sleeps";
/// A signal above this share of full strength startles the robot, or wakes it from REM.
const SIGNAL_STRONG: f32 = 0.5;

/// What a robot tells whoever watches it live.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Report<'a> {
    /// A waking tick is over.
    Tick {
        /// What happened in it.
        tick: &'a Tick,
        /// The day's figures in this run so far.
        today: &'a Figures,
    },
    /// NREM begins.
    Nrem,
    /// A tick of REM is over.
    Rem {
        /// What it made of its dream, from -1 to 1, if it had one.
        reaction: Option<f32>,
    },
    /// A day is over, or the run is.
    Day {
        /// Which day of its life that was, from 1.
        number: u64,
        /// The part of the day that fell in this run.
        figures: &'a Figures,
        /// The night that ended it, if one did.
        sleep: Option<Sleep>,
    },
}

/// What outlasts a power cut, beside the memories and the brain.
#[derive(Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct Record {
    home: u64,
    ticks_awake: u64,
    whereabouts: Whereabouts,
    suspects: Suspects,
}

/// A body, a brain and a store. Dropping it is like a power cut, but for the motors, which stop.
pub struct Robot<B: Board> {
    // First, so that the motors stop before any thread is waited for.
    body: Body<B>,
    brain: Brain,
    store: Store,
    recorder: Recorder,
    options: Options,
    perception: Perception,
    localiser: Localiser,
    learners: Learners,
    impasse: Impasse,
    decisions: Page,
    record: Record,
    today: Today,
    /// While the brain awaits an outcome: what it is to feel beside the reward.
    pending: Option<f32>,
    /// Whether a reflex decided the last tick.
    is_reflex: bool,
}

impl<B: Board> Robot<B> {
    /// Starts a life, or goes on with the store's. For a simulated run to repeat exactly, open the
    /// store without [background](dormouse::Builder::background) threads; in real time it needs them.
    ///
    /// # Errors
    /// If the store holds another kind of brain, or other vectors under one of the robot's names,
    /// or has a budget that is too small for both the brain and memories. Also if one of the
    /// robot's modalities has been renamed.
    pub fn open(store: &Store, body: Body<B>, options: Options) -> Result<Self> {
        let board = body.board();
        let perception = Perception::new(board.sample_rate())?;
        let home = Home::open(store, board.home())?;
        let mut config = options.brain(&store.snapshot(), board.is_realtime())?;
        config.frame = home.frame();
        let mut brain = Brain::open(store, config)?;

        // The brain holds the store's claim now, so no other robot can save after this.
        let snapshot = store.snapshot();
        let mut record: Record = state::get(&snapshot, STATE)?.unwrap_or_default();
        // A cut just after an NREM leaves a record that is still tired, but that night has counted.
        let sleeps: Option<u64> = state::get(&snapshot, SLEEPS_STATE)?;
        let has_slept = sleeps.is_some_and(|sleeps| sleeps < snapshot.stats().sleeps);
        if has_slept && record.ticks_awake >= options.day_ticks {
            record.ticks_awake = 0;
        }
        if record.home != board.home() {
            // The other home's map is put by, for when the robot is back there.
            let (mut transaction, name) =
                (store.transaction(), |home: u64| format!("{STATE}/map/{home}"));
            let known = state::get(&snapshot, &name(board.home()))?.unwrap_or_default();
            let left = std::mem::replace(&mut record.whereabouts, known);
            if left != Whereabouts::default() {
                state::put(&mut transaction, &name(record.home), &left);
            }
            record.home = board.home();
            state::put(transaction.remove_state(name(record.home)), STATE, &record);
            transaction.commit()?;
        }
        if options.recall {
            brain.add_rule(Fear(store.clone()));
        }
        let store = store.clone();
        let mut robot = Self {
            body,
            brain,
            recorder: store.recorder(),
            store,
            localiser: Localiser::open(&snapshot, home, record.whereabouts.pose)?,
            learners: Learners::open(&snapshot, &options)?,
            decisions: Page::newest(&snapshot),
            today: Today::restore(&snapshot, record.ticks_awake),
            impasse: Impasse::default(),
            options,
            perception,
            record,
            pending: None,
            is_reflex: false,
        };
        if robot.brain.status().ticks_saved.is_none() {
            robot.save()?;
        }
        Ok(robot)
    }

    /// Lives for so many waking ticks, or until the [brake](Body::brake) is pulled, and sleeps
    /// whenever a day is over. The motors are off when it returns.
    ///
    /// # Errors
    /// The brain's or the store's.
    pub fn live(
        &mut self,
        ticks: u64,
        mut watch: impl FnMut(&Self, Report<'_>),
    ) -> Result<Figures> {
        let mut run = Figures::default();
        while run.ticks < ticks && !self.is_told_to_stop() {
            let (number, mut today) = (self.day(), Figures::default());
            let evicted_before = self.store.snapshot().stats().evicted;
            let mut sleep = None;
            while sleep.is_none() && !self.is_told_to_stop() {
                if self.is_tired() {
                    let whole_day = self.today;
                    sleep = self.sleep_unless_busy(&mut watch)?;
                    if sleep.is_some() {
                        self.note_day(number, &whole_day)?;
                    }
                } else if run.ticks < ticks {
                    let tick = self.tick()?;
                    run.add(&tick, self.body.readings());
                    today.add(&tick, self.body.readings());
                    watch(self, Report::Tick { tick: &tick, today: &today });
                } else {
                    break;
                }
            }
            let sleeps = sleep.is_some();
            today.sleeps = sleeps.into();
            run.sleeps += today.sleeps;
            today.evicted = self.store.snapshot().stats().evicted - evicted_before;
            run.evicted += today.evicted;
            if today.ticks > 0 || sleeps {
                watch(self, Report::Day { number, figures: &today, sleep });
            }
        }
        self.body.pause();
        Ok(run)
    }

    /// Whether the day is over.
    pub fn is_tired(&self) -> bool {
        self.record.ticks_awake >= self.options.day_ticks
    }

    /// Which day of its life this is, from 1.
    pub fn day(&self) -> u64 {
        self.store.snapshot().stats().sleeps + 1
    }

    /// The sums of this day, over all the runs that it has had.
    pub fn today(&self) -> &Today {
        &self.today
    }

    /// Whether it has just heard something loud enough to startle or wake it.
    pub fn is_startled(&self) -> bool {
        self.body.readings().loudness() > SIGNAL_STRONG
    }

    /// Its sensors, faults and brake.
    pub fn body(&self) -> &Body<B> {
        &self.body
    }

    /// Its hormones, associations and counters.
    pub fn brain(&self) -> &Brain {
        &self.brain
    }

    /// Its map, and its place on it.
    pub fn whereabouts(&self) -> &Whereabouts {
        &self.record.whereabouts
    }

    /// Gives a memory the robot's place, heading and frame, so that it lies beside the robot's own.
    pub fn locate(&self, memory: Memory) -> Memory {
        self.localiser.home().locate(memory, self.record.whereabouts.pose)
    }

    /// Stops the motors, and returns once the brain, the small learners and the map are durable.
    ///
    /// # Errors
    /// The brain's or the store's.
    pub fn save(&mut self) -> Result<()> {
        self.body.pause();
        let saved = self.brain.save();
        self.record_transaction().commit()?;
        self.mark_saved();
        saved?;
        Ok(self.recorder.flush()?)
    }

    /// Turns everything off and saves it. The store stays open.
    ///
    /// # Errors
    /// As for [`save`](Self::save).
    pub fn close(mut self) -> Result<()> {
        self.body.rest();
        self.save()
    }

    fn is_told_to_stop(&self) -> bool {
        self.body.emergency() == Some(Emergency::Brake)
    }

    fn save_record(&mut self) -> Result<()> {
        let transaction = self.record_transaction();
        if self.write(transaction)? {
            self.mark_saved();
        }
        Ok(())
    }

    /// Takes in that the store has accepted the record. Otherwise the next save makes up for it.
    fn mark_saved(&mut self) {
        self.localiser.mark_saved();
        self.decisions.mark_saved();
    }

    fn record_transaction(&mut self) -> Transaction {
        let mut transaction = self.store.transaction();
        // Another program may have forgotten a habit or a landmark.
        transaction.skip_missing();
        state::put(&mut transaction, STATE, &self.record);
        let snapshot = self.store.snapshot();
        state::put(&mut transaction, SLEEPS_STATE, &snapshot.stats().sleeps);
        self.localiser.save(&snapshot, &mut transaction);
        self.learners.save(&snapshot, &mut transaction);
        self.decisions.save(&mut transaction);
        self.today.save(&mut transaction);
        self.body.board().save(&mut transaction);
        transaction
    }

    /// In lock-step a write must show at the same tick in every run, and in real time none may wait.
    /// Returns false if the write was dropped.
    fn write(&self, transaction: Transaction) -> Result<bool> {
        if !self.body.board().is_realtime() {
            transaction.commit()?;
            return Ok(true);
        }
        match self.recorder.submit(transaction) {
            Ok(()) => Ok(true),
            // A slow disk is no reason to stop the robot.
            Err(error @ dormouse::Error::BacklogFull { .. }) => {
                log::warn!("a memory or the map was not saved: {error}");
                Ok(false)
            }
            Err(error) => Err(error.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use dormouse::Filter;
    use dormouse::disk::SimulatedDisk;

    use super::*;
    use crate::sim::{Plan, Simulator};

    #[test]
    fn the_next_save_makes_up_for_one_that_was_dropped() {
        let [after_a_drop, unbroken] = [true, false].map(|is_dropped| {
            let builder = Store::builder().disk(SimulatedDisk::new(0)).background(false);
            let store = builder.open("/robot.mem").unwrap();
            let body = Simulator::new(Plan::generate(1), 1).body().unwrap();
            let options = Options { learning: false, network: false, ..Options::default() };
            let mut robot = Robot::open(&store, body, options).unwrap();
            robot.live(299, |_, _| {}).unwrap();
            // Enough to fill a page.
            (0..5000).for_each(|_| robot.decisions.push(Decider::Default));
            if is_dropped {
                // As a full backlog does.
                drop(robot.record_transaction());
            }
            robot.close().unwrap();
            let snapshot = store.snapshot();
            let landmarks = snapshot.count(&Filter::new().tag("landmark")).unwrap();
            (landmarks, decisions(&snapshot).unwrap().len())
        });
        assert!(unbroken.0 > 0);
        assert_eq!(after_a_drop, unbroken);
    }
}
