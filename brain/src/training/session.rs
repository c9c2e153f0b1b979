//! The learner at work on a store: when it updates, and when it saves.

use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::Sender;
use dormouse::{MemoryId, Recorder, Store};
use parking_lot::Mutex;

use super::write_budget::{CheckpointTrigger, WriteBudget};
use crate::control_state::ControlState;
use crate::kernel::Half;
use crate::learning::QLearner;
use crate::network::Packed;
use crate::{Config, Error, Result, checkpoint};

/// The most updates that can be due. A learner that cannot keep up thus stops soon after the robot.
const CREDIT_MAX: f32 = 10_000.0;

/// How the brain is doing.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Status {
    /// Decisions in its whole life.
    pub ticks: u64,
    /// Updates in its whole life.
    pub updates: u64,
    /// Updates that are earned and not yet made.
    pub updates_due: u64,
    /// The last update's loss.
    pub loss: Option<f32>,
    /// The ticks of the newest durable checkpoint: the age that a power cut would return it to.
    pub ticks_saved: Option<u64>,
    /// Steps since opening that the store could not take.
    pub steps_lost: u64,
    /// If opening restored the previous checkpoint or had to start afresh, what was wrong with the
    /// newest.
    pub fallback: Option<String>,
    /// Why learning has stopped, why the last checkpoint failed, or why a write was refused.
    pub fault: Option<String>,
}

pub(crate) enum Command {
    /// Adds to the updates that are due.
    Learn(f32),
    /// Rehearses these memories in the updates to come.
    Dream(Vec<MemoryId>),
    /// Writes a checkpoint, and replies once it is durable.
    Save(Box<ControlState>, Sender<Result<()>>),
    /// Writes a checkpoint if the budget of writes allows it.
    Offer(Box<ControlState>, CheckpointTrigger),
}

pub(crate) struct TrainingSession {
    store: Store,
    /// The one that takes the brain's steps.
    recorder: Recorder,
    config: Config,
    learner: QLearner,
    status: Arc<Mutex<Status>>,
    write_budget: WriteBudget,
    /// Why the recorder refused a write, until a caller has been told.
    refusal: Option<dormouse::Error>,
    /// Whether the weights have changed since they were last published.
    unpublished: bool,
    diverged: bool,
}

impl TrainingSession {
    pub fn new(
        store: Store,
        recorder: Recorder,
        config: &Config,
        learner: QLearner,
        status: Arc<Mutex<Status>>,
    ) -> Self {
        status.lock().updates = learner.trainer.updates();
        let write_budget = WriteBudget::new(config.checkpoint_bytes_per_day, Instant::now());
        Self {
            store,
            recorder,
            config: config.clone(),
            learner,
            status,
            write_budget,
            refusal: None,
            unpublished: false,
            diverged: false,
        }
    }

    pub fn handle(&mut self, command: Command) {
        let state = &mut self.learner.state;
        match command {
            Command::Learn(updates) => {
                state.credit = (state.credit + updates).min(CREDIT_MAX.max(updates))
            }
            Command::Dream(memories) => {
                for id in memories {
                    state.dreams.push(id);
                }
            }
            Command::Save(control, reply) => {
                let mut saved = self.save(*control);
                if saved.is_ok()
                    && let Some(refusal) = self.refusal.take()
                {
                    saved = Err(refusal.into());
                }
                _ = reply.send(saved);
            }
            Command::Offer(control, trigger)
                if self.write_budget.allows(trigger, Instant::now()) =>
            {
                if let Err(error) = self.save(*control) {
                    log::error!("the brain was not saved: {error}");
                }
            }
            Command::Offer(..) => log::debug!("a checkpoint is left out to spare the disk"),
        }
        self.status.lock().updates_due = self.updates_due();
    }

    pub fn updates_due(&self) -> u64 {
        let stopped = self.diverged || self.config.learning.updates_per_tick == 0.0;
        if stopped { 0 } else { self.learner.state.credit as u64 }
    }

    /// Makes one of the updates that are due.
    pub fn update(&mut self) {
        let snapshot = self.store.snapshot();
        let mut loss = None;
        if snapshot.step_range().end >= self.config.learning.steps_min {
            self.learner.state.credit -= 1.0;
            loss = self.learner.update(&snapshot, &self.config);
            self.unpublished |= loss.is_some();
        } else {
            self.learner.state.credit = 0.0;
        }
        let mut status = self.status.lock();
        (status.updates, status.updates_due) = (self.learner.trainer.updates(), self.updates_due());
        status.loss = loss.or(status.loss);
    }

    pub fn has_new_weights(&self) -> bool {
        self.unpublished
    }

    /// Packs the weights into `network` if they are finite, and returns whether they were.
    pub fn publish(&mut self, network: &mut Packed<Half>) -> bool {
        self.unpublished = false;
        if self.learner.trainer.weights().is_finite() {
            self.learner.trainer.pack_into(network);
        } else {
            log::error!("{}", Error::Diverged);
            self.diverged = true;
            let mut status = self.status.lock();
            (status.fault, status.updates_due) = (Some(Error::Diverged.to_string()), 0);
        }
        !self.diverged
    }

    fn save(&mut self, control: ControlState) -> Result<()> {
        let ticks = control.ticks;
        // The checkpoint counts the steps so far, so they must be durable before it is.
        let flushed = match self.recorder.flush() {
            // The steps still wait in the recorder, so none is lost, but the checkpoint must wait
            // too.
            Err(error @ (dormouse::Error::DiskFull { .. } | dormouse::Error::Busy { .. })) => {
                Err(error)
            }
            flushed => {
                self.refusal = self.refusal.take().or(flushed.err());
                Ok(())
            }
        };
        let saved = flushed
            .map_err(Error::from)
            .and_then(|()| checkpoint::save(&self.store, &mut self.learner, Some(control)));
        let refusal = self.refusal.as_ref().map(|error| format!("a write was refused: {error}"));
        let mut status = self.status.lock();
        status.fault = saved.as_ref().err().map(Error::to_string).or(refusal);
        self.write_budget.add(saved?, Instant::now());
        status.ticks_saved = Some(ticks);
        Ok(())
    }
}
