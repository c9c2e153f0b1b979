//! Laying a window over a step that has been drawn.

use std::iter::successors;
use std::ops::Range;

use super::coverage::Coverage;
use super::{Replay, Sampling};
use crate::{Result, Snapshot, Step};

/// Consecutive steps of one episode.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Window {
    /// From the number of its first step to that of its last. Steps of other streams may lie
    /// between, and [`numbers`](Self::numbers) leaves those out.
    pub steps: Range<u64>,
    /// How many steps before them are offered as context.
    pub context: usize,
    /// The importance weight for its priorities. The greatest of a sample is 1.
    pub weight: f32,
    /// The numbers of the context, and then those of the steps.
    pub(super) all_numbers: Vec<u64>,
    coverage: Coverage,
}

impl Window {
    /// The numbers of its steps, without the context.
    pub fn numbers(&self) -> &[u64] {
        &self.all_numbers[self.context..]
    }

    /// The weight of each step in a loss. With these, steps of equal priority are trained equally,
    /// wherever they lie in an episode and however long it is.
    pub fn step_weights(&self) -> impl Iterator<Item = f32> {
        let steps = self.numbers().len() as u64;
        (0..steps).map(move |at| self.weight * self.coverage.factor(at, steps))
    }

    /// Reads the context and then the steps into `steps`, reusing its buffers.
    ///
    /// # Errors
    /// As for [`Snapshot::read_steps`].
    pub fn read(&self, snapshot: &Snapshot, steps: &mut Vec<Step>) -> Result<()> {
        steps.resize_with(self.all_numbers.len(), Step::default);
        let mut done = 0;
        for run in self.all_numbers.chunk_by(|number, next| number + 1 == *next) {
            snapshot.read_steps(run[0], &mut steps[done..][..run.len()])?;
            done += run.len();
        }
        Ok(())
    }
}

impl Replay {
    /// The window that starts `offset` steps before `step`, slid to fit in the episode. Its `weight`
    /// is its mean priority, which the caller turns into an importance weight. `episode` is scratch
    /// space.
    pub(super) fn window_over(
        &self,
        step: u64,
        offset: u64,
        sampling: &Sampling,
        episode: &mut Vec<u64>,
    ) -> Window {
        let (length, context) = (sampling.length as usize, sampling.context as usize);
        // The episode, as far as a window and those that overlap it could reach.
        let earlier = successors(Some(step), |step| self.links.previous_in_episode(*step)).skip(1);
        let later = successors(Some(step), |step| self.links.next_in_episode(*step));
        episode.clear();
        episode.extend(earlier.take(context.max(length).saturating_add(length)));
        let drawn = episode.len();
        episode.reverse();
        episode.extend(later.take(length.saturating_mul(2)));

        let start = drawn.saturating_sub(offset as usize).min(episode.len().saturating_sub(length));
        let end = start.saturating_add(length).min(episode.len());
        let (before, after) = (start as u64, (episode.len() - end) as u64);
        let coverage = Coverage { sampling: *sampling, before, after };
        let (mut sum, mut count) = (0.0, 0.0);
        for (at, step) in (0..).zip(&episode[start..end]) {
            let offsets = coverage.offsets(at) as f32;
            sum += offsets * self.priorities[self.links.slot(*step)] as f32;
            count += offsets;
        }
        let (steps, context) = (episode[start]..episode[end - 1] + 1, context.min(start));
        let all_numbers = episode[start - context..end].into();
        Window { steps, context, weight: sum / count, all_numbers, coverage }
    }
}
