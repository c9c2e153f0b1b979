//! Two ways to look ahead: for a chain that can reach the goal, and for the best odds.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};

use super::{Future, Then, World};

/// The chain of actions that can reach the goal at the least cost, whatever its odds (A*). Only
/// negative scores count. It gives up after imagining `states_max` states.
pub fn plan<W: World>(world: &W, start: W::State, states_max: usize) -> Option<Vec<W::Action>> {
    let cost = |future: &Future<W>| (-future.score).max(0.0);
    cheapest_chain(world, start, states_max, cost, |state| world.cost_min(state))
}

/// The shortest chain that can reach the goal, for an agent that knows no scores.
pub(super) fn shortest_chain<W: World>(
    world: &W,
    start: W::State,
    states_max: usize,
) -> Option<Vec<W::Action>> {
    cheapest_chain(world, start, states_max, |_| 1.0, |_| 0.0)
}

fn cheapest_chain<W: World>(
    world: &W,
    start: W::State,
    states_max: usize,
    cost: impl Fn(&Future<W>) -> f64,
    cost_min: impl Fn(&W::State) -> f64,
) -> Option<Vec<W::Action>> {
    // Each link is where it ends, its cost so far, and the link and action before it.
    let mut links = vec![(Then::State(start), 0.0, None)];
    let (mut open, mut done) = (BinaryHeap::from([Reverse((0, 0))]), HashSet::new());
    while let Some(Reverse((_, link))) = open.pop().filter(|_| done.len() <= states_max) {
        let (Then::State(state), so_far, _) = links[link].clone() else {
            let chain =
                std::iter::successors(links[link].2, |&(link, _): &(usize, _)| links[link].2);
            let mut actions: Vec<_> = chain.map(|(_, action)| action).collect();
            actions.reverse();
            return Some(actions);
        };
        if !done.insert(state.clone()) {
            continue;
        }
        for future in world.futures(&state).into_iter().filter(|future| future.chance > 0.0) {
            let rest = match &future.then {
                Then::State(next) if !done.contains(next) => cost_min(next).max(0.0),
                Then::Goal => 0.0,
                _ => continue,
            };
            let so_far = so_far + cost(&future);
            // Floats that are not negative sort as their bits do.
            open.push(Reverse(((so_far + rest).to_bits(), links.len())));
            links.push((future.then, so_far, Some((link, future.action))));
        }
    }
    None
}

/// The expected sum of scores over at most `moves` moves, if `action` is the first, which always
/// counts, and the rest are chosen as well as can be. An impossible action is worth minus infinity.
pub fn worth<W: World>(world: &W, state: &W::State, action: W::Action, moves: u8) -> f64 {
    let worths = Expectimax::new(world).worths(state, moves);
    worths
        .into_iter()
        .find(|&(other, _)| other == action)
        .map_or(f64::NEG_INFINITY, |(_, worth)| worth)
}

/// Expectimax, which works out each state once for each number of moves left.
pub(super) struct Expectimax<'a, W: World> {
    world: &'a W,
    known: HashMap<(W::State, u8), f64>,
}

impl<'a, W: World> Expectimax<'a, W> {
    pub fn new(world: &'a W) -> Self {
        Self { world, known: HashMap::new() }
    }

    /// Each possible action, with its worth.
    pub fn worths(&mut self, state: &W::State, moves: u8) -> Vec<(W::Action, f64)> {
        let mut worths = Vec::new();
        for Future { action, chance, score, then } in self.world.futures(state) {
            let later = match then {
                Then::State(next) if moves > 1 => self.best(next, moves - 1),
                _ => 0.0,
            };
            add(&mut worths, action, chance * (score + later));
        }
        worths
    }

    fn best(&mut self, state: W::State, moves: u8) -> f64 {
        let key = (state, moves);
        if let Some(&worth) = self.known.get(&key) {
            return worth;
        }
        let worth = greatest(self.worths(&key.0, moves)).map_or(0.0, |(_, worth)| worth);
        self.known.insert(key, worth);
        worth
    }
}

/// Adds to a sum in a short list, whose order stays the same from run to run.
pub(super) fn add<Key: PartialEq>(sums: &mut Vec<(Key, f64)>, key: Key, amount: f64) {
    match sums.iter_mut().find(|(known, _)| *known == key) {
        Some((_, sum)) => *sum += amount,
        None => sums.push((key, amount)),
    }
}

pub(super) fn greatest<Key>(sums: impl IntoIterator<Item = (Key, f64)>) -> Option<(Key, f64)> {
    sums.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))
}
