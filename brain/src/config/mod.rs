//! What a brain senses, how large it is, and how it learns.

mod check;
mod sense;

use std::time::Duration;

pub use sense::Sense;
pub(crate) use sense::VALUE_MAX;

use crate::context::Context;
use crate::hormones::Hormones;
use crate::network::Shape;

/// How to build a brain. Start from [`Config::new`] or [`Config::plain`], then set fields.
///
/// The senses, the actions, the size and the inner inputs are fixed for a brain's life. All else
/// may differ from one opening to the next.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Config {
    /// What [`Brain::think`](crate::Brain::think) is given, in that order.
    pub senses: Vec<Sense>,
    /// How many actions there are to choose from. They count from 0.
    pub actions: usize,
    /// What to do when the inner voice vetoes every action. Default: 0.
    pub action_safe: usize,
    /// Cells in each layer. Default: 512.
    pub hidden: usize,
    /// LSTM layers. Default: 2.
    pub layers: usize,
    /// Whether hormones are an input and change behaviour. Default: true.
    pub hormones: bool,
    /// Whether recent actions and rewards are an input. Default: true.
    pub context: bool,
    /// Makes a new brain's weights and every random choice. Default: 0.
    pub seed: u64,
    /// The coordinate frame of the places that its memories get. Default: none.
    pub frame: Option<String>,
    /// Where learning runs. Default: in the background, on a quarter of one core.
    pub pace: Pace,
    /// How it learns.
    pub learning: Learning,
    /// How it tries new things.
    pub exploration: Exploration,
    /// What it remembers, and how that steers it.
    pub recall: Recall,
    /// How often it is saved while awake. Default: 5 minutes.
    pub checkpoint_period: Duration,
    /// Periodic checkpoints, and then bedtime ones, are left out to stay within it. Default: 2 GB.
    pub checkpoint_bytes_per_day: u64,
}

/// Where learning runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    /// On its own thread. No waking call waits for the learner or for the disk.
    Background {
        /// The most that it may take of one core, above 0 and up to 1.
        cpu_share: f32,
    },
    /// Inside the brain's calls, so that a seed repeats a run bit for bit. For simulators.
    LockStep,
}

/// Recurrent double Q(λ) on prioritised windows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Learning {
    /// Updates earned by each tick. Zero turns learning off. Default: 0.125.
    pub updates_per_tick: f32,
    /// Steps to gather before the first update. Default: 256.
    pub steps_min: u64,
    /// Windows in one update. Default: 16.
    pub batch: usize,
    /// Steps trained on in each window: the longest lag that can be learned. Default: 32.
    pub window: usize,
    /// Steps before the window that only set the recurrent state. Default: 16.
    pub burn_in: usize,
    /// Adam's learning rate. Default: 0.001, or 0.0003 from [`Config::new`], for its large network.
    pub rate: f32,
    /// Updates in which the rate falls half of the way to a tenth of itself, so that a policy
    /// settles instead of jittering around its best. Default: never.
    pub rate_half_life: Option<u64>,
    /// What a reward is worth for each step that it lies ahead. Default: 0.97.
    pub discount: f32,
    /// How far targets trust the rewards that followed, rather than estimates. Default: 0.8.
    pub lambda: f32,
    /// Widens the gap between the best action and the rest, from 0 to below 1. Default: 0.5.
    pub action_gap: f32,
    /// Updates between copies to the target network. Default: 50.
    pub target_period: u64,
    /// A dreamt step's weight beside a real one's, from 0 to 1. At 0, dreams teach nothing.
    /// Default: 0.5.
    pub dream_weight: f32,
}

/// How often a random action is tried, and for how long it is kept up.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Exploration {
    /// The chance at each tick, for a new brain. Default: 0.5.
    pub chance_first: f32,
    /// The chance that it falls towards. Default: 0.005.
    pub chance_last: f32,
    /// Ticks in which it falls half of the way. Default: 2,000.
    pub half_life: u64,
    /// The most ticks that one random action lasts. It lasts `n` or more with the chance `1/n`.
    /// Default: 10.
    pub hold_max: u32,
}

