//! Choosing each tick's action.
//!
//! The small learners and the brain each propose an action, and the proposal of the highest
//! [rank](Decider) wins, with three exceptions:
//!
//! 1. A habit gives way when the brain explores, or when the network knows a clearly better action.
//! 2. The inner voice can veto any proposal but a reflex.
//! 3. A robot that has got nowhere for three seconds [breaks out](super::impasse).
//!
//! Say that the plan to reach the charger proposes "forward", the network "left", and a feared cat
//! is ahead. The plan ranks higher, but the inner voice vetoes it, so the robot turns left.
//!
//! Emergencies outrank all of this, and it is the body that enforces them.

use dormouse::{Snapshot, Transaction};
use dormouse_brain::{Brain, Decision};

use super::decider::Decider;
use super::decisions::DecisionLog;
use super::impasse::Impasse;
use super::learners::{LearnerInput, Learners};
use super::options::Options;
use crate::{Action, Result};

/// How much less the network may value a habit than its own choice, before it overrules the habit.
/// This is half the reward for a tick of progress.
const REGRET_MAX: f32 = 0.05;

pub(super) struct Arbiter {
    learners: Learners,
    /// `None` if the inner voice is turned off.
    impasse: Option<Impasse>,
    log: DecisionLog,
    network_may_drive: bool,
}

impl Arbiter {
    pub fn open(snapshot: &Snapshot, options: &Options) -> Result<Self> {
        Ok(Self {
            learners: Learners::open(snapshot, options)?,
            impasse: options.recall.then(Impasse::default),
            log: DecisionLog::open(snapshot),
            network_may_drive: options.network,
        })
    }

    /// Returns the winning action, and who proposed it. `decision` is the brain's for this tick.
    pub fn choose(
        &mut self,
        input: LearnerInput<'_>,
        brain: &mut Brain,
        decision: &Decision,
    ) -> (Action, Decider) {
        let mut proposals = self.learners.propose(input);
        proposals.retain(|&(action, decider)| {
            decider != Decider::Habit || !self.overrules_habit(action, brain, decision)
        });
        let (brain_action, brain_decider) = (Action::ALL[decision.action], decider_of(decision));
        if self.network_may_drive || brain_decider == Decider::Whim {
            proposals.push((brain_action, brain_decider));
        }
        proposals.push((Action::Forward, Decider::Default));

        let mut is_allowed = |action: Action| brain.objection(action as usize).is_none();
        let winner = proposals.into_iter().find(|&(action, decider)| {
            // The brain's own proposal has passed the inner voice already.
            decider == Decider::Reflex || decider == brain_decider || is_allowed(action)
        });
        let winner = winner.unwrap_or((brain_action, Decider::InnerVoice));
        match &mut self.impasse {
            Some(impasse) => {
                impasse.review(winner, input.whereabouts.pose, input.readings, is_allowed)
            }
            None => winner,
        }
    }

    /// Tells the learners what the motors really did, and logs who decided it.
    pub fn acted(&mut self, action: Action, decider: Decider) {
        // A stop that an emergency forced teaches them nothing.
        let is_emergency = matches!(decider, Decider::Emergency(_));
        self.learners.acted((!is_emergency).then_some(action));
        self.log.push(decider);
    }

    /// Has the learners break off whatever they have under way.
    pub fn interrupt(&mut self) {
        self.learners.acted(None);
    }

    pub fn save(&mut self, snapshot: &Snapshot, transaction: &mut Transaction) {
        self.learners.save(snapshot, transaction);
        self.log.save(transaction);
    }

    /// Call this once the store has accepted the last save.
    pub fn mark_saved(&mut self) {
        self.log.mark_saved();
    }

    /// Reads the learners again, which drops the habits that have faded.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.learners.restore(snapshot)
    }

    /// Exploring may show a better way than the habit, and the network may know one.
    fn overrules_habit(&self, habit: Action, brain: &Brain, decision: &Decision) -> bool {
        let regret = brain.values()[decision.action] - brain.values()[habit as usize];
        decision.exploring || (self.network_may_drive && regret > REGRET_MAX)
    }
}

/// Which part of the brain made its decision.
fn decider_of(decision: &Decision) -> Decider {
    if !decision.vetoes.is_empty() {
        Decider::InnerVoice
    } else if decision.exploring {
        Decider::Whim
    } else {
        Decider::Network
    }
}
