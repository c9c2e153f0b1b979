//! An inborn reflex: give up pushing against something, back off, and turn away.
//!
//! It lets the brain push for a moment first. A network that never felt where pushing leads would
//! go on choosing it.

use crate::{Action, Readings};

/// Each collision adds one to the frustration, and a tenth of that fades in a tick.
const FRUSTRATION_MAX: f32 = 4.0;
const RETREAT_TICKS: usize = 3;
const TURN_TICKS: usize = 5;

#[derive(Default)]
pub(super) struct Reflex {
    frustration: f32,
    /// What is left to do, last first.
    escape: Vec<Action>,
}

impl Reflex {
    pub fn propose(&mut self, readings: &Readings) -> Option<Action> {
        self.frustration = (self.frustration - 0.1).max(0.0) + f32::from(readings.collided);
        if self.frustration > FRUSTRATION_MAX {
            let turn = if readings.bumpers[0].down { Action::Right } else { Action::Left };
            let retreat = if readings.blocked_ahead() { Action::Backward } else { Action::Forward };
            self.escape = [&[turn; TURN_TICKS][..], &[retreat; RETREAT_TICKS]].concat();
            self.frustration = 0.0;
        }
        self.escape.pop()
    }
}
