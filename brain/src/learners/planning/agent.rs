//! Five agents, each of which is the one before with one more power.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use dormouse::{Snapshot, Transaction};
use fastrand::Rng;
use xxhash_rust::xxh3::Xxh3;

use super::search::{Expectimax, add, greatest, shortest_chain};
use super::{Then, World};
use crate::learners::Learner;
use crate::{Result, state};

/// How far feedback moves the belief towards what happened.
const BELIEF_RATE: f64 = 0.2;
const STATES_MAX: usize = 10_000;
const SHORTCUTS_MAX: usize = 4096;
/// A shortcut goes by chances that are rounded to one part in this many.
const CHANCE_STEPS: f64 = 20.0;

/// A [`World`] that is only partly seen, and in which one chance has to be guessed.
pub trait Chase: World {
    /// What an agent sees of a state.
    type Sight: PartialEq;

    /// How many moves ahead the odds are weighed.
    const MOVES: u8;

    /// Every action.
    fn actions(&self) -> &[Self::Action];

    /// What is seen in a state.
    fn look(&self, state: &Self::State) -> Self::Sight;

    /// The table of condition-action rules: what to do at a sight, without thought.
    fn rule(&self, sight: &Self::Sight) -> Option<Self::Action>;

    /// The states that a chase may start in, with their chances if `belief` is right.
    fn starts(&self, belief: f64) -> Vec<(Self::State, f64)>;
}

/// What an agent has beyond the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Power {
    /// Follows the table of rules, and otherwise wanders.
    Reflex,
    /// Keeps to its last rule when none applies.
    Memory,
    /// Imagines the shortest chain that can end in a catch, from the likeliest state.
    Goal,
    /// Weighs scores by their chances, over all the states that it may be in.
    Utility,
    /// Corrects its belief after each chase, and keeps its decisions as shortcuts.
    Learning,
}

impl Power {
    /// From the least up, each with its name.
    pub const ALL: [(Self, &str); 5] = [
        (Self::Reflex, "reflex"),
        (Self::Memory, "memory"),
        (Self::Goal, "goal"),
        (Self::Utility, "utility"),
        (Self::Learning, "learning"),
    ];
}

/// What an agent is told at a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Observation<Sight> {
    /// The chase goes on, or a new one starts.
    Sight(Sight),
    /// The chase is over.
    Over {
        /// Whether the thing that the belief is about came true.
        came_true: bool,
    },
}

#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct AgentKnowledge {
    belief: f64,
    /// From the hash of what may be the case to the number of an action.
    shortcuts: BTreeMap<u64, u32>,
}

/// A hunter in a [`Chase`].
pub struct Agent<W: Chase> {
    name: String,
    world: W,
    power: Power,
    knowledge: AgentKnowledge,
    rng: Rng,
    /// The states that it may be in, with their chances. `None` between chases.
    possible: Option<Vec<(W::State, f64)>>,
    /// The action of the last rule that applied.
    last_rule: Option<W::Action>,
    action: Option<W::Action>,
    searches: u64,
}

impl<W: Chase> Agent<W> {
    /// One that is born with `belief`. In a store it is the state `name`.
    pub fn new(name: &str, world: W, power: Power, belief: f64, seed: u64) -> Self {
        let (name, rng) = (name.into(), Rng::with_seed(seed));
        let knowledge = AgentKnowledge { belief, shortcuts: BTreeMap::new() };
        let (possible, last_rule, action) = (None, None, None);
        Self { name, world, power, knowledge, rng, possible, last_rule, action, searches: 0 }
    }

    /// Its guess at the chance that [`Chase::starts`] depends on.
    pub fn belief(&self) -> f64 {
        self.knowledge.belief
    }

    /// How often it has had to look ahead, for want of a shortcut.
    pub fn searches(&self) -> u64 {
        self.searches
    }

