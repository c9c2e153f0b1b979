//! Chooses what is worth remembering: what was new, and what turned out other than expected.
//!
//! A moment waits here until its outcome is known, so the sight before a fall is remembered with
//! the pain that came after it.

use std::collections::VecDeque;

use dormouse::{Memory, MemoryId};

use super::feelings;
use super::outcome::RememberedOutcome;
use super::position::Position;
use crate::network::Shape;
use crate::{Config, Hormones};

/// A scene is new below this familiarity.
const FAMILIARITY_MIN: f32 = 0.5;
/// A token bucket limits new memories, so that a world that always surprises cannot fill the store.
/// Each tick earns this share of a memory.
const ALLOWANCE_PER_TICK: f32 = 0.2;
/// The size of the bucket. Only strong surprises may use its second half.
const ALLOWANCE_MAX: f32 = 100.0;
/// A memory that is recalled tick after tick is reinforced only once, and not again until this many
/// others have been.
const RECALLED_MAX: usize = 16;

/// Marks a moment with a strong outcome. A budget lets only a memory with the same tags stand in for
/// another, so a calm look-alike does not take its place.
const STRIKING_TAG: &str = "striking";

/// A tick whose outcome is still being added up.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Moment {
    pub input: Vec<f32>,
    pub action: usize,
    pub position: Option<Position>,
    pub familiarity: f32,
    /// What memory expected of each action.
    pub expected: Vec<f32>,
    /// The strongest feeling since.
    pub emotion: Hormones,
    pub outcome: f32,
}

#[derive(Clone, Debug, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct MomentBuffer {
    waiting: VecDeque<Moment>,
    allowance_used: f32,
    /// Ticks for which nothing counts as new. After a new scene, the next ticks would look just as
    /// new, because its memory is not written yet.
    novelty_pause: usize,
    recalled: VecDeque<MemoryId>,
}

impl MomentBuffer {
    /// Adds a tick and its reward. Returns whether it was a new scene.
    pub fn push(
        &mut self,
        mut moment: Moment,
        reward: f32,
        hormones: Hormones,
        horizon: usize,
    ) -> bool {
        self.allowance_used = (self.allowance_used - ALLOWANCE_PER_TICK).max(0.0);
        self.novelty_pause = self.novelty_pause.saturating_sub(1);
        let novel = moment.familiarity < FAMILIARITY_MIN && self.novelty_pause == 0;
        if novel {
            self.novelty_pause = horizon;
        } else {
            moment.familiarity = 1.0;
        }
        self.waiting.push_back(moment);
        // The reward counts for every waiting moment, and for less the older that is.
        let mut share = reward;
        for moment in self.waiting.iter_mut().rev() {
            moment.outcome += share;
            share *= 1.0 - (horizon as f32).recip();
            if hormones.intensity() > moment.emotion.intensity() {
                moment.emotion = hormones;
            }
        }
        novel
    }

    /// Removes the moments whose outcome is complete, and returns those worth keeping as memories.
    /// At the end of an episode, all outcomes are complete.
    pub fn take(&mut self, config: &Config, episode: u64, episode_is_over: bool) -> Vec<Memory> {
        let incomplete = if episode_is_over { 0 } else { config.recall.horizon - 1 };
        let mut memories = Vec::new();
        for moment in self.waiting.drain(..self.waiting.len().saturating_sub(incomplete)) {
            let alertness = if config.hormones { moment.emotion.alertness() } else { 1.0 };
            let surprise = (moment.outcome - moment.expected[moment.action]).abs() * alertness;
            let is_worth_keeping =
                surprise >= config.recall.surprise_min || moment.familiarity < FAMILIARITY_MIN;
            let is_strong = surprise >= 2.0 * config.recall.surprise_min;
            let allowance = if is_strong { ALLOWANCE_MAX } else { ALLOWANCE_MAX / 2.0 };
            if is_worth_keeping && self.allowance_used < allowance {
                self.allowance_used += 1.0;
                memories.push(moment.into_memory(config).episode(episode));
            }
        }
        memories
    }

    /// Notes that a memory was recalled. Returns true unless it was among the last ones recalled.
    pub fn note_recalled(&mut self, id: MemoryId) -> bool {
        let new = !self.recalled.contains(&id);
        if new {
            self.recalled.truncate(RECALLED_MAX - 1);
            self.recalled.push_front(id);
        }
        new
    }

    pub fn fits(&self, shape: Shape) -> bool {
        self.waiting.iter().all(|moment| moment.fits(shape))
    }

    /// Drops the waiting moments and resets the limits, after a broken episode or at night.
    pub fn clear(&mut self) {
        *self = Self::default();
    }
}

impl Moment {
    pub fn fits(&self, Shape { inputs, outputs, .. }: Shape) -> bool {
        self.input.len() == inputs && self.action < outputs && self.expected.len() == outputs
    }

    fn into_memory(self, config: &Config) -> Memory {
        let remembered = RememberedOutcome { action: self.action, outcome: self.outcome };
        let mut memory = remembered.add_to(Memory::new());
        if remembered.is_striking(config) {
            memory = memory.tag(STRIKING_TAG);
        }
        if let Some(position) = self.position {
            memory = Memory { frame: config.frame.clone(), ..position.add_to(memory) };
        }
        for (sense, values) in config.split(&self.input) {
            if let Some(modality) = sense.modality_for(values) {
                memory = memory.vector(&modality.name, values);
            }
        }
        feelings::add_to(memory, self.emotion)
    }
}
