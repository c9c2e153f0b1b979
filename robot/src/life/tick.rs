//! The result of one waking tick.

use std::time::Duration;

use dormouse_brain::Veto;

use super::decider::Decider;
use crate::{Action, TICK};

/// What happened in a waking tick.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tick {
    /// What the tick before earned.
    pub reward: f32,
    /// Whether that one ended in a collision.
    pub collided: bool,
    /// What the motors now do.
    pub action: Action,
    /// Who chose that.
    pub decider: Decider,
    /// What the inner voice forbade.
    pub vetoes: Vec<Veto>,
    /// The network's time from input to action.
    pub reaction: Duration,
    /// From when the tick was due until the motors were set. In lock-step, time stands still.
    pub lag: Duration,
}

impl Tick {
    /// Whether the motors were set more than half a tick after they were due.
    pub fn is_late(&self) -> bool {
        self.lag > TICK / 2
    }
}
