//! Who has the last word in a tick.

use std::fmt;

use dormouse_brain::Decision;

use super::Robot;
use super::learners::Now;
use crate::{Action, Board, Emergency};

/// How much the network may think a habit costs before it overrules it: half a tick of progress.
const REGRET_MAX: f32 = 0.05;

/// Who chose what the motors did, from the highest rank down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decider {
    /// The body stopped them.
    Emergency(Emergency),
    /// A reflex, at a bump or at the distance that foretells one.
    Reflex,
    /// What the two buttons taught it, or its next try after a scolding.
    Lesson,
    /// Its plan to reach the charger.
    Plan,
    /// A habit.
    Habit,
    /// The inner voice forbade the network's choice, or broke out of an impasse.
    InnerVoice,
    /// The brain tried something at random.
    Whim,
    /// The network, steered by memory.
    Network,
    /// Nobody had a wish, so it went straight on.
    Default,
}

impl Decider {
    /// Every [`name`](Self::name), from the highest rank down.
    pub const NAMES: [&str; 9] =
        ["emergency", "reflex", "lesson", "plan", "habit", "voice", "whim", "network", "default"];

    /// One word, as in the day's figures.
    pub fn name(self) -> &'static str {
        Self::NAMES[self.rank()]
    }

    /// Its place in [`NAMES`](Self::NAMES).
    pub fn rank(self) -> usize {
        match self {
            Self::Emergency(_) => 0,
            Self::Reflex => 1,
            Self::Lesson => 2,
            Self::Plan => 3,
            Self::Habit => 4,
            Self::InnerVoice => 5,
            Self::Whim => 6,
            Self::Network => 7,
            Self::Default => 8,
        }
    }
}

/// Its name, and an emergency's cause.
impl fmt::Display for Decider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Emergency(why) => write!(f, "{}: {why}", self.name()),
            _ => f.pad(self.name()),
        }
    }
}

impl<B: Board> Robot<B> {
    /// The claim of the highest rank. Emergencies outrank all, and are the body's to enforce.
    pub(super) fn arbitrate(&mut self, decision: &Decision) -> (Action, Decider) {
        let Self { body, brain, learners, impasse, perception, record, options, .. } = self;
        let (readings, doing) = (body.readings(), body.doing());
        let mut claims =
            learners.claims(Now { readings, doing, perception, whereabouts: &record.whereabouts });
        // A habit gives way to a whim, which may show a better way, and to a network that knows one.
        let regret =
            |action: Action| brain.values()[decision.action] - brain.values()[action as usize];
        let gives_way =
            |action: Action| decision.exploring || (options.network && regret(action) > REGRET_MAX);
        claims.retain(|&(action, rank)| rank != Decider::Habit || !gives_way(action));

        let thinker = match (decision.vetoes.is_empty(), decision.exploring) {
            (false, _) => Decider::InnerVoice,
            (true, true) => Decider::Whim,
            (true, false) => Decider::Network,
        };
        let thought = Action::ALL[decision.action];
        if options.network || thinker == Decider::Whim {
            claims.push((thought, thinker));
        }
        claims.push((Action::Forward, Decider::Default));

        // A reflex is quicker than the inner voice, and the brain's own choice has been past it.
        let stands = |&(action, rank): &(Action, Decider)| {
            rank == Decider::Reflex || rank == thinker || brain.objection(action as usize).is_none()
        };
        let claim = claims.into_iter().find(stands).unwrap_or((thought, Decider::InnerVoice));
        if !options.recall {
            return claim;
        }
        let is_allowed = |action: Action| brain.objection(action as usize).is_none();
        impasse.review(claim, record.whereabouts.pose, readings, is_allowed)
    }
}
