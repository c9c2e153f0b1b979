//! The four small learners, each fitted to this body.

mod graze;
mod habits;
mod homing;
mod input;
mod lessons;
pub(crate) mod reflexes;

use dormouse::{Snapshot, Transaction};
use dormouse_brain::learners::Learner;

use super::decider::Decider;
use super::options::Options;
use crate::{Action, Result};
use habits::HabitLearner;
use homing::HomingPlanner;
pub(super) use input::LearnerInput;
use lessons::LessonLearner;
use reflexes::ReflexLearner;

type AnyLearner = dyn for<'a> Learner<LearnerInput<'a>, Action = Action> + Send;

/// The learners that are switched on, from the highest rank down. What the others have learned
/// stays in the store.
pub(super) struct Learners(Vec<(Decider, Box<AnyLearner>)>);

impl Learners {
    pub fn open(snapshot: &Snapshot, options: &Options) -> Result<Self> {
        let all: [(bool, Decider, Box<AnyLearner>); 4] = [
            (options.reflexes, Decider::Reflex, Box::new(ReflexLearner::new(options.seed))),
            (options.lessons, Decider::Lesson, Box::new(LessonLearner::new(options.seed))),
            (options.plans, Decider::Plan, Box::new(HomingPlanner::default())),
            (options.habits, Decider::Habit, Box::new(HabitLearner::new())),
        ];
        let chosen =
            all.into_iter().filter_map(|(on, rank, learner)| on.then_some((rank, learner)));
        let mut learners = Self(chosen.collect());
        learners.restore(snapshot)?;
        Ok(learners)
    }

    /// The proposals of those that have one. Every learner sees every tick, whoever then decides.
    pub fn propose(&mut self, now: LearnerInput<'_>) -> Vec<(Action, Decider)> {
        self.0.iter_mut().filter_map(|(rank, learner)| Some((learner.step(now)?, *rank))).collect()
    }

    pub fn acted(&mut self, action: Option<Action>) {
        for (_, learner) in &mut self.0 {
            learner.acted(action);
        }
    }

    pub fn save(&mut self, snapshot: &Snapshot, transaction: &mut Transaction) {
        for (_, learner) in &mut self.0 {
            learner.save(snapshot, transaction);
        }
    }

    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        for (_, learner) in &mut self.0 {
            learner.restore(snapshot)?;
        }
        Ok(())
    }
}
