//! All that learning changes, and one update of it.

use dormouse::{Replay, Sampling, Snapshot, Window};
use fastrand::Rng;

use super::batch::{Batch, Sequence};
use super::dreams::DreamQueue;
use super::rehearsal::Rehearsal;
use crate::kernel::Half;
use crate::network::{Packed, Trainer, Weights};
use crate::{Config, Learning};

/// Priorities are `(|error| + ERROR_MIN) ^ PRIORITY_EXPONENT`, as in Schaul et al. (2016).
const ERROR_MIN: f32 = 0.001;
const PRIORITY_EXPONENT: f32 = 0.6;

/// The learner's part of a checkpoint, apart from the large arrays. `D` is a parameter
/// only because format 1 stored its dreams as another type.
#[derive(Clone, Debug, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct LearnerState<D = DreamQueue> {
    /// Updates that are earned and not yet made.
    pub credit: f32,
    /// The state of the random generator.
    pub random: u64,
    pub dreams: D,
}

pub(crate) struct QLearner {
    pub trainer: Trainer,
    /// The target network: an older copy of the weights, so that targets do not move at each
    /// update.
    pub target: Packed<Half>,
    pub replay: Replay,
    pub state: LearnerState,
    /// Whether the store's newest checkpoint is damaged, so that a save must keep the older one.
    pub fell_back: bool,
}

impl QLearner {
    pub fn new(weights: Weights, random: u64) -> Self {
        Self {
            target: Packed::new(&weights),
            trainer: Trainer::new(weights, 0.0),
            replay: Replay::new(),
            state: LearnerState { random, ..LearnerState::default() },
            fell_back: false,
        }
    }

    /// Makes one update from the steps in `snapshot` and the waiting dreams, and returns its loss if
    /// it changed anything.
    pub fn update(&mut self, snapshot: &Snapshot, config: &Config) -> Option<f32> {
        let learning = &config.learning;
        self.trainer.set_learning_rate(learning_rate(learning, self.trainer.updates()));
        let mut rng = Rng::with_seed(self.state.random);
        let mut real = self.sample(snapshot, config, rng.u64(..));
        self.state.random = rng.get_seed();
        if real.is_empty() {
            return None;
        }

        // Dreams take the place of real rows, so an update costs the same with them or without.
        let mut rehearsals = Vec::new();
        if learning.dream_weight > 0.0 {
            rehearsals = Rehearsal::take(&mut self.state.dreams, snapshot, config, &real);
        }
        // A fork, so that dreams do not change which windows later updates draw.
        let mut rng = rng.fork();
        if !rehearsals.is_empty() {
            thin_out(&mut real, learning.batch - rehearsals.len(), &mut rng);
        }
        let mut batch = Batch::new(config.shape(), learning.batch);
        for (row, sequence) in real.iter().enumerate() {
            batch.set_row(row, sequence);
        }
        let placements: Vec<_> = (rehearsals.iter().zip(real.len()..))
            .map(|(rehearsal, row)| rehearsal.place(&mut batch, row, &real, &mut rng))
            .collect();

        let Batch { burn_in, burn_in_lengths, inputs, .. } = &batch;
        let (start, target) = self.trainer.with_network(|network, traces| {
            let start = self.target.warm_up(burn_in, burn_in_lengths, traces);
            let target = self.target.outputs(inputs, &start, traces);
            (network.warm_up(burn_in, burn_in_lengths, traces), target)
        });
        let mut errors = Vec::new();
        let loss = self.trainer.train_from(&start, inputs, |trained| {
            let mut goals;
            (goals, errors) = batch.goals(learning, trained, &target);
            for (rehearsal, placement) in rehearsals.iter().zip(&placements) {
                let agreed = rehearsal.set_goals(placement, config, trained, &target, &mut goals);
                self.state.dreams.put_back(rehearsal.dream, agreed);
            }
            goals
        });
        for (sequence, errors) in real.iter().zip(errors) {
            self.prioritise(snapshot, &sequence.window, &errors);
        }

        if loss.is_some() && self.trainer.updates().is_multiple_of(learning.target_period) {
            self.trainer.pack_into(&mut self.target);
        }
        loss
    }

    /// Draws a batch of windows by priority, and reads those that can be learned from.
    fn sample(&mut self, snapshot: &Snapshot, config: &Config, seed: u64) -> Vec<Sequence> {
        let (learning, shape) = (&config.learning, config.shape());
        let sampling =
            Sampling::new(learning.batch, learning.window).context(learning.burn_in).bootstrap();
        self.replay.follow(snapshot);
        let mut sequences = Vec::new();
        for window in self.replay.sample(&sampling, seed) {
            match Sequence::read(&window, snapshot, shape) {
                Some(sequence) => sequences.push(sequence),
                None => self.prioritise(snapshot, &window, &[]),
            }
        }
        sequences
    }

    /// Gives a window's steps the priorities that their errors call for.
    fn prioritise(&mut self, snapshot: &Snapshot, window: &Window, errors: &[f32]) {
        let priority = |error: &f32| {
            (error.abs() + ERROR_MIN).powf(PRIORITY_EXPONENT).min(Replay::PRIORITY_MAX)
        };
        let mut priorities: Vec<f32> = errors.iter().map(priority).collect();
        // Steps that can teach nothing must not keep the high priority of new ones.
        if errors.is_empty() || snapshot.step_end(window.steps.end - 1).is_some() {
            priorities.resize(window.numbers().len(), 0.0);
        }
        self.replay.update(window.steps.start, &priorities).expect("priorities are in range");
    }
}

/// The rate after so many updates. With a half-life, it falls towards a tenth of where it began.
fn learning_rate(learning: &Learning, updates: u64) -> f32 {
    let half_lives =
        learning.rate_half_life.map_or(0.0, |half_life| updates as f32 / half_life as f32);
    learning.rate * (1.0 - 0.9 * (1.0 - 0.5f32.powf(half_lives)))
}

/// Keeps at most `rows` windows, from a random one on. They come in the order of the log, so cutting
/// off the last would always cost the newest steps.
fn thin_out<T>(windows: &mut Vec<T>, rows: usize, rng: &mut Rng) {
    let first = rng.usize(..windows.len());
    windows.rotate_left(first);
    windows.truncate(rows);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_of_the_log_makes_way_for_dreams_as_often() {
        let (mut rng, mut kept) = (Rng::with_seed(0), [0; 4]);
        for _ in 0..1000 {
            let mut windows = vec![0, 1, 2, 3];
            thin_out(&mut windows, 3, &mut rng);
            for window in windows {
                kept[window] += 1;
            }
        }
        assert!(kept.iter().all(|times| (700..800).contains(times)), "{kept:?}");
    }
}
