//! How an old memory becomes a row of a batch.
//!
//! Say that a robot once ran into a cat, and has seen none since. If the network is trained on that
//! memory as it stands, it may as well learn to fear the wall behind the cat. So a rehearsal keeps
//! only what is *unusual* in the memory, judged against the real steps of the same batch: orange,
//! and a hiss. It lays that over a real window, the *backdrop*, which is another one each time.
//!
//! ```text
//! backdrop   step  step  step  step  step  step  step  step
//! unusual    cat   cat   cat   cat   cat
//! goal       the action ends as it once did    values as in the backdrop
//! ```
//!
//! The cat is then all that tells this row from a real one, so the cat gets the blame. Each time a
//! random half of the unusual values is left out, so that any part of the sight comes to be enough.
//! The last steps are left alone, or the recurrent state could hold the fear after the cat is gone.
//!
//! A memory with nothing unusual is not rehearsed: the log still shows such moments, and real steps
//! teach better.

use dormouse::{MemoryId, Snapshot, Step};
use fastrand::Rng;

use super::batch::{Batch, Sequence, inputs_of};
use super::dreams::{DreamQueue, QueuedDream};
use crate::argmax::argmax;
use crate::network::Goal;
use crate::{Config, RememberedOutcome};

/// Dreams take one row of a batch in this many, and at least one.
const ROWS_PER_DREAM: usize = 10;
/// The most memories that are read for one update.
const READS_MAX: usize = 16;
/// A sense is unusual if its values lie this many standard deviations from their means, as a root
/// mean square.
const SENSE_DEVIATION_MIN: f32 = 3.0;
/// Added to each standard deviation, so that a tiny change in a constant input is not unusual.
const SPREAD_MIN: f32 = 0.02;

/// One dream in one update.
pub(super) struct Rehearsal {
    pub dream: QueuedDream,
    remembered: RememberedOutcome,
    /// The memory's unusual values, each with its index in the network's input.
    unusual: Vec<(usize, f32)>,
}

/// Where a rehearsal stands in its batch.
pub(super) struct Placement {
    row: usize,
    backdrop_row: usize,
    /// The steps that show the memory, and all steps of the row.
    steps_shown: usize,
    steps: usize,
}

impl Rehearsal {
    /// Takes the next dreams that show something which the `real` sequences lack. Those that are
    /// passed over on the way are dropped.
    pub fn take(
        dreams: &mut DreamQueue,
        snapshot: &Snapshot,
        config: &Config,
        real: &[Sequence],
    ) -> Vec<Self> {
        // One row must stay real, to be the backdrop.
        let rows =
            (config.learning.batch / ROWS_PER_DREAM).max(1).min(real.len().saturating_sub(1));
        if dreams.is_empty() || rows == 0 {
            return Vec::new();
        }
        let usual = InputStatistics::of(real, config.shape().inputs);
        let rehearsal = |dream: QueuedDream| {
            let remembered = striking_outcome(snapshot, config, dream.memory)?;
            let unusual = usual.unusual_values(snapshot, config, dream.memory);
            (!unusual.is_empty()).then_some(Self { dream, remembered, unusual })
        };
        std::iter::from_fn(|| dreams.pop())
            .take(READS_MAX)
            .filter_map(rehearsal)
            .take(rows)
            .collect()
    }

    /// Fills `row` with the memory over one of `real`, which are the first rows of the batch.
    pub fn place(
        &self,
        batch: &mut Batch,
        row: usize,
        real: &[Sequence],
        rng: &mut Rng,
    ) -> Placement {
        let backdrop_row = rng.usize(..real.len());
        let backdrop = &real[backdrop_row];
        let mut shown: Vec<_> = self.unusual.iter().filter(|_| rng.bool()).collect();
        if shown.is_empty() {
            shown.extend(&self.unusual);
        }
        let mut steps = backdrop.steps().to_vec();
        let steps_shown = (2 * steps.len() / 3).max(1);
        for step in &mut steps[..steps_shown] {
            let inputs = step.observation.vector_mut().expect("a sequence's steps fit the network");
            for &&(index, value) in &shown {
                inputs[index] = value;
            }
        }
        batch.set_inputs(row, backdrop.burn_in(), &steps);
        Placement { row, backdrop_row, steps_shown, steps: steps.len() }
    }

