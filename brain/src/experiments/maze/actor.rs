//! The actor that runs the maze.
//!
//! It sees only the three cells beside and before it, so many places look alike. Where two of those
//! need different turns, no habit of sight alone can be right in both. A list of the last few steps
//! would tell them apart only until a corridor is longer than the list. So its context is the sum of
//! all its steps in this run: the turns that it made, and the strides that it saw room for. That is
//! dead reckoning, as a desert ant does it, and the maze tells it nothing but the sight.

use fastrand::Rng;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{MOVES, Maze, Move, REWARD, Stance};
use crate::learners::Learner;
use crate::learners::habits::{Habits, Percept, Temper};

/// Trying all three actions at every cell and heading takes twelve steps a cell, and the ways
/// between them.
const STEPS_PER_CELL_MAX: usize = 100;
/// By sight alone there are few things to try, and it soon goes in circles.
const STEPS_WITHOUT_CONTEXT_MAX: usize = 10_000;
const HUNGRY: [f32; 1] = [1.0];
const FED: [f32; 1] = [0.0];

/// A hungry actor that can turn left (action 0), turn right (1) and step forward (2).
pub struct Actor {
    habits: Habits<7, 1>,
    has_context: bool,
    rng: Rng,
}

impl Actor {
    /// One that has never run a maze. Without context, its cue is the sight alone.
    pub fn new(name: &str, has_context: bool, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let settings = Temper { seed: rng.u64(..), ..Temper::default() };
        Self { habits: Habits::new(name, MOVES.len(), FED, settings), has_context, rng }
    }

    /// As [`new`](Self::new), under a name that follows from the maze and from `has_context`. So
    /// one store keeps the habits of several mazes apart.
    pub fn for_maze(maze: &Maze, has_context: bool, seed: u64) -> Self {
        let hash = xxh3_64_with_seed(maze.to_string().as_bytes(), u64::from(!has_context));
        Self::new(&format!("maze-{:08x}", hash as u32), has_context, seed)
    }

    /// What it has learned, to save and restore.
    pub fn habits(&mut self) -> &mut Habits<7, 1> {
        &mut self.habits
    }

    /// The steps after which it gives up a run.
    pub fn steps_max(&self, maze: &Maze) -> usize {
        let steps = STEPS_PER_CELL_MAX * maze.rows.len() * maze.rows[0].len();
        if self.has_context { steps } else { steps.min(STEPS_WITHOUT_CONTEXT_MAX) }
    }

    /// Runs from the start, and returns the steps to the reward, unless it gave up.
    pub fn run(&mut self, maze: &Maze) -> Option<usize> {
        let (mut stance, mut context) = (maze.start, Stance::facing_south([0, 0]));
        for steps in 1..=self.steps_max(maze) {
            stance = maze.after(stance, self.choose(maze.sight(stance), &mut context));
            if maze.at(stance) == REWARD {
                self.habits.step(Percept { cue: None, levels: FED });
                return Some(steps);
            }
        }
        self.habits.acted(None);
        None
    }

    fn choose(&mut self, [left, ahead, right]: [i16; 3], context: &mut Stance) -> Move {
        let Stance { cell: [aside, along], facing: [a, b] } = *context;
        let cue = Some([left, ahead, right, aside, along, a, b]);
        let proposal = self.habits.step(Percept { cue, levels: HUNGRY });
        let action = proposal.unwrap_or_else(|| self.rng.usize(..MOVES.len()));
        self.habits.acted(Some(action));
        if self.has_context && (MOVES[action] != Move::Forward || ahead != 0) {
            *context = context.after(MOVES[action]);
        }
        MOVES[action]
    }
}
