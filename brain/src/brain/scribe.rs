//! Takes the brain's steps and memories to the store.

use dormouse::{Memory, MemoryId, Recorder, Step, Store, Transaction};

use crate::{Pace, Result};

pub(super) struct Scribe {
    store: Store,
    recorder: Recorder,
    /// In lock-step a write must become visible at the same tick in every run, so it is committed
    /// directly. Otherwise it goes through the recorder.
    lock_step: bool,
    transaction: Transaction,
    steps_unwritten: u64,
    holds_memories: bool,
    pub reinforced: Vec<MemoryId>,
    pub next_step: u64,
    steps_lost: u64,
    /// The recorder's count of refusals when the episode was last broken off for one, and when
    /// their steps were last counted.
    refusals_seen: usize,
    refusals_counted: usize,
}

impl Scribe {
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

    /// The steps that new refusals took, which can be told once nothing waits in the recorder.
    fn steps_refused(&self) -> Option<u64> {
        (self.recorder.refused() != self.refusals_counted && self.recorder.backlog_bytes() == 0)
            .then(|| self.next_step.saturating_sub(self.store.snapshot().step_range().end))
    }

    /// Breaks off the episode if the recorder has refused a write, and counts the loss.
    fn heed_refusals(&mut self) {
        let refusals = self.recorder.refused();
        if std::mem::replace(&mut self.refusals_seen, refusals) != refusals {
            self.break_off();
        }
        if let Some(steps) = self.steps_refused() {
            self.refusals_counted = refusals;
            self.next_step -= steps;
            self.steps_lost += steps;
        }
    }

    pub fn push_step(&mut self, step: Step) {
        if !self.lock_step {
            self.heed_refusals();
        }
        // The log may hold the steps of a learner with other inputs, which the brain passes over.
        self.transaction.push_step_of_any_width(step);
        self.steps_unwritten += 1;
    }

    pub fn remember(&mut self, memories: Vec<Memory>) {
        self.holds_memories |= !memories.is_empty();
        memories.into_iter().fold(&mut self.transaction, Transaction::remember);
    }

    /// Ends the episode where it is, so that no window spans a break.
    pub fn break_off(&mut self) {
        self.transaction.end_episode_in(Step::default().stream);
    }

    /// Writes what cannot wait. In lock-step each write is a sync, so steps wait for the learner.
    pub fn write_urgent(&mut self) -> Result<()> {
        if !self.lock_step || self.holds_memories { self.write() } else { Ok(()) }
    }

    /// Writes all as one transaction. If that fails it is dropped, and the episode broken off.
    pub fn write(&mut self) -> Result<()> {
        let snapshot = self.store.snapshot();
        let alive = self.reinforced.drain(..).filter(|&id| snapshot.contains(id));
        if alive.fold(&mut self.transaction, Transaction::reinforce).is_empty() {
            return Ok(());
        }
        let mut transaction = std::mem::replace(&mut self.transaction, self.store.transaction());
        transaction.skip_missing();
        let steps = std::mem::take(&mut self.steps_unwritten);
        self.holds_memories = false;
        let written = match self.lock_step {
            true => transaction.commit().map(drop),
            false => self.recorder.submit(transaction),
        };
        let Err(error) = written else {
            self.next_step += steps;
            return Ok(());
        };
        self.break_off();
        self.steps_lost += steps;
        // A slow disk is no reason to stop the robot.
        if matches!(error, dormouse::Error::BacklogFull { .. }) {
            Ok(())
        } else {
            Err(error.into())
        }
    }
}
