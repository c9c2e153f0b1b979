//! The options of a draw.

use crate::Result;
use crate::error::require;

/// What to draw from a [`Replay`](super::Replay).
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Sampling {
    pub(super) windows: usize,
    pub(super) length: u64,
    pub(super) context: u64,
    pub(super) correction: f32,
    pub(super) bootstrap: bool,
    pub(super) is_uniform: bool,
    pub(super) return_steps: usize,
    pub(super) discount: f32,
}

impl Sampling {
    /// Draws `windows` windows. Each has `length` steps, unless its episode is shorter.
    pub fn new(windows: usize, length: usize) -> Self {
        Self {
            windows,
            length: (length as u64).max(1),
            context: 0,
            correction: 0.5,
            bootstrap: false,
            is_uniform: false,
            return_steps: 1,
            discount: 0.99,
        }
    }

    /// Also offers up to this many steps before each window, as for a burn-in. Default: 0.
    pub fn context(self, steps: usize) -> Self {
        Self { context: steps as u64, ..self }
    }

    /// How far the weights undo the bias of the priorities (β), from 0 to 1. Default: 0.5.
    pub fn correction(self, correction: f32) -> Self {
        Self { correction, ..self }
    }

    /// For a learner that only bootstraps from a window's last step, and does not train on it. If
    /// the episode goes on, that step gets weight 0, and a higher weight in its other windows.
    pub fn bootstrap(self) -> Self {
        Self { bootstrap: true, ..self }
    }

    /// Draws every step equally often, whatever the priorities are.
    pub fn uniform(self) -> Self {
        Self { is_uniform: true, ..self }
    }

    /// The returns of a [`Batch`](super::Batch) sum the rewards of up to `steps` steps, each
    /// discounted once more than the last. Default: 1 step, and 0.99.
    pub fn returns(self, steps: usize, discount: f32) -> Self {
        Self { return_steps: steps, discount, ..self }
    }

    /// Whether it asks for single steps, each to be learned from with its next observation.
    pub(super) fn is_for_transitions(&self) -> bool {
        self.length == 1 && self.context == 0 && !self.bootstrap
    }

    pub(super) fn check(&self) -> Result<()> {
        for (name, value) in [("correction", self.correction), ("discount", self.discount)] {
            require!((0.0..=1.0).contains(&value), "{name} is {value}, but must be from 0 to 1");
        }
        require!(self.return_steps > 0, "a return must have at least 1 step");
        Ok(())
    }
}
