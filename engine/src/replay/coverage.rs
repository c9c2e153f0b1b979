//! How often a window covers each step, and the weight that evens that out.
//!
//! A draw is a pair of a step and an offset. With windows of `n` steps, a window in the middle of
//! an episode results from `n` pairs, so `n²` pairs cover each step there. A window that would
//! stick out of the episode slides back in, so the first and the last window each result from
//! `n (n + 1) / 2` pairs. A step's weight is `n²` over the pairs that cover it. For `n` = 2:
//!
//! ```text
//! steps                  a    b    c    d    e    f
//! pairs of each window      3    2    2    2    3
//! pairs of each step     3    5    4    4    5    3
//! weight                4/3  4/5   1    1   4/5  4/3
//! ```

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
    /// How many offsets give this window, if the step at position `at` in it is drawn.
    pub fn offsets(&self, at: u64) -> u64 {
        match (self.before, self.after) {
            (0, 0) => self.sampling.length,
            (0, _) => self.sampling.length - at,
            (_, 0) => at + 1,
            _ => 1,
        }
    }

    /// The weight of the step at position `at` in this window, which has `steps` steps.
    pub fn factor(&self, at: u64, steps: u64) -> f32 {
        let Sampling { length, bootstrap, .. } = self.sampling;
        if bootstrap && self.after > 0 && at + 1 == steps {
            return 0.0;
        }
        if self.before == 0 && self.after == 0 {
            return length as f32 / steps as f32;
        }
        let (before, after) = (self.before + at, self.after + steps - 1 - at);
        // How many windows cover the step, and how many of those are the first or the last.
        let windows = (before + 1).min(after + 1).min(length).min(before + after + 2 - length);
        let edges = u64::from(before < length) + u64::from(after < length);
        let edge_surplus = length * (length - 1) / 2;
        let mut pairs = windows * length + edges * edge_surplus;
        if bootstrap && after > 0 && before + 1 >= length {
            // The window that ends at this step does not train it.
            pairs -= length + if before + 1 == length { edge_surplus } else { 0 };
        }
        (length * length) as f32 / pairs as f32
    }
}
