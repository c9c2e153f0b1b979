//! How a robot lives, and the brain that follows from that.

use dormouse::Snapshot;
use dormouse_brain::{Checkpoint, Config, Pace};

use super::perception::Perception;
use crate::error::require;
use crate::{Action, Result};

/// How large the network is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// One layer of 64 cells: enough for this body, and quick enough to live a day in seconds.
    Small,
    /// Two layers of 512 cells: 3.6 million parameters.
    Full,
}

/// How a robot lives. All but the size may change from one run to the next.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// Makes a newborn brain and its whims. Default: 0.
    pub seed: u64,
    /// Default: that of the store's brain, or else full in real time and small otherwise.
    pub size: Option<Size>,
    /// Whether memories stir and steer it, and its inner voice speaks. They are made, and its
    /// landmarks correct its pose, either way. Default: true.
    pub recall: bool,
    /// Whether it dreams in REM. It rehearses its steps either way. Default: true.
    pub dreams: bool,
    /// Whether it answers bumps, and the distance that foretells one, by reflex.
    /// Emergencies stop it either way. Default: true.
    pub reflexes: bool,
    /// Whether the buttons teach it lessons. They reward the network either way. Default: true.
    pub lessons: bool,
    /// Whether it plans its way to the charger. Default: true.
    pub plans: bool,
    /// Whether it forms and follows habits. Default: true.
    pub habits: bool,
    /// Whether the network may drive. If not, the default is to go straight on. Default: true.
    pub network: bool,
    /// Whether the network is trained. Default: true.
    pub learning: bool,
    /// Waking ticks between two nights. Default: 3,000, which is five minutes.
    pub day_ticks: u64,
    /// Ticks of REM in a night, with one dream each. Default: 100.
    pub rem_ticks: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            seed: 0,
            size: None,
            recall: true,
            dreams: true,
            reflexes: true,
            lessons: true,
            plans: true,
            habits: true,
            network: true,
            learning: true,
            day_ticks: 3000,
            rem_ticks: 100,
        }
    }
}

impl Options {
    pub(super) fn brain(&self, snapshot: &Snapshot, realtime: bool) -> Result<Config> {
        require!(self.day_ticks > 0, "a day needs at least one tick");
        let mut config = Config::new(Perception::senses(), Action::ALL.len());
        let stored = Checkpoint::read(snapshot)?.map(|brain| brain.weights().shape().hidden);
        let full = stored.map_or(realtime, |hidden| hidden == config.hidden);
        if !self.size.map_or(full, |size| size == Size::Full) {
            config = config.small();
            config.learning.rate = 8e-4;
        }
        config.seed = self.seed;
        config.action_safe = Action::Stop as usize;
        if !realtime {
            config.pace = Pace::LockStep;
        }

        let Config { learning, exploration, recall, .. } = &mut config;
        learning.updates_per_tick = if self.learning { 0.25 } else { 0.0 };
        if !self.dreams {
            learning.dream_weight = 0.0;
        }
        learning.steps_min = 1000;
        learning.rate_half_life = Some(2000);
        // Nothing here needs a long memory, and short windows buy more updates.
        (learning.batch, learning.window, learning.burn_in) = (24, 8, 4);
        // Actions differ by little, and a widened gap would lock in whichever noise favoured.
        (learning.discount, learning.lambda, learning.action_gap) = (0.935, 0.4, 0.0);
        (exploration.chance_first, exploration.chance_last) = (1.0, 0.001);
        (exploration.half_life, exploration.hold_max) = (1500, 40);
        (recall.enabled, recall.neighbours, recall.horizon) = (self.recall, 16, 6);
        // A ball or a bump is the network's to learn. One memory decides only what is worse.
        (recall.indifference, recall.surprise_min) = (5.0, 5.0);
        Ok(config)
    }
}
