//! Batches: steps that are drawn and read together with what followed them.
//!
//! The log stores each observation once, so a step's next observation is that of a later step of its
//! episode. A return runs for up to `n` steps, and stops early where the log's knowledge does. With
//! `n` = 3 and a discount γ, from the step `a`:
//!
//! ```text
//! episode                                 return              next observation   discount
//! a b c d …                               a + γb + γ²c        d's                γ³
//! a b, terminal                           a + γb              does not count     0
//! a b, truncated with a final observation a + γb              the final one      γ²
//! a b, truncated without, or going on     a                   b's                γ
//! ```
//!
//! In each case `return + discount × V(next observation)` is a right target for `a`.

use super::{Replay, Sampling, Steps};
use crate::error::require;
use crate::{Array, Error, Result, Snapshot};

/// The most rows in a batch.
const ROWS_MAX: u64 = 1 << 28;

/// Windows of steps as columns, from [`Replay::batch`]. Each window takes `context + length` rows,
/// and its first step is in row `context` of them. Where its episode is too short, there is padding.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Batch {
    /// The steps themselves.
    pub steps: Steps,
    /// Each step's weight in a loss, which undoes the bias of the draw. Context and padding have 0.
    pub weights: Vec<f32>,
    /// The discounted sum of the rewards of each step and up to `n - 1` after it.
    pub returns: Vec<f32>,
    /// The observation at which each return stops. After a terminal step that has no final
    /// observation, it is zeros.
    pub next_observations: Vec<Array>,
    /// What to multiply the value of the next observation by. It is 0 after a terminal step.
    pub discounts: Vec<f32>,
    /// Whether the log knows what each step led to. If not, the return is 0, the discount is 1,
    /// and the next observation is the step's own.
    pub has_next: Vec<bool>,
}

impl Replay {
    /// Follows the snapshot, draws as [`sample`](Self::sample) does, and reads the steps into
    /// `batch`, reusing its buffers. A step that turns out to be damaged is left out.
    ///
    /// With windows of 1 and no context, it draws only steps whose next observation is known,
    /// unless there are none yet.
    ///
    /// # Errors
    /// If the sampling is invalid, or the disk fails.
    pub fn batch(
        &mut self,
        snapshot: &Snapshot,
        sampling: &Sampling,
        seed: u64,
        batch: &mut Batch,
    ) -> Result<()> {
        sampling.check()?;
        let columns = sampling.context.saturating_add(sampling.length);
        let rows = columns.saturating_mul(sampling.windows as u64);
        require!(rows <= ROWS_MAX, "a batch of {rows} steps is over the limit of {ROWS_MAX}");
        loop {
            self.follow(snapshot);
            let damaged = snapshot.damaged_steps().count();
            self.draw_rows(sampling, seed, batch);
            match self.read_rows(snapshot, sampling, batch) {
                // The step is set aside now, so the next draw leaves it out.
                Err(Error::Damaged { .. }) if snapshot.damaged_steps().count() > damaged => {}
                read => return read,
            }
        }
    }

    fn draw_rows(&self, sampling: &Sampling, seed: u64, batch: &mut Batch) {
        let Batch { steps: Steps { numbers, .. }, weights, .. } = batch;
        if sampling.is_for_transitions() {
            (*numbers, *weights) = self.draw_transitions(sampling, seed);
            if !numbers.is_empty() {
                return;
            }
        }
        numbers.clear();
        weights.clear();
        for window in self.sample(sampling, seed) {
            let first = numbers.len() + sampling.context as usize;
            let end = first + sampling.length as usize;
            numbers.resize(first - window.context, Steps::PADDING);
            numbers.extend(&window.all_numbers);
            numbers.resize(end, Steps::PADDING);
            weights.resize(first, 0.0);
            weights.extend(window.step_weights());
            weights.resize(end, 0.0);
        }
    }
}
