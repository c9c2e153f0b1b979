//! The one reflex that is not learned: turning away from a wall that the robot slides along.
//!
//! A bumper that stays down on a retreat counts as stuck, and the body then stands still until it is
//! released. A robot that brushes along a wall would meet that rule with a sound bumper, and wait
//! beside the wall for ever. A turn on the spot releases a sound bumper, and leaves a stuck one to
//! the rule.

use crate::{Action, Readings};

/// Half of the retreat after which a bumper counts as stuck.
const GRAZE_METRES: f32 = 0.1;
/// Enough for half a turn, which takes any bumper off the wall.
const TURN_TICKS_MAX: u32 = 20;

#[derive(Default)]
pub(super) struct Graze {
    /// Whether the front and the rear are touched.
    touched: [bool; 2],
    /// How far it has gone, and for how long it has turned, since that changed.
    metres: f32,
    turn_ticks: u32,
}

impl Graze {
    pub fn step(&mut self, readings: &Readings) -> Option<Action> {
        let touched = [readings.blocked_ahead(), readings.blocked_behind()];
        if touched != self.touched || touched == [false; 2] {
            *self = Self { touched, ..Self::default() };
        }
        self.metres += (readings.rolled[0] + readings.rolled[1]) / 2.0;
        let retreat = if touched[0] { -self.metres } else { self.metres };
        let turns = retreat > GRAZE_METRES && self.turn_ticks < TURN_TICKS_MAX;
        self.turn_ticks += u32::from(turns);
        turns.then_some(Action::Left)
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;
    use std::ops::Range;

    use super::*;
    use crate::sim::Simulator;
    use crate::{Body, Emergency, Facing, Part};

    fn drive(body: &mut Body<Simulator>, action: Action) {
        body.drive(action);
        body.sense(false);
    }

    fn turn_to(body: &mut Body<Simulator>, headings: Range<f32>) {
        while !headings.contains(&body.board().pose().heading) {
            for action in [Action::Left, Action::Stop, Action::Stop] {
                drive(body, action);
            }
        }
    }

    #[test]
    fn sliding_along_a_wall_is_not_taken_for_a_stuck_bumper() {
        let plan = "....................\n".repeat(3) + ".c..................";
        let emergencies = [false, true].map(|has_reflex| {
            let mut body = Simulator::new(plan.parse().unwrap(), 1).body().unwrap();
            turn_to(&mut body, TAU - 0.3..TAU - 0.1);
            for _ in 0..6 {
                drive(&mut body, Action::Forward);
            }
            turn_to(&mut body, 0.015..0.03);
            let mut graze = Graze::default();
            for _ in 0..30 {
                let reflex = graze.step(body.readings()).filter(|_| has_reflex);
                drive(&mut body, reflex.unwrap_or(Action::Forward));
            }
            body.emergency()
        });
        assert_eq!(emergencies, [Some(Emergency::Fault(Part::Bumper(Facing::Rear))), None]);
    }
}
