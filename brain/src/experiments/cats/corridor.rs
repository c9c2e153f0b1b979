//! A corridor of twelve cells that runs round a block, so that there are two ways to everywhere.
//!
//! The cat starts at cell 0, moves one cell a round, and sees one cell each way. Then the mouse
//! moves, and is caught if both are in one cell. After some rounds it is gone down its hole.

use super::scores::{CATCH, DEAD_END, ROUND, TRAP};
use crate::learners::planning::{Chase, Future, Then, World};

const CELLS: i8 = 12;
/// Left, stay and right.
const MOVES: [i8; 3] = [-1, 0, 1];
const TRAP_CELL: i8 = 2;
/// The chance that the trap holds a cat that steps on it. The mouse is too light.
const TRAP_CHANCE: f64 = 0.75;

/// What the mouse does, to either side, and so which failure is staged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// It dashes out of sight, and sits still.
    Hiding,
    /// It leads the cat on for two rounds, and then bolts past it.
    Juke,
    /// It hides beyond a trap, which lies on the short way.
    Trap,
    /// It is hidden from the start, and there is time to search only one side. It is mostly on the
    /// left, where the cat does not expect it.
    WrongBelief,
    /// It flees at two cells a round.
    FasterMouse,
}

/// How things stand in a chase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scene {
    cat: i8,
    mouse: i8,
    round: u8,
    /// 1 if the mouse set out to the right, and -1 if to the left.
    side: i8,
    /// How far along the mouse will sit.
    lair: i8,
}

impl Scene {
    pub(super) fn goes_right(self) -> bool {
        self.side > 0
    }
}

/// The short way from one cell to another, negative if it is to the left.
fn way(from: i8, to: i8) -> i8 {
    (to - from + CELLS / 2).rem_euclid(CELLS) - CELLS / 2
}

impl Stage {
    /// In the order of the powers that they call for, each with its name.
    pub const ALL: [(Self, &str); 5] = [
        (Self::Hiding, "hiding"),
        (Self::Juke, "juke"),
        (Self::Trap, "trap"),
        (Self::WrongBelief, "wrong_belief"),
        (Self::FasterMouse, "faster_mouse"),
    ];

    /// The rounds until the mouse is gone, and where it may sit.
    fn script(self) -> (u8, [i8; 2]) {
        match self {
            Self::Hiding => (6, [4, 5]),
            Self::Juke => (8, [-1, -2]),
            Self::Trap => (10, [4, 5]),
            Self::WrongBelief => (4, [3, 4]),
            Self::FasterMouse => (10, [0, 0]),
        }
    }

    /// Where the mouse goes, once the cat has moved.
    fn mouse_move(self, Scene { cat, mouse, round, side, lair }: Scene) -> i8 {
        match self {
            Self::Juke if round < 2 => mouse + side,
            Self::Juke => side * lair,
            Self::FasterMouse => {
                (mouse - 2..=mouse + 2).max_by_key(|&to| way(cat, to).abs()).unwrap_or(mouse)
            }
            _ => mouse + way(mouse, side * lair).clamp(-2, 2),
        }
    }
}

impl World for Stage {
    type State = Scene;
    type Action = i8;

    fn futures(&self, scene: &Scene) -> Vec<Future<Self>> {
        let mut futures = Vec::new();
        for action in MOVES {
            let cat = way(0, scene.cat + action);
            let mouse = way(0, self.mouse_move(Scene { cat, ..*scene }));
            let next = Scene { cat, mouse, round: scene.round + 1, ..*scene };
            let (score, then) = if cat == mouse {
                (ROUND + CATCH, Then::Goal)
            } else if next.round < self.script().0 {
                (ROUND, Then::State(next))
            } else {
                (ROUND + DEAD_END, Then::Failure)
            };
            let mut chance = 1.0;
            if *self == Self::Trap && cat == scene.side * TRAP_CELL {
                let (score, then) = (ROUND + TRAP, Then::Failure);
                futures.push(Future { action, chance: TRAP_CHANCE, score, then });
                chance -= TRAP_CHANCE;
            }
            futures.push(Future { action, chance, score, then });
        }
        futures
    }
}

impl Chase for Stage {
    /// The way to the mouse, if it is in sight.
    type Sight = Option<i8>;

    const MOVES: u8 = 10;

    fn actions(&self) -> &[i8] {
        &MOVES
    }

    fn look(&self, scene: &Scene) -> Option<i8> {
        Some(way(scene.cat, scene.mouse)).filter(|way| way.abs() <= 1)
    }

    fn rule(&self, sight: &Option<i8>) -> Option<i8> {
        *sight
    }

    fn starts(&self, belief: f64) -> Vec<(Scene, f64)> {
        let starts = [(1, belief), (-1, 1.0 - belief)].map(|(side, chance)| {
            self.script().1.map(|lair| {
                let mouse = if *self == Self::WrongBelief { side * lair } else { side };
                (Scene { cat: 0, mouse, round: 0, side, lair }, chance / 2.0)
            })
        });
        starts.concat()
    }
}