    /// Sets the goals of its row from the outputs of both networks. Returns whether the trained one
    /// already agreed with the memory at most steps.
    pub fn set_goals(
        &self,
        placement: &Placement,
        config: &Config,
        trained: &[f32],
        target: &[f32],
        goals: &mut [Goal],
    ) -> bool {
        let Config { actions, learning, recall, .. } = config;
        let weight = learning.dream_weight * learning.step_weight();
        let discount = learning.discount.powi(recall.horizon as i32);
        let mut agreements = 0;
        for time in 0..placement.steps {
            let at = |row: usize| time * learning.batch + row;
            let values = &trained[at(placement.row) * actions..][..*actions];
            let backdrop = &target[at(placement.backdrop_row) * actions..][..*actions];
            let goal = &mut goals[at(placement.row)];
            if time >= placement.steps_shown {
                // A step has one goal, so it goes to the value that is furthest off.
                let errors: Vec<_> =
                    values.iter().zip(backdrop).map(|(a, b)| (a - b).abs()).collect();
                let output = argmax(&errors);
                *goal = Goal { output, value: backdrop[output], weight };
            } else if let Some(value) =
                self.violated_bound(values, discount * backdrop[argmax(backdrop)])
            {
                *goal = Goal { output: self.remembered.action, value, weight };
            } else {
                agreements += 1;
            }
        }
        2 * agreements >= placement.steps_shown
    }

    /// The bound that the memory sets on its action's value, if `values` violate it.
    ///
    /// A dream never happened, so it asks for little: that a bad action be worth at most its
    /// outcome, and a good one at least. Nobody knows whether life then went on to earn `future` or
    /// ended, so the bound takes whichever asks less.
    fn violated_bound(&self, values: &[f32], future: f32) -> Option<f32> {
        let RememberedOutcome { action, outcome } = self.remembered;
        if outcome < 0.0 {
            Some(outcome + future.max(0.0)).filter(|&most| values[action] > most)
        } else {
            Some(outcome + future.min(0.0)).filter(|&least| values[action] < least)
        }
    }
}

/// A memory's action and outcome, if the memory still exists and its outcome is worth a dream.
pub(crate) fn striking_outcome(
    snapshot: &Snapshot,
    config: &Config,
    id: MemoryId,
) -> Option<RememberedOutcome> {
    let remembered = RememberedOutcome::of(snapshot, &snapshot.summary(id).ok()?)?;
    (remembered.is_striking(config) && remembered.action < config.actions).then_some(remembered)
}

/// The mean and the standard deviation of each input, over the real steps of a batch.
struct InputStatistics {
    means: Vec<f32>,
    spreads: Vec<f32>,
}

impl InputStatistics {
    fn of(real: &[Sequence], inputs: usize) -> Self {
        let steps: Vec<&Step> = real.iter().flat_map(Sequence::steps).collect();
        let count = steps.len() as f32;
        let (mut means, mut variances) = (vec![0.0; inputs], vec![0.0f32; inputs]);
        for step in &steps {
            for (mean, value) in means.iter_mut().zip(inputs_of(step)) {
                *mean += value / count;
            }
        }
        for step in &steps {
            for ((variance, mean), value) in variances.iter_mut().zip(&means).zip(inputs_of(step)) {
                *variance += (value - mean).powi(2) / count;
            }
        }
        let spreads = variances.iter().map(|variance| variance.sqrt() + SPREAD_MIN).collect();
        Self { means, spreads }
    }

    /// The values that make a memory's unusual senses so, each with its index in the input.
    fn unusual_values(
        &self,
        snapshot: &Snapshot,
        config: &Config,
        id: MemoryId,
    ) -> Vec<(usize, f32)> {
        let memory = match snapshot.memory(id) {
            Ok(memory) => memory,
            Err(error) => {
                log::warn!("learning without a dream of memory {id}: {error}");
                return Vec::new();
            }
        };
        let (mut unusual, mut end) = (Vec::new(), 0);
        for sense in &config.senses {
            let indices = end..end + sense.width;
            end = indices.end;
            let Some(vector) = sense.remembered_values(memory.values(&sense.name)) else {
                continue;
            };
            let values = indices.zip(vector.iter().copied());
            let deviation = |&(index, value): &(usize, f32)| {
                (value - self.means[index]).abs() / self.spreads[index]
            };
            let squares: f32 = values.clone().map(|value| deviation(&value).powi(2)).sum();
            let sense_deviation = (squares / sense.width as f32).sqrt();
            if sense_deviation >= SENSE_DEVIATION_MIN {
                // The rest of the sense is as it often is, like the room around the cat.
                unusual.extend(values.filter(|value| deviation(value) >= sense_deviation / 2.0));
            }
        }
        unusual
    }
}
