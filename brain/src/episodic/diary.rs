//! Chooses what is worth remembering: what was new, and what turned out other than expected.
//!
//! A moment waits here until its outcome is known, so the sight before a fall is remembered with
//! the pain that came after it.

use std::collections::VecDeque;

use dormouse::{Memory, MemoryId};

use super::{Lesson, Position, feelings};
use crate::network::Shape;
use crate::{Config, Hormones};

/// A scene is new below this familiarity.
const FAMILIARITY_MIN: f32 = 0.5;
/// Memories that may be made, in the long run, for each tick: a world that always surprises must
/// not fill the store. Half of what can be saved up is kept for strong surprises.
const ALLOWANCE_PER_TICK: f32 = 0.2;
const ALLOWANCE_MAX: f32 = 100.0;
/// A memory that stays in mind is reinforced once, until so many others have been.
const IN_MIND_MAX: usize = 16;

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
pub(crate) struct Diary {
    waiting: VecDeque<Moment>,
    allowance_used: f32,
    /// The next ticks look as new as the one just kept, which cannot be recalled yet.
    novelty_pause: usize,
    in_mind: VecDeque<MemoryId>,
}

impl Diary {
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

    /// The memories of the moments whose outcome is known, as all are once the episode is over.
    pub fn take(&mut self, config: &Config, episode: u64, episode_is_over: bool) -> Vec<Memory> {
        let stay = if episode_is_over { 0 } else { config.recall.horizon - 1 };
        let mut memories = Vec::new();
        for moment in self.waiting.drain(..self.waiting.len().saturating_sub(stay)) {
            let alertness = if config.hormones { moment.emotion.alertness() } else { 1.0 };
            let surprise = (moment.outcome - moment.expected[moment.action]).abs() * alertness;
            let worth =
                surprise >= config.recall.surprise_min || moment.familiarity < FAMILIARITY_MIN;
            let strong = surprise >= 2.0 * config.recall.surprise_min;
            if worth
                && self.allowance_used < if strong { ALLOWANCE_MAX } else { ALLOWANCE_MAX / 2.0 }
            {
                self.allowance_used += 1.0;
                memories.push(moment.into_memory(config).episode(episode));
            }
        }
        memories
    }

    /// Notes that a memory was used. Returns whether it has newly come to mind.
    pub fn comes_to_mind(&mut self, id: MemoryId) -> bool {
        let new = !self.in_mind.contains(&id);
        if new {
            self.in_mind.truncate(IN_MIND_MAX - 1);
            self.in_mind.push_front(id);
        }
        new
    }

    pub fn fits(&self, shape: Shape) -> bool {
        self.waiting.iter().all(|moment| moment.fits(shape))
    }

    /// Lets go of an episode that was broken off, or of a day.
    pub fn clear(&mut self) {
        *self = Self::default();
    }
}

impl Moment {
    pub fn fits(&self, Shape { inputs, outputs, .. }: Shape) -> bool {
        self.input.len() == inputs && self.action < outputs && self.expected.len() == outputs
    }

    fn into_memory(self, config: &Config) -> Memory {
        let lesson = Lesson { action: self.action, outcome: self.outcome };
        let mut memory = lesson.add_to(Memory::new());
        if lesson.is_striking(config) {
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
