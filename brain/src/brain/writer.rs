//! Takes the brain's steps and memories to the store.
//!
//! It gathers them in one transaction. In lock-step that is committed directly, so that a write
//! becomes visible at the same tick in every run. Otherwise it goes to the recorder, so that no
//! tick waits for the disk.
//!
//! Steps can be lost: the recorder's backlog may be full, or the store may refuse a write when its
//! turn comes. The episode is then ended at the gap, so that the learner never takes the steps on
//! its two sides for neighbours.

use dormouse::{Memory, MemoryId, Recorder, Step, Store, Transaction};

use crate::{Pace, Result};

pub(super) struct ExperienceWriter {
    store: Store,
    recorder: Recorder,
    lock_step: bool,
    transaction: Transaction,
    /// The steps in `transaction`, and whether it holds any memory.
    steps_unwritten: u64,
    holds_memories: bool,
    /// The memories to reinforce with the next write.
    pub reinforced: Vec<MemoryId>,
    /// The number that the next written step gets, if no write is refused.
    pub next_step: u64,
    steps_lost: u64,
    /// The recorder's count of refusals when the episode was last ended because of one.
    refusals_seen: usize,
    /// Its count when the steps that they lost were last added to `steps_lost`.
    refusals_counted: usize,
}

impl ExperienceWriter {
    pub fn new(store: &Store, recorder: Recorder, pace: Pace) -> Self {
        let refusals = recorder.refused();
        Self {
            store: store.clone(),
            recorder,
            lock_step: pace == Pace::LockStep,
            transaction: store.transaction(),
            steps_unwritten: 0,
            holds_memories: false,
            reinforced: Vec::new(),
            next_step: store.snapshot().step_range().end,
            steps_lost: 0,
            refusals_seen: refusals,
            refusals_counted: refusals,
        }
    }

    pub fn steps_lost(&self) -> u64 {
        self.steps_lost + self.steps_refused().unwrap_or(0)
    }

    /// How many steps the refusals since the last count have lost. That is the difference from the
    /// store's log, so it is `None` while writes still wait in the recorder.
    fn steps_refused(&self) -> Option<u64> {
        (self.recorder.refused() != self.refusals_counted && self.recorder.backlog_bytes() == 0)
            .then(|| self.next_step.saturating_sub(self.store.snapshot().step_range().end))
    }

    /// Breaks off the episode if the recorder has refused a write, and counts the loss.
    fn handle_refusals(&mut self) {
        let refusals = self.recorder.refused();
        if std::mem::replace(&mut self.refusals_seen, refusals) != refusals {
            self.end_episode();
        }
        if let Some(steps) = self.steps_refused() {
            self.refusals_counted = refusals;
            self.next_step -= steps;
            self.steps_lost += steps;
        }
    }

    pub fn push_step(&mut self, step: Step) {
        if !self.lock_step {
            self.handle_refusals();
        }
        // The log may hold the steps of a learner with other inputs, which the brain passes over.
        self.transaction.push_step_of_any_width(step);
        self.steps_unwritten += 1;
    }

    pub fn remember(&mut self, memories: Vec<Memory>) {
        self.holds_memories |= !memories.is_empty();
        for memory in memories {
            self.transaction.remember(memory);
        }
    }

    /// Ends the episode where it is, so that no window spans a break.
    pub fn end_episode(&mut self) {
        self.transaction.end_episode_in(Step::default().stream);
    }

    /// Writes what cannot wait. In lock-step each write costs a sync, so steps alone are held back
    /// until the learner needs them.
    pub fn write_urgent(&mut self) -> Result<()> {
        if !self.lock_step || self.holds_memories { self.write() } else { Ok(()) }
    }

    /// Writes all as one transaction. If that fails it is dropped, and the episode broken off.
    pub fn write(&mut self) -> Result<()> {
        let snapshot = self.store.snapshot();
        for id in self.reinforced.drain(..).filter(|&id| snapshot.contains(id)) {
            self.transaction.reinforce(id);
        }
        if self.transaction.is_empty() {
            return Ok(());
        }
        let mut transaction = std::mem::replace(&mut self.transaction, self.store.transaction());
        transaction.skip_missing();
        let steps = std::mem::take(&mut self.steps_unwritten);
        self.holds_memories = false;
        let written = if self.lock_step {
            transaction.commit().map(drop)
        } else {
            self.recorder.submit(transaction)
        };
        let Err(error) = written else {
            self.next_step += steps;
            return Ok(());
        };
        self.end_episode();
        self.steps_lost += steps;
        // A slow disk is no reason to stop the robot.
        if matches!(error, dormouse::Error::BacklogFull { .. }) {
            Ok(())
        } else {
            Err(error.into())
        }
    }
}
