//! Who has the last word in a tick.

use super::Robot;
use crate::{Action, Board, Emergency};

/// Who chose what the motors did, from the highest rank down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decider {
    /// The body stopped them.
    Emergency(Emergency),
    /// The bumpers' reflex.
    Reflex,
    /// The inner voice forbade the network's choice.
    InnerVoice,
    /// The brain tried something at random.
    Whim,
    /// The network, steered by memory.
    Network,
}

impl<B: Board> Robot<B> {
    /// The claim of the highest rank. Emergencies outrank all, and are the body's to enforce.
    pub(super) fn arbitrate(&mut self, brain: (Action, Decider)) -> (Action, Decider) {
        let reflex = self.reflex.propose(self.body.readings()).filter(|_| self.options.reflexes);
        let claims = [reflex.map(|action| (action, Decider::Reflex))];
        claims.into_iter().flatten().next().unwrap_or(brain)
    }
}
