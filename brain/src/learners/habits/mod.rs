//! Habits: pairs of a cue and an action that led to relief, and the pairs that led to those.
//!
//! A goal is homeostatic. The actor has levels, such as hunger, and an ideal for them, and an
//! action is as good as its *relief*: how much it shortens the distance between the two. What each
//! action led to is counted, and value is passed backwards along those counts (Moore and Atkeson
//! 1993, "prioritized sweeping"). Each cue is a memory in the store, which fades unless it is acted
//! on.
//!
//! ```
//! use dormouse_brain::learners::Learner;
//! use dormouse_brain::learners::habits::{Habits, Percept, Temper};
//!
//! // Food lies three steps up a ladder. Action 0 goes down, and action 1 up.
//! let mut habits = Habits::new("ladder", 2, [0.0], Temper::default());
//! let mut climb = || {
//!     let (mut rung, mut steps) = (0, 0);
//!     while rung < 3 {
//!         let action = habits.step(Percept { cue: Some([rung]), levels: [1.0] });
//!         rung = if action == Some(1) { rung + 1 } else { 0.max(rung - 1) };
//!         steps += 1;
//!     }
//!     habits.step(Percept { cue: None, levels: [0.0] });
//!     steps
//! };
//! assert_eq!([climb(), climb(), climb()][2], 3);
//! ```

mod memories;
mod settings;
mod table;

use dormouse::{Snapshot, Transaction};
use fastrand::Rng;

use super::Learner;
use crate::Result;
pub use settings::Temper;
use table::HabitTable;

/// What an actor senses, outside and in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Percept<const CUE: usize, const NEEDS: usize> {
    /// What tells this situation from others. `None` ends a chain, as at the end of an episode.
    pub cue: Option<[i16; CUE]>,
    /// The levels that have an ideal.
    pub levels: [f32; NEEDS],
}

/// An actor's habits, for cues of `CUE` numbers and a goal of `NEEDS` levels.
pub struct Habits<const CUE: usize, const NEEDS: usize> {
    name: String,
    ideal: [f32; NEEDS],
    table: HabitTable<CUE>,
    rng: Rng,
    /// The last step's row and distance from the ideal, and what was done there.
    last: Option<(usize, f32)>,
    action: Option<usize>,
    /// The way to the next experiment, last first, as rows and actions.
    route: Vec<(usize, usize)>,
}

impl<const CUE: usize, const NEEDS: usize> Habits<CUE, NEEDS> {
    /// No habits yet, for actions numbered from 0. In a store, `name` is their modality and tag.
    pub fn new(name: &str, actions: usize, ideal: [f32; NEEDS], settings: Temper) -> Self {
        let (table, rng) = (HabitTable::new(actions, settings), Rng::with_seed(settings.seed));
        Self { name: name.into(), ideal, table, rng, last: None, action: None, route: Vec::new() }
    }

    /// What it would do at a cue out of habit, if anything.
    pub fn habit(&mut self, cue: [i16; CUE]) -> Option<usize> {
        self.table.propagate();
        self.table.habit(self.table.find(cue)?)
    }

    fn experiment(&mut self, row: usize) -> Option<usize> {
        if self.route.last().is_none_or(|&(from, _)| from != row) {
            self.route = self.table.route_to_untried(row, &mut self.rng);
        }
        self.route.pop().map(|(_, action)| action)
    }
}

impl<const CUE: usize, const NEEDS: usize> Learner<Percept<CUE, NEEDS>> for Habits<CUE, NEEDS> {
    type Action = usize;

    fn step(&mut self, now: Percept<CUE, NEEDS>) -> Option<usize> {
        let squares =
            now.levels.iter().zip(self.ideal).map(|(level, ideal)| (level - ideal).powi(2));
        let distance = squares.sum::<f32>().sqrt();
        let row = now.cue.map(|cue| self.table.visit(cue));
        if let Some(((from, before), action)) = self.last.zip(self.action.take())
            && (before - distance).is_finite()
        {
            self.table.count(from, action, (before - distance).into(), row);
        }
        self.last = row.map(|row| (row, distance));
        let (row, cue) = row.zip(now.cue)?;
        self.action = self
            .experiment(row)
            .or_else(|| self.habit(cue).map(|habit| self.table.vary(row, habit)));
        self.action
    }

    fn acted(&mut self, action: Option<usize>) {
        self.action = action.filter(|&action| action < self.table.actions);
    }

    /// Writes the cues that it knows more of, and reinforces those whose habit was followed.
    fn save(&mut self, snapshot: &Snapshot, transaction: &mut Transaction) {
        memories::write(&mut self.table, &self.name, snapshot, transaction);
    }

    /// Call this after each NREM too. It drops the habits whose memories have faded, and learns the
    /// ids of new ones, which it needs to reinforce them.
    fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        let blank = HabitTable::new(self.table.actions, self.table.settings);
        self.table = memories::read(blank, &self.name, snapshot)?;
        (self.last, self.route) = (None, Vec::new());
        Ok(())
    }
}
