//! The four small learners, each fitted to this body.

mod graze;
mod habits;
mod homing;
mod lessons;
pub(crate) mod reflexes;

use dormouse::{Snapshot, Transaction};
use dormouse_brain::learners::Learner;

use super::perception::Perception;
use super::{Decider, Options, Whereabouts};
use crate::{Action, Readings, Result};
use habits::Appetite;
use homing::Homing;
use lessons::Lessons;
use reflexes::Instincts;

/// What they may look at.
#[derive(Clone, Copy)]
pub(super) struct Now<'a> {
    pub readings: &'a Readings,
    /// What the wheels have just done.
    pub doing: Action,
    pub perception: &'a Perception,
    pub whereabouts: &'a Whereabouts,
}

type Faculty = dyn for<'a> Learner<Now<'a>, Action = Action> + Send;

/// Those that are switched on, from the highest rank down. What the others know stays in the store.
pub(super) struct Learners(Vec<(Decider, Box<Faculty>)>);

impl Learners {
    pub fn open(snapshot: &Snapshot, options: &Options) -> Result<Self> {
        let all: [(bool, Decider, Box<Faculty>); 4] = [
            (options.reflexes, Decider::Reflex, Box::new(Instincts::new(options.seed))),
            (options.lessons, Decider::Lesson, Box::new(Lessons::new(options.seed))),
            (options.plans, Decider::Plan, Box::new(Homing::default())),
            (options.habits, Decider::Habit, Box::new(Appetite::new())),
        ];
        let chosen =
            all.into_iter().filter_map(|(on, rank, learner)| on.then_some((rank, learner)));
        let mut learners = Self(chosen.collect());
        learners.restore(snapshot)?;
        Ok(learners)
    }

    /// What each wants to do, if anything. All learn, whoever then decides.
    pub fn claims(&mut self, now: Now<'_>) -> Vec<(Action, Decider)> {
        self.0.iter_mut().filter_map(|(rank, learner)| Some((learner.step(now)?, *rank))).collect()
    }

    pub fn acted(&mut self, action: Option<Action>) {
        self.0.iter_mut().for_each(|(_, learner)| learner.acted(action));
    }

    pub fn save(&mut self, snapshot: &Snapshot, transaction: &mut Transaction) {
        self.0.iter_mut().for_each(|(_, learner)| learner.save(snapshot, transaction));
    }

    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        Ok(self.0.iter_mut().try_for_each(|(_, learner)| learner.restore(snapshot))?)
    }
}
