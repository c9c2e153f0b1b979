//! Five cats and a mouse: what each [power](crate::learners::planning::Power) is needed for.
//!
//! ```
//! use dormouse_brain::experiments::cats::Stage;
//! use dormouse_brain::learners::planning::Power;
//!
//! let catch_rate = |power| Stage::Juke.catch_rate(&mut Stage::Juke.cat(power, 7), 50, 7);
//! assert_eq!([catch_rate(Power::Memory), catch_rate(Power::Goal)], [0.0, 1.0]);
//! ```

mod corridor;
mod scores;
mod worked_examples;

use fastrand::Rng;

use crate::learners::planning::{Agent, Chase, Observation, Power, Then, World};
use crate::learners::{Learner, draw};
pub use corridor::{Scene, Stage};
pub use worked_examples::{expectations, plans};

/// Every cat is born believing that a mouse goes right with this chance.
const BELIEF: f64 = 0.7;

impl Stage {
    /// A newborn cat, which knows the corridor and the ways of this stage's mouse.
    pub fn cat(self, power: Power, seed: u64) -> Agent<Self> {
        Agent::new(&format!("cat/{self:?}/{power:?}").to_lowercase(), self, power, BELIEF, seed)
    }

    /// The share of so many chases, one after the other, that end in a catch.
    pub fn catch_rate(self, cat: &mut Agent<Self>, chases: u32, seed: u64) -> f64 {
        let mut rng = Rng::with_seed(seed).fork();
        let rightwards = if self == Self::WrongBelief { 0.1 } else { BELIEF };
        let catches = (0..chases).filter(|_| self.chase(cat, rightwards, &mut rng)).count();
        catches as f64 / f64::from(chases.max(1))
    }

    fn chase(self, cat: &mut Agent<Self>, rightwards: f64, rng: &mut Rng) -> bool {
        let start = draw(self.starts(rightwards), rng).expect("each stage has starts");
        let mut now = Then::State(start);
        while let Then::State(scene) = now {
            let action = cat.step(Observation::Sight(self.look(&scene)));
            let futures =
                self.futures(&scene).into_iter().filter(|future| Some(future.action) == action);
            now = draw(futures.map(|future| (future.then, future.chance)), rng)
                .unwrap_or(Then::Failure);
        }
        cat.step(Observation::Over { came_true: start.goes_right() });
        now == Then::Goal
    }
}

/// A learning cat's belief at birth, and after each of so many chases of a mouse that goes left.
pub fn beliefs(chases: u32, seed: u64) -> Vec<f64> {
    let (stage, mut rng) = (Stage::WrongBelief, Rng::with_seed(seed));
    let mut cat = stage.cat(Power::Learning, seed);
    let mut beliefs = vec![cat.belief()];
    for _ in 0..chases {
        stage.chase(&mut cat, 0.0, &mut rng);
        beliefs.push(cat.belief());
    }
    beliefs
}
