//! Refuses settings that make no sense, by name.

use std::fmt::Display;
use std::ops::RangeInclusive;

use super::{Config, Pace};
use crate::Result;
use crate::error::require;

/// A checkpoint takes 14 bytes for each, and must fit in one state of the store.
const PARAMETERS_MAX: usize = 64_000_000;
/// Gate values that one update holds: 4 GB.
const UPDATE_VALUES_MAX: usize = 1 << 30;

impl Config {
    pub(crate) fn check(&self) -> Result<()> {
        require!(!self.senses.is_empty(), "a brain needs at least one sense");
        for (at, sense) in self.senses.iter().enumerate() {
            sense.check()?;
            let twice = self.senses[..at].iter().any(|other| other.name == sense.name);
            require!(!twice, "two senses are called {:?}", sense.name);
        }
        within("actions", self.actions, 1..=4096)?;
        within("action_safe", self.action_safe, 0..=self.actions - 1)?;
        within("hidden", self.hidden, 1..=4096)?;
        within("layers", self.layers, 1..=16)?;
        let shape = self.shape();
        within("the number of inputs", shape.inputs, 1..=dormouse::limits::OBSERVATION_MAX)?;
        within("the number of parameters", shape.parameters(), 1..=PARAMETERS_MAX)?;
        if let Some(frame) = &self.frame {
            within("the length of frame", frame.len(), 1..=dormouse::limits::NAME_BYTES_MAX)?;
        }
        if let Pace::Background { cpu_share } = self.pace {
            within("cpu_share", cpu_share, 0.001..=1.0)?;
        }

        let learning = &self.learning;
        within("learning.updates_per_tick", learning.updates_per_tick, 0.0..=100.0)?;
        within("learning.batch", learning.batch, 2..=4096)?;
        within("learning.window", learning.window, 2..=4096)?;
        within("learning.burn_in", learning.burn_in, 0..=4096)?;
        let steps = learning.batch * learning.window.max(learning.burn_in);
        let values = steps * (shape.inputs + 4 * shape.hidden * shape.layers);
        within("the number of values in one update", values, 1..=UPDATE_VALUES_MAX)?;
        within("learning.rate", learning.rate, 0.0..=1.0)?;
        require!(learning.rate_half_life != Some(0), "learning.rate_half_life must be at least 1");
        within("learning.discount", learning.discount, 0.0..=1.0)?;
        within("learning.lambda", learning.lambda, 0.0..=1.0)?;
        within("learning.action_gap", learning.action_gap, 0.0..=0.99)?;
        within("learning.target_period", learning.target_period, 1..=1_000_000_000)?;
        within("learning.dream_weight", learning.dream_weight, 0.0..=1.0)?;

        let (exploration, recall) = (&self.exploration, &self.recall);
        within("exploration.chance_first", exploration.chance_first, 0.0..=1.0)?;
        within("exploration.chance_last", exploration.chance_last, 0.0..=1.0)?;
        require!(exploration.half_life > 0, "exploration.half_life must be at least 1");
        require!(exploration.hold_max > 0, "exploration.hold_max must be at least 1");
        within("recall.neighbours", recall.neighbours, 1..=1000)?;
        within("recall.steering", recall.steering, 0.0..=1000.0)?;
        within("recall.indifference", recall.indifference, 0.0..=f32::INFINITY)?;
        within("recall.horizon", recall.horizon, 1..=1000)?;
        within("recall.surprise_min", recall.surprise_min, 0.0..=f32::INFINITY)
    }
}

fn within<T: PartialOrd + Display>(name: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    let (least, most) = (range.start(), range.end());
    require!(range.contains(&value), "{name} is {value}, but must be from {least} to {most}");
    Ok(())
}
