//! How often sliding makes a window cover each step, counted in pairs of a drawn step and an offset.
//!
//! With windows of `n`, a window away from the ends comes from `n` pairs. An episode's first and
//! last also take those that would stick out, which makes `n (n + 1) / 2`.

use super::Sampling;

/// Where a window lies in its episode.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Coverage {
    pub sampling: Sampling,
    /// The episode's steps before and after the window. They need not be counted past its length.
    pub before: u64,
    pub after: u64,
}

impl Coverage {
    /// How many offsets lead from the step at this place of the window to the window.
    pub fn offsets(&self, at: u64) -> u64 {
        match (self.before, self.after) {
            (0, 0) => self.sampling.length,
            (0, _) => self.sampling.length - at,
            (_, 0) => at + 1,
            _ => 1,
        }
    }

    /// The factor that evens out the step at this place of a window of `steps`.
    pub fn factor(&self, at: u64, steps: u64) -> f32 {
        let Sampling { length, bootstrap, .. } = self.sampling;
        if bootstrap && self.after > 0 && at + 1 == steps {
            return 0.0;
        }
        if self.before == 0 && self.after == 0 {
            return length as f32 / steps as f32;
        }
        let (before, after) = (self.before + at, self.after + steps - 1 - at);
        let windows = (before + 1).min(after + 1).min(length).min(before + after + 2 - length);
        let edges = u64::from(before < length) + u64::from(after < length);
        let edge_surplus = length * (length - 1) / 2;
        let mut pairs = windows * length + edges * edge_surplus;
        if bootstrap && after > 0 && before + 1 >= length {
            pairs -= length + if before + 1 == length { edge_surplus } else { 0 };
        }
        (length * length) as f32 / pairs as f32
    }
}