    /// Moves each state on by the last action, and keeps those that would look like this.
    fn track(&mut self, sight: &W::Sight) -> Vec<(W::State, f64)> {
        let mut possible = Vec::new();
        let Some(before) = self.possible.take() else {
            return self.fitting(self.world.starts(self.belief()), sight);
        };
        for (state, chance) in before {
            for future in self.world.futures(&state) {
                if Some(future.action) == self.action
                    && let Then::State(next) = future.then
                {
                    add(&mut possible, next, chance * future.chance);
                }
            }
        }
        self.fitting(possible, sight)
    }

    /// Keeps the states that would look like this, and scales their chances to add up to 1.
    fn fitting(
        &self,
        mut possible: Vec<(W::State, f64)>,
        sight: &W::Sight,
    ) -> Vec<(W::State, f64)> {
        possible.retain(|(state, chance)| *chance > 0.0 && self.world.look(state) == *sight);
        let total: f64 = possible.iter().map(|(_, chance)| chance).sum();
        possible.iter_mut().for_each(|(_, chance)| *chance /= total);
        possible
    }

    fn search(&mut self, possible: &[(W::State, f64)]) -> Option<W::Action> {
        self.searches += 1;
        if self.power == Power::Goal {
            let (likeliest, _) = greatest(possible.iter().cloned())?;
            return shortest_chain(&self.world, likeliest, STATES_MAX)?.first().copied();
        }
        // As if all would be seen after this move (Littman et al. 1995, "QMDP").
        let (mut expectimax, mut sums) = (Expectimax::new(&self.world), Vec::new());
        for (state, chance) in possible {
            for (action, worth) in expectimax.worths(state, W::MOVES) {
                add(&mut sums, action, chance * worth);
            }
        }
        greatest(sums).map(|(action, _)| action)
    }

    /// As `search`, but it keeps each answer as a shortcut for the same possible states.
    fn search_or_recall(&mut self, possible: &[(W::State, f64)]) -> Option<W::Action> {
        let mut hasher = Xxh3::new();
        for (state, chance) in possible {
            (state, (chance * CHANCE_STEPS) as u8).hash(&mut hasher);
        }
        if let Some(&number) = self.knowledge.shortcuts.get(&hasher.finish()) {
            return self.world.actions().get(number as usize).copied();
        }
        let action = self.search(possible)?;
        let shortcuts = &mut self.knowledge.shortcuts;
        if shortcuts.len() >= SHORTCUTS_MAX {
            shortcuts.pop_first();
        }
        let number = self.world.actions().iter().position(|&other| other == action);
        shortcuts.extend(number.map(|number| (hasher.finish(), number as u32)));
        Some(action)
    }
}

impl<W: Chase> Learner<Observation<W::Sight>> for Agent<W> {
    type Action = W::Action;

    fn step(&mut self, now: Observation<W::Sight>) -> Option<W::Action> {
        let sight = match now {
            Observation::Sight(sight) => sight,
            Observation::Over { came_true } => {
                if self.power == Power::Learning {
                    self.knowledge.belief += BELIEF_RATE * (f64::from(came_true) - self.belief());
                }
                self.acted(None);
                return None;
            }
        };
        self.last_rule =
            self.world.rule(&sight).or(self.last_rule.filter(|_| self.power > Power::Reflex));
        let mut planned = None;
        if self.power >= Power::Goal {
            let possible = self.track(&sight);
            planned = if self.power == Power::Learning {
                self.search_or_recall(&possible)
            } else {
                self.search(&possible)
            };
            self.possible = Some(possible);
        }
        // Where a higher power has no answer, the ones below it still do.
        self.action =
            planned.or(self.last_rule).or_else(|| self.rng.choice(self.world.actions()).copied());
        self.action
    }

    fn acted(&mut self, action: Option<W::Action>) {
        self.action = action;
        if action.is_none() {
            (self.possible, self.last_rule) = (None, None);
        }
    }

    fn save(&mut self, _: &Snapshot, transaction: &mut Transaction) {
        state::put(transaction, &self.name, &self.knowledge);
    }

    fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        if let Some(knowledge) = state::get(snapshot, &self.name)? {
            self.knowledge = knowledge;
        }
        Ok(())
    }
}
