//! One event, and the automaton that answers it.
//!
//! The textbook rules (linear reward-inaction and reward-penalty) move chance towards whatever just
//! worked, and so lock onto one of several equally good acts. Here an act's chance goes with the
//! cube of its estimated success: equal acts share equally, and poor ones are seldom tried.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::Act;
use crate::learners::draw;

/// Estimates are over about so many of the latest tries, so that they follow a changing world.
const TRIES_MAX: f64 = 500.0;

/// Something that a reflex answers. Any `FnMut(&World) -> bool` is one.
pub trait Event<World>: Send {
    /// Whether it is happening. This is asked at every tick.
    fn occurs(&mut self, world: &World) -> bool;

    /// For an event that learns when to occur: what it has learned, to be kept in the store.
    fn learned(&self) -> Vec<f32> {
        Vec::new()
    }

    /// Takes that back after a restart.
    fn restore(&mut self, _learned: Vec<f32>) {}
}

impl<World, F: FnMut(&World) -> bool + Send> Event<World> for F {
    fn occurs(&mut self, world: &World) -> bool {
        self(world)
    }
}

#[derive(Clone, Copy, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
struct Estimate {
    success: f64,
    tries: f64,
}

/// Laplace's rule of succession: as if it had worked once and failed once.
const UNTRIED: Estimate = Estimate { success: 0.5, tries: 2.0 };

#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct SavedReflex {
    estimates: BTreeMap<String, Estimate>,
    answers: u64,
    event: Vec<f32>,
}

type Test<World> = Box<dyn FnMut(&World, u32) -> Option<bool> + Send>;

/// An event, the acts that may answer it, and how well each has.
pub struct Reflex<World, Command> {
    pub(super) name: String,
    pub(super) event: Box<dyn Event<World>>,
    pub(super) acts: Vec<Act<World, Command>>,
    pub(super) test: Test<World>,
    estimates: Vec<Estimate>,
    answers: u64,
}

impl<World, Command> Reflex<World, Command> {
    /// Once an act is over, `test` is called at each tick, with the ticks since then, until it says
    /// whether the outcome was favourable. Meanwhile others may drive. If an event occurs before it
    /// has said, the outcome was not.
    pub fn new(
        name: &str,
        event: impl Event<World> + 'static,
        acts: impl IntoIterator<Item = Act<World, Command>>,
        test: impl FnMut(&World, u32) -> Option<bool> + Send + 'static,
    ) -> Self {
        let acts: Vec<_> = acts.into_iter().collect();
        let (event, test, estimates) = (Box::new(event), Box::new(test), vec![UNTRIED; acts.len()]);
        Self { name: name.into(), event, acts, test, estimates, answers: 0 }
    }

    /// Each act's name, and the chance that it is the next to be chosen.
    pub fn chances(&self) -> Vec<(&str, f64)> {
        let weights = self.estimates.iter().map(|estimate| estimate.success.powi(3));
        let total: f64 = weights.clone().sum();
        self.acts.iter().zip(weights).map(|(act, weight)| (&*act.name, weight / total)).collect()
    }

    /// How many outcomes it has learned from.
    pub fn answers(&self) -> u64 {
        self.answers
    }

    /// Its event.
    pub fn event(&self) -> &dyn Event<World> {
        &*self.event
    }

    pub(super) fn draw(&self, rng: &mut Rng) -> Option<usize> {
        draw(self.chances().into_iter().map(|(_, chance)| chance).enumerate(), rng)
    }

    pub(super) fn count(&mut self, act: usize, favourable: bool) {
        let Estimate { success, tries } = &mut self.estimates[act];
        *tries = (*tries + 1.0).min(TRIES_MAX);
        // No act is ever ruled out, as it may come to be the only one that works.
        *success = (*success + (f64::from(favourable) - *success) / *tries).max(TRIES_MAX.recip());
        self.answers += 1;
    }

    pub(super) fn record(&self) -> SavedReflex {
        let names = self.acts.iter().map(|act| act.name.clone());
        let estimates = names.zip(self.estimates.iter().copied()).collect();
        SavedReflex { estimates, answers: self.answers, event: self.event.learned() }
    }

    pub(super) fn restore(&mut self, record: SavedReflex) {
        let estimate =
            |act: &Act<_, _>| record.estimates.get(&act.name).copied().unwrap_or(UNTRIED);
        (self.estimates, self.answers) = (self.acts.iter().map(estimate).collect(), record.answers);
        self.event.restore(record.event);
    }
}
