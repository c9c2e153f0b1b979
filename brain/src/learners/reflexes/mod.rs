//! Reflexes: for each event, a stochastic learning automaton that finds out what to do about it.
//!
//! You define the events, the [`Act`]s to choose among, and the test of whether an outcome was
//! favourable. All are polled once a tick, so nothing blocks.
//!
//! ```
//! use dormouse_brain::learners::Learner;
//! use dormouse_brain::learners::reflexes::{Act, Reflex, Reflexes};
//!
//! // The world is a temperature, and a command changes it.
//! let fan = || Act::hold("fan", -5, 2);
//! let acts = [Act::hold("wait", 0, 2), Act::named("open up").then(fan()).then(fan())];
//! let too_hot = Reflex::new("too hot", |&heat: &i32| heat > 50, acts, |&heat, _| Some(heat <= 50));
//! let mut reflexes = Reflexes::new("oven", [too_hot], 7);
//!
//! let mut heat = 40;
//! for _ in 0..2000 {
//!     heat += reflexes.step(&heat).unwrap_or(1);
//! }
//! let (_, chance) = reflexes.get("too hot").unwrap().chances()[1];
//! assert!(chance > 0.95);
//! ```

mod act;
mod foresight;
mod reflex;

use std::collections::BTreeMap;

use dormouse::{Snapshot, Transaction};
use fastrand::Rng;

use super::Learner;
use crate::{Result, state};
pub use act::Act;
use act::ActProgress;
pub use foresight::Foresight;
use reflex::SavedReflex;
pub use reflex::{Event, Reflex};

/// Reflexes that watch a `World` and give `Command`s, from the most urgent down.
///
/// Of simultaneous events, the most urgent is answered. It also cuts short the answer to a lesser
/// one, which then counts as unfavourable.
pub struct Reflexes<World, Command> {
    name: String,
    reflexes: Vec<Reflex<World, Command>>,
    rng: Rng,
    answer: Option<Answer>,
    command: Option<Command>,
}

/// An act that is under way, or that waits for its test.
struct Answer {
    reflex: usize,
    act: usize,
    progress: ActProgress,
    ticks_since_end: u32,
}

impl<World, Command> Reflexes<World, Command> {
    /// In a store they are the state `name`. Records go by the names of reflexes and acts, so
    /// either may be added, removed or reordered between runs.
    pub fn new(
        name: &str,
        reflexes: impl IntoIterator<Item = Reflex<World, Command>>,
        seed: u64,
    ) -> Self {
        let (name, reflexes) = (name.into(), reflexes.into_iter().collect());
        Self { name, reflexes, rng: Rng::with_seed(seed), answer: None, command: None }
    }

    /// The reflex of this name.
    pub fn get(&self, name: &str) -> Option<&Reflex<World, Command>> {
        self.reflexes.iter().find(|reflex| reflex.name == name)
    }

    /// Goes on with the answer, and has it tested once its act is over.
    fn continue_answer(&mut self, world: &World) -> Option<Command> {
        let answer = self.answer.as_mut()?;
        let reflex = &mut self.reflexes[answer.reflex];
        let command = reflex.acts[answer.act].poll(&mut answer.progress, world);
        if command.is_none() {
            let verdict = (reflex.test)(world, answer.ticks_since_end);
            answer.ticks_since_end = answer.ticks_since_end.saturating_add(1);
            if let Some(favourable) = verdict {
                self.finish_answer(favourable);
            }
        }
        command
    }

    fn finish_answer(&mut self, favourable: bool) {
        if let Some(Answer { reflex, act, .. }) = self.answer.take() {
            self.reflexes[reflex].count(act, favourable);
        }
    }
}

impl<World, Command: Clone + PartialEq> Learner<&World> for Reflexes<World, Command> {
    type Action = Command;

    fn step(&mut self, world: &World) -> Option<Command> {
        // Every event is asked, as some learn by watching.
        let occurring = self.reflexes.iter_mut().map(|reflex| reflex.event.occurs(world));
        let urgent = occurring.collect::<Vec<_>>().iter().position(|&occurs| occurs);
        self.command = self.continue_answer(world);
        let busy =
            self.answer.as_ref().filter(|_| self.command.is_some()).map(|answer| answer.reflex);
        if let Some(reflex) = urgent.filter(|&urgent| busy.is_none_or(|busy| urgent < busy)) {
            self.finish_answer(false);
            let act = self.reflexes[reflex].draw(&mut self.rng);
            let progress = ActProgress::default();
            self.answer = act.map(|act| Answer { reflex, act, progress, ticks_since_end: 0 });
            self.command = self.continue_answer(world);
        }
        self.command.clone()
    }

    /// An act that is overruled is given up, and counts neither way.
    fn acted(&mut self, command: Option<Command>) {
        if command.is_none() || self.command.is_some() && command != self.command {
            self.answer = None;
        }
    }

    fn save(&mut self, _: &Snapshot, transaction: &mut Transaction) {
        let records = self.reflexes.iter().map(|reflex| (reflex.name.clone(), reflex.record()));
        state::put(transaction, &self.name, &records.collect::<BTreeMap<_, _>>());
    }

    fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        let mut records: BTreeMap<String, SavedReflex> =
            state::get(snapshot, &self.name)?.unwrap_or_default();
        for reflex in &mut self.reflexes {
            if let Some(record) = records.remove(&reflex.name) {
                reflex.restore(record);
            }
        }
        self.answer = None;
        Ok(())
    }
}
