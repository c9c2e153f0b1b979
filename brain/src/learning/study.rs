//! The learner at work on a store: when it updates, and when it saves.

use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::Sender;
use dormouse::Store;
use parking_lot::Mutex;

use super::{Dreamt, Learner};
use crate::brain::Mind;
use crate::kernel::Half;
use crate::network::Packed;
use crate::{Config, Error, Learning, Result, checkpoint};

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
    /// If opening restored the previous checkpoint, what was wrong with the newest.
    pub fallback: Option<String>,
    /// Why learning has stopped, or why the last checkpoint failed.
    pub fault: Option<String>,
}

pub(crate) enum Order {
    /// Makes so many more updates.
    Learn(f32),
    Dream(Dreamt),
    /// With nobody waiting for the result, it is left out if the disk has been worn enough.
    Save(Box<Mind>, Option<Sender<Result<()>>>),
}

pub(crate) struct Study {
    store: Store,
    learning: Learning,
    learner: Learner,
    status: Arc<Mutex<Status>>,
    wear: Wear,
    /// Whether the weights have changed since they were last published.
    unpublished: bool,
    diverged: bool,
}

impl Study {
    pub fn new(
        store: Store,
        config: &Config,
        learner: Learner,
        status: Arc<Mutex<Status>>,
    ) -> Self {
        status.lock().updates = learner.trainer.updates();
        let wear = Wear {
            bytes_per_day: config.checkpoint_bytes_per_day as f64,
            owed: 0.0,
            since: Instant::now(),
        };
        let learning = config.learning.clone();
        Self { store, learning, learner, status, wear, unpublished: false, diverged: false }
    }

    pub fn obey(&mut self, order: Order) {
        let progress = &mut self.learner.progress;
        match order {
            Order::Learn(updates) => {
                progress.credit = (progress.credit + updates).min(CREDIT_MAX.max(updates))
            }
            Order::Dream(dreamt) => progress.dreams.push(dreamt),
            Order::Save(mind, Some(reply)) => _ = reply.send(self.save(*mind)),
            Order::Save(mind, None) if self.wear.allows(Instant::now()) => {
                if let Err(error) = self.save(*mind) {
                    log::error!("the brain was not saved: {error}");
                }
            }
            Order::Save(..) => log::debug!("a checkpoint is left out to spare the disk"),
        }
        self.status.lock().updates_due = self.updates_due();
    }

    pub fn updates_due(&self) -> u64 {
        let stopped = self.diverged || self.learning.updates_per_tick == 0.0;
        if stopped { 0 } else { self.learner.progress.credit as u64 }
    }

    /// Makes one of the updates that are due.
    pub fn update(&mut self) {
        let snapshot = self.store.snapshot();
        let mut loss = None;
        if snapshot.step_range().end >= self.learning.steps_min {
            self.learner.progress.credit -= 1.0;
            loss = self.learner.update(&snapshot, &self.learning);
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
        if let Err(error) = self.store.recorder().flush() {
            log::warn!("some steps or memories may be lost: {error}");
        }
        let saved = checkpoint::save(&self.store, &mut self.learner, Some(mind));
        let mut status = self.status.lock();
        status.fault = saved.as_ref().err().map(Error::to_string);
        self.wear.owed += saved? as f64;
        status.ticks_saved = Some(ticks);
        Ok(())
    }
}

/// Bytes written, less what the days since have allowed. Half a day's worth may come at once.
struct Wear {
    bytes_per_day: f64,
    owed: f64,
    since: Instant,
}

impl Wear {
    fn allows(&mut self, now: Instant) -> bool {
        let days = (now - std::mem::replace(&mut self.since, now)).as_secs_f64() / 86_400.0;
        self.owed = (self.owed - days * self.bytes_per_day).max(0.0);
        self.owed < self.bytes_per_day / 2.0
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_month_of_eager_checkpoints_stays_within_the_budget() {
        let (start, size) = (Instant::now(), 49e6);
        let mut wear = Wear { bytes_per_day: 2e9, owed: 0.0, since: start };
        let mut written = 0.0;
        for minute in 0..30 * 24 * 60 {
            if wear.allows(start + Duration::from_secs(60 * minute)) {
                wear.owed += size;
                written += size;
            }
        }
        assert!((60e9..61.1e9).contains(&written), "{written}");
    }
}