/// Memory of single moments, for the senses that are [remembered](Sense::remembered).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Recall {
    /// If false, memories are still made, but affect neither actions nor hormones. Default: true.
    pub enabled: bool,
    /// Memories called up by each cue. Default: 8.
    pub neighbours: usize,
    /// The weight of remembered outcomes beside the network's values. Default: 1.
    pub steering: f32,
    /// Outcomes steer only by as much as they exceed this, up or down. Default: 0.25.
    pub indifference: f32,
    /// A moment's outcome is the sum of this many rewards, the later ones fading. Default: 10.
    pub horizon: usize,
    /// A moment is remembered if its outcome is this far from the expected one, and dreams rehearse
    /// it only if its outcome is this far from zero. Default: 0.5.
    pub surprise_min: f32,
}

impl Config {
    /// The full-size brain: about 3.5 million parameters with 160 inputs.
    pub fn new(senses: impl IntoIterator<Item = Sense>, actions: usize) -> Self {
        Self {
            senses: senses.into_iter().collect(),
            actions,
            action_safe: 0,
            hidden: 512,
            layers: 2,
            hormones: true,
            context: true,
            seed: 0,
            frame: None,
            pace: Pace::Background { cpu_share: 0.25 },
            learning: Learning {
                updates_per_tick: 0.125,
                steps_min: 256,
                batch: 16,
                window: 32,
                burn_in: 16,
                rate: 3e-4,
                rate_half_life: None,
                discount: 0.97,
                lambda: 0.8,
                action_gap: 0.5,
                target_period: 50,
                dream_weight: 0.5,
            },
            exploration: Exploration {
                chance_first: 0.5,
                chance_last: 0.005,
                half_life: 2000,
                hold_max: 10,
            },
            recall: Recall {
                enabled: true,
                neighbours: 8,
                steering: 1.0,
                indifference: 0.25,
                horizon: 10,
                surprise_min: 0.5,
            },
            checkpoint_period: Duration::from_secs(300),
            checkpoint_bytes_per_day: 2_000_000_000,
        }
    }

    /// One layer of 64 cells that sees one vector and nothing else, for small tasks.
    pub fn plain(inputs: usize, actions: usize) -> Self {
        let config = Self::new([Sense::new("observation", inputs)], actions);
        Self { hormones: false, context: false, ..config.small() }
    }

    /// The same brain with one layer of 64 cells, and a learning rate to suit.
    #[must_use]
    pub fn small(self) -> Self {
        Self { hidden: 64, layers: 1, learning: Learning { rate: 1e-3, ..self.learning }, ..self }
    }

    /// The name and width of each part of the network's input, in order.
    pub fn inputs(&self) -> impl Iterator<Item = (&str, usize)> {
        // An outcome for each action, the novelty, and the remembered feeling.
        let association_width = self.actions.saturating_add(1 + Hormones::WIDTH);
        let inner = [
            self.hormones.then_some(("hormones", Hormones::WIDTH)),
            self.context.then_some(("context", Context::width(self.actions))),
            self.has_cues().then_some(("associations", association_width)),
        ];
        let senses = self.senses.iter().map(|sense| (sense.name.as_str(), sense.width));
        senses.chain(inner.into_iter().flatten())
    }

    /// The size of the network.
    pub fn shape(&self) -> Shape {
        let inputs = self.inputs().fold(0, |sum, (_, width)| width.saturating_add(sum));
        Shape { inputs, hidden: self.hidden, layers: self.layers, outputs: self.actions }
    }

    /// The inputs in words, to tell whether a checkpoint's mean the same.
    pub(crate) fn describe_inputs(&self) -> String {
        self.inputs().map(|(name, width)| format!("{name}:{width}")).collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn has_cues(&self) -> bool {
        self.senses.iter().any(|sense| sense.radius.is_some())
    }

    /// Each sense with its part of the network's input.
    pub(crate) fn split<'a>(
        &'a self,
        mut input: &'a [f32],
    ) -> impl Iterator<Item = (&'a Sense, &'a [f32])> {
        self.senses.iter().map_while(move |sense| Some((sense, input.split_off(..sense.width)?)))
    }
}
