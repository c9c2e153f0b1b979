//! Planning: when the battery is low, the way to the charger over the robot's own map.
//!
//! The robot's pose may be off, or the charger may have been moved. If the charger is not where it is
//! remembered, the robot searches in widening rings. It keeps coming back to their middle, since
//! something may only have been in the way.

use std::f32::consts::TAU;

use dormouse::{Snapshot, Transaction};
use dormouse_brain::learners::Learner;
use dormouse_brain::learners::planning::{Future, Then, World, plan};
use dormouse_brain::senses::{Cell, Map, Pose};
use dormouse_brain::{Result, state};

use super::input::LearnerInput;
use crate::Action;

const STATE: &str = "robot/homing";
const BATTERY_LOW: f32 = 0.3;
const BATTERY_FULL: f32 = 0.9;

const SQUARE_METRES: f32 = 2.0 * Map::CELL_METRES;
/// 200 m² of floor, which bounds the time that a tick can take.
const SQUARES_MAX: usize = 5000;
/// What each cell under or beside the robot adds to the cost of a stride. The map errs, so nothing
/// is ruled out.
const OCCUPIED_COST: f64 = 12.0;
const UNKNOWN_COST: f64 = 0.25;
const REPLAN_TICKS: u32 = 10;
/// It steers for the first point of its route that is at least this far.
const AIM_METRES: f32 = 0.3;

const RING_METRES: f32 = 0.35;
const RINGS: usize = 4;
/// The spots of the first ring. It goes back to the middle after so many.
const ROUND_SPOTS: usize = 6;
const ARRIVED_METRES: f32 = 0.12;
/// A spot that is near and not reached in this time is behind something.
const SPOT_TICKS_MAX: u32 = 40;

type Square = [i32; 2];

/// The map, as a world to plan in.
struct Floor<'a> {
    map: &'a Map,
    goal: Square,
}

fn square(spot: [f32; 2]) -> Square {
    spot.map(|metres| (metres / SQUARE_METRES).round() as i32)
}

fn middle(square: Square) -> [f32; 2] {
    square.map(|at| at as f32 * SQUARE_METRES)
}

impl World for Floor<'_> {
    type State = Square;
    /// The square to go to.
    type Action = Square;

    fn futures(&self, &[x, y]: &Square) -> Vec<Future<Self>> {
        let [east, north] = middle([x, y]);
        let offsets = [-1.5, -0.5, 0.5, 1.5].map(|cells| cells * Map::CELL_METRES);
        let cells = offsets.iter().flat_map(|dx| offsets.map(|dy| [east + dx, north + dy]));
        let mut cost = 1.0;
        for spot in cells {
            cost += match self.map.cell(spot) {
                Cell::Free => 0.0,
                Cell::Unknown => UNKNOWN_COST,
                Cell::Occupied => OCCUPIED_COST,
            };
        }
        let strides = [[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]];
        let future = |[dx, dy]: Square| {
            let action = [x.saturating_add(dx), y.saturating_add(dy)];
            let then = if action == self.goal { Then::Goal } else { Then::State(action) };
            Future { action, chance: 1.0, score: -cost * f64::from(dx * dx + dy * dy).sqrt(), then }
        };
        strides.map(future).into()
    }

    fn cost_min(&self, &[x, y]: &Square) -> f64 {
        f64::from(x.abs_diff(self.goal[0])).hypot(y.abs_diff(self.goal[1]).into())
    }
}

/// The search goes to the charger's remembered place, then to some spots of a ring around it, and
/// so on, over and over.
fn search_spot(charger @ [x, y]: [f32; 2], number: usize) -> [f32; 2] {
    let (round, step) = (number / (ROUND_SPOTS + 1), number % (ROUND_SPOTS + 1));
    if step == 0 {
        return charger;
    }
    let rings = (1..=RINGS).flat_map(|ring| {
        let count = ROUND_SPOTS * ring;
        (0..count).map(move |at| {
            Pose { x, y, heading: TAU * at as f32 / count as f32 }.ahead(RING_METRES * ring as f32)
        })
    });
    rings.cycle().nth(ROUND_SPOTS * round + step - 1).map_or(charger, |spot| [spot.x, spot.y])
}

#[derive(Default)]
pub(super) struct HomingPlanner {
    /// From when the battery is low until it is full. It outlasts a power cut, as the map does.
    needs_charge: bool,
    /// Which spot of the search it is making for, and for how long it has been near it.
    spot: usize,
    near_ticks: u32,
    /// The points still to pass, last first.
    route: Vec<[f32; 2]>,
    ticks_to_replan: u32,
}

impl HomingPlanner {
    /// The spot of the search that it is making for. It moves on to the next when that is reached.
    fn target(&mut self, pose: Pose, charger: [f32; 2]) -> [f32; 2] {
        let target = search_spot(charger, self.spot);
        let metres = pose.towards(target).0;
        self.near_ticks += u32::from(target != charger || metres < 2.0 * RING_METRES);
        if metres < ARRIVED_METRES || self.near_ticks > SPOT_TICKS_MAX {
            (self.spot, self.near_ticks, self.ticks_to_replan) = (self.spot + 1, 0, 0);
        }
        target
    }
}

impl Learner<LearnerInput<'_>> for HomingPlanner {
    type Action = Action;

    fn step(
        &mut self,
        LearnerInput { readings, whereabouts, .. }: LearnerInput<'_>,
    ) -> Option<Action> {
        self.needs_charge =
            readings.battery < if self.needs_charge { BATTERY_FULL } else { BATTERY_LOW };
        if !self.needs_charge || readings.is_charging() {
            *self = Self { needs_charge: self.needs_charge, ..Self::default() };
            return self.needs_charge.then_some(Action::Stop);
        }
        let (pose, is_due) = (whereabouts.pose, self.ticks_to_replan == 0);
        self.ticks_to_replan = if is_due { REPLAN_TICKS } else { self.ticks_to_replan - 1 };
        let target = self.target(pose, whereabouts.charger?);
        if is_due {
            let floor = Floor { map: &whereabouts.map, goal: square(target) };
            let squares = plan(&floor, square([pose.x, pose.y]), SQUARES_MAX).unwrap_or_default();
            self.route = squares.into_iter().rev().map(middle).collect();
            *self.route.first_mut()? = target;
        }
        while self.route.len() > 1 && pose.towards(*self.route.last()?).0 < AIM_METRES {
            self.route.pop();
        }
        // By the bearing of the next point, in radians to the left.
        Some(match pose.towards(*self.route.last()?).1 {
            0.6.. => Action::Left,
            0.15.. => Action::VeerLeft,
            -0.15.. => Action::Forward,
            -0.6.. => Action::VeerRight,
            _ => Action::Right,
        })
    }

    fn acted(&mut self, _: Option<Action>) {}

    fn save(&mut self, _: &Snapshot, transaction: &mut Transaction) {
        state::put(transaction, STATE, &self.needs_charge);
    }

    fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.needs_charge = state::get(snapshot, STATE)?.unwrap_or_default();
        Ok(())
    }
}
