//! Planning: trying moves in imagination first.
//!
//! Describe a [`World`], and [`plan`] finds the best chain of actions through it, while [`worth`]
//! weighs an action by its odds. If the world is only partly seen, make it a [`Chase`] as well, and
//! an [`Agent`] acts in it with any of five [`Power`]s.
//!
//! ```
//! use dormouse_brain::learners::planning::{Future, Then, World, plan, worth};
//!
//! /// Get from 1 to 10 by adding one or doubling. Each move costs a point.
//! struct Sums;
//!
//! impl World for Sums {
//!     type State = u32;
//!     type Action = &'static str;
//!
//!     fn futures(&self, &number: &u32) -> Vec<Future<Self>> {
//!         let future = |(action, next)| {
//!             let then = if next == 10 { Then::Goal } else { Then::State(next) };
//!             Future { action, chance: 1.0, score: -1.0, then }
//!         };
//!         [("add", number + 1), ("double", 2 * number)].map(future).into()
//!     }
//! }
//!
//! assert_eq!(plan(&Sums, 2, 100).unwrap(), ["double", "add", "double"]);
//! assert_eq!(worth(&Sums, &2, "double", 9), -3.0);
//! ```

mod agent;
mod search;

use std::hash::Hash;

pub use agent::{Agent, Chase, Observation, Power};
pub use search::{plan, worth};

/// What an agent can imagine.
pub trait World: Sized {
    /// All that decides what can happen next.
    type State: Clone + Eq + Hash;
    /// A move.
    type Action: Copy + PartialEq;

    /// Each way that each possible action may turn out. The chances of one action add up to 1.
    fn futures(&self, state: &Self::State) -> Vec<Future<Self>>;

    /// The least that is still to be lost on the way to the goal. A good bound makes [`plan`] quick.
    fn cost_min(&self, _state: &Self::State) -> f64 {
        0.0
    }
}

/// One way that an action may turn out.
pub struct Future<W: World> {
    /// The action.
    pub action: W::Action,
    /// How likely that is, if the action is taken.
    pub chance: f64,
    /// What it is worth in itself. Costs are negative.
    pub score: f64,
    /// What follows.
    pub then: Then<W::State>,
}

/// Where an action leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Then<State> {
    /// It goes on from there.
    State(State),
    /// It is over, and won.
    Goal,
    /// It is over, and lost.
    Failure,
}
