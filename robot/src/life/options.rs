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
    /// Seeds a new brain's weights and its random actions. Default: 0.
    pub seed: u64,
    /// Default: that of the store's brain, or else full in real time and small otherwise.
    pub size: Option<Size>,
    /// Whether memories affect its actions and hormones, and its inner voice is on. Either way, it
    /// makes memories, and landmarks correct its pose. Default: true.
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
        learning.batch = 24;
        learning.window = 8;
        learning.burn_in = 4;
        // Actions differ by little, and a widened gap would lock in the one that noise favoured.
        learning.discount = 0.935;
        learning.lambda = 0.4;
        learning.action_gap = 0.0;
        exploration.chance_first = 1.0;
        exploration.chance_last = 0.001;
        exploration.half_life = 1500;
        exploration.hold_max = 40;
        recall.enabled = self.recall;
        recall.neighbours = 16;
        recall.horizon = 6;
        // A single memory steers only if its outcome is beyond that of a ball or a bump, as a
        // scolding's is. Smaller outcomes are left to the network.
        recall.indifference = 5.0;
        recall.surprise_min = 5.0;
        Ok(config)
    }
}
