//! Trying things: random actions that are kept up for a while (Dabney et al. 2021, "εz-greedy").
//!
//! At ten decisions a second, one random tick is a twitch that leads nowhere new.

use fastrand::Rng;

use crate::Exploration;

/// A random action in progress.
#[derive(Clone, Debug, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct RandomAction {
    action: usize,
    ticks_left: u32,
}

impl Exploration {
    /// The chance of starting a random action at this age, before hormones.
    pub fn chance(&self, ticks: u64) -> f32 {
        let left = 0.5f32.powf(ticks as f32 / self.half_life as f32);
        self.chance_last + (self.chance_first - self.chance_last) * left
    }
}

impl RandomAction {
    /// The random action for this tick, if there is one.
    pub fn next(
        &mut self,
        chance: f32,
        hold_max: u32,
        actions: usize,
        rng: &mut Rng,
    ) -> Option<usize> {
        if self.ticks_left == 0 && rng.f32() < chance {
            let ticks_left = (rng.f32().recip() as u32).min(hold_max);
            *self = Self { action: rng.usize(..actions), ticks_left };
        }
        self.ticks_left = self.ticks_left.checked_sub(1)?;
        Some(self.action)
    }

    pub fn fits(&self, actions: usize) -> bool {
        self.action < actions
    }

    pub fn stop(&mut self) {
        self.ticks_left = 0;
    }
}
