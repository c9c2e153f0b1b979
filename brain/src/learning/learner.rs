//! All that learning changes, and one update of it.

use dormouse::{Replay, Sampling, Snapshot, Step};
use fastrand::Rng;

use super::batch::Batch;
use super::dreams::Dreams;
use crate::Learning;
use crate::kernel::Half;
use crate::network::{Packed, Trainer, Weights};

/// Priorities are `(|error| + ERROR_MIN) ^ PRIORITY_EXPONENT`, as in Schaul et al. (2016).
const ERROR_MIN: f32 = 0.001;
const PRIORITY_EXPONENT: f32 = 0.6;

/// The learner's part of a checkpoint, apart from the large arrays.
#[derive(Clone, Debug, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Progress {
    /// Updates that are earned and not yet made.
    pub credit: f32,
    pub random: u64,
    pub dreams: Dreams,
}

pub(crate) struct Learner {
    pub trainer: Trainer,
    /// An older copy of the weights, which keeps the targets still.
    pub target: Packed<Half>,
    pub replay: Replay,
    pub progress: Progress,
    /// Whether the store's newest checkpoint is damaged, so that a save must keep the older one.
    pub fell_back: bool,
}

impl Learner {
    pub fn new(weights: Weights, random: u64) -> Self {
        Self {
            target: Packed::new(&weights),
            trainer: Trainer::new(weights, 0.0),
            replay: Replay::new(),
            progress: Progress { random, ..Progress::default() },
            fell_back: false,
        }
    }

    /// Makes one update from the steps in `snapshot`, and returns its loss if it changed anything.
    pub fn update(&mut self, snapshot: &Snapshot, learning: &Learning) -> Option<f32> {
        let age =
            learning.rate_half_life.map_or(0.0, |it| self.trainer.updates() as f32 / it as f32);
        self.trainer.set_learning_rate(learning.rate * (1.0 - 0.9 * (1.0 - 0.5f32.powf(age))));
        self.replay.follow(snapshot);
        let story = self.progress.dreams.take(learning.window);
        let mut rng = Rng::with_seed(self.progress.random);
        let sampling = Sampling::new(learning.batch - story.rows(), learning.window)
            .context(learning.burn_in)
            .bootstrap();
        let windows = self.replay.sample(&sampling, rng.u64(..));
        self.progress.random = rng.get_seed();

        let mut batch = Batch::new(self.trainer.weights().shape(), learning.batch);
        let mut steps: Vec<Step> = Vec::new();
        for (row, window) in windows.iter().enumerate() {
            match window.read(snapshot, &mut steps) {
                Ok(()) => {
                    let (burn_in, steps) = steps.split_at(window.context);
                    batch.set_row(row, burn_in, steps, window.step_weights().collect());
                }
                Err(error) => log::warn!("learning without steps {:?}: {error}", window.steps),
            }
        }
        story.add_inputs(learning, &mut batch);

        let mut errors = vec![Vec::new(); learning.batch];
        let loss = (!batch.inputs.is_empty()).then(|| {
            let Batch { burn_in, burn_in_lengths, inputs, .. } = &batch;
            let (start, target) = self.trainer.with_network(|network, traces| {
                let start = self.target.warm_up(burn_in, burn_in_lengths, traces);
                let target = self.target.outputs(inputs, &start, traces);
                (network.warm_up(burn_in, burn_in_lengths, traces), target)
            });
            self.trainer.train_from(&start, inputs, |trained| {
                let mut goals;
                (goals, errors) = batch.goals(learning, trained, &target);
                story.add_goals(learning, trained, &mut goals);
                goals
            })
        });
        for (window, errors) in windows.iter().zip(errors) {
            let priority = |error: &f32| {
                (error.abs() + ERROR_MIN).powf(PRIORITY_EXPONENT).min(Replay::PRIORITY_MAX)
            };
            let mut priorities: Vec<f32> = errors.iter().map(priority).collect();
            // Steps that can teach nothing must not keep the high priority of new ones.
            if errors.is_empty() || snapshot.step_end(window.steps.end - 1).is_some() {
                priorities.resize(window.steps.clone().count(), 0.0);
            }
            self.replay.update(window.steps.start, &priorities).expect("priorities are in range");
        }

        let loss = loss.flatten()?;
        if self.trainer.updates().is_multiple_of(learning.target_period) {
            self.trainer.pack_into(&mut self.target);
        }
        Some(loss)
    }
}
