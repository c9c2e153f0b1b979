//! The learner at work on a store: when it updates, and when it saves.

use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::Sender;
use dormouse::{MemoryId, Recorder, Store};
use parking_lot::Mutex;

use super::Learner;
use super::wear::{Occasion, Wear};
use crate::brain::Mind;
use crate::kernel::Half;
use crate::network::Packed;
use crate::{Config, Error, Result, checkpoint};

/// A learner that cannot keep up owes no more than this, so it rests soon after the robot does.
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

pub(crate) enum Order {
    /// Makes so many more updates.
    Learn(f32),
    /// Rehearses these memories in the updates to come.
    Dream(Vec<MemoryId>),
    Save(Box<Mind>, Sender<Result<()>>),
    /// Saves unless the disk has been worn enough.
    Offer(Box<Mind>, Occasion),
}

pub(crate) struct Study {
    store: Store,
    /// The one that takes the brain's steps.
    recorder: Recorder,
    config: Config,
    learner: Learner,
    status: Arc<Mutex<Status>>,
    wear: Wear,
    /// Why the recorder refused a write, until a caller has been told.
    refusal: Option<dormouse::Error>,
    /// Whether the weights have changed since they were last published.
    unpublished: bool,
    diverged: bool,
}

impl Study {
    pub fn new(
        store: Store,
        recorder: Recorder,
        config: &Config,
        learner: Learner,
        status: Arc<Mutex<Status>>,
    ) -> Self {
        status.lock().updates = learner.trainer.updates();
        let wear = Wear::new(config.checkpoint_bytes_per_day, Instant::now());
        Self {
            store,
            recorder,
            config: config.clone(),
            learner,
            status,
            wear,
            refusal: None,
            unpublished: false,
            diverged: false,
        }
    }

    pub fn obey(&mut self, order: Order) {
        let progress = &mut self.learner.progress;
        match order {
            Order::Learn(updates) => {
                progress.credit = (progress.credit + updates).min(CREDIT_MAX.max(updates))
            }
            Order::Dream(memories) => memories.into_iter().for_each(|id| progress.dreams.push(id)),
            Order::Save(mind, reply) => {
                let saved = self.save(*mind).map(|()| self.refusal.take());
                _ = reply
                    .send(saved.and_then(|refusal| refusal.map_or(Ok(()), |it| Err(it.into()))));
            }
            Order::Offer(mind, occasion) if self.wear.allows(occasion, Instant::now()) => {
                if let Err(error) = self.save(*mind) {
                    log::error!("the brain was not saved: {error}");
                }
            }
            Order::Offer(..) => log::debug!("a checkpoint is left out to spare the disk"),
        }
        self.status.lock().updates_due = self.updates_due();
    }

    pub fn updates_due(&self) -> u64 {
        let stopped = self.diverged || self.config.learning.updates_per_tick == 0.0;
        if stopped { 0 } else { self.learner.progress.credit as u64 }
    }

    /// Makes one of the updates that are due.
    pub fn update(&mut self) {
        let snapshot = self.store.snapshot();
        let mut loss = None;
        if snapshot.step_range().end >= self.config.learning.steps_min {
            self.learner.progress.credit -= 1.0;
            loss = self.learner.update(&snapshot, &self.config);
            self.unpublished |= loss.is_some();
        } else {
            self.learner.progress.credit = 0.0;
        }
        let mut status = self.status.lock();
        (status.updates, status.updates_due) = (self.learner.trainer.updates(), self.updates_due());
        status.loss = loss.or(status.loss);
    }

    pub fn has_news(&self) -> bool {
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

    fn save(&mut self, mind: Mind) -> Result<()> {
        let ticks = mind.ticks;
        // The steps that the mind counts must be durable before it is.
        let flushed = match self.recorder.flush() {
            // They still wait, so none is lost.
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
            .and_then(|()| checkpoint::save(&self.store, &mut self.learner, Some(mind)));
        let refusal = self.refusal.as_ref().map(|error| format!("a write was refused: {error}"));
        let mut status = self.status.lock();
        status.fault = saved.as_ref().err().map(Error::to_string).or(refusal);
        self.wear.add(saved?, Instant::now());
        status.ticks_saved = Some(ticks);
        Ok(())
    }
}
