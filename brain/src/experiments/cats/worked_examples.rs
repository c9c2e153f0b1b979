//! Sums that can be checked by hand, worked by the same look-ahead that the cats use.

use super::scores::{CATCH, DEAD_END, ROUND, TRAP};
use crate::learners::planning::{Future, Then, World, worth};

const CORNERED: f64 = -40.0;

/// A way to the mouse that leaves no choice. The state is the moves that have been made.
struct Route {
    moves: u8,
    has_trap: bool,
}

impl World for Route {
    type State = u8;
    type Action = ();

    fn futures(&self, &made: &u8) -> Vec<Future<Self>> {
        let trap = if self.has_trap && made == 0 { TRAP } else { 0.0 };
        let (catch, then) =
            if made + 1 == self.moves { (CATCH, Then::Goal) } else { (0.0, Then::State(made + 1)) };
        vec![Future { action: (), chance: 1.0, score: ROUND + trap + catch, then }]
    }
}

/// One leap, which catches or misses.
struct Pounce {
    chance: f64,
    miss: f64,
}

impl World for Pounce {
    type State = ();
    type Action = ();

    fn futures(&self, (): &()) -> Vec<Future<Self>> {
        vec![
            Future { action: (), chance: self.chance, score: CATCH, then: Then::Goal },
            Future { action: (), chance: 1.0 - self.chance, score: self.miss, then: Then::Failure },
        ]
    }
}

/// The worth of a catch in 5 moves, in 40 through a trap, and in 6.
pub fn plans() -> [f64; 3] {
    [(5, false), (40, true), (6, false)]
        .map(|(moves, has_trap)| worth(&Route { moves, has_trap }, &0, (), moves))
}

/// The worth of a catch at 80%, at 60%, and at 60% where a miss leaves the cat cornered.
pub fn expectations() -> [f64; 3] {
    [(0.8, DEAD_END), (0.6, DEAD_END), (0.6, CORNERED)]
        .map(|(chance, miss)| worth(&Pounce { chance, miss }, &(), (), 1))
}
