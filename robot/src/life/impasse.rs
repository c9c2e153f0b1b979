//! The inner voice's second rule: do not dither on one spot.
//!
//! With a wall on one side and a feared thing on the other, the network turns from the wall and the
//! [first rule](super::fear) from the thing, for as long as the thing stays. The way out is behind
//! the robot. So after three seconds of getting nowhere, it turns one way until there is room ahead,
//! and drives off. It does nothing that the first rule forbids.

use dormouse_brain::senses::Pose;

use super::decider::Decider;
use crate::{Action, Readings};

/// It has got somewhere once it is this far from the spot.
const SPOT_METRES: f32 = 0.35;
/// The ticks on one spot during which it breaks out. They are enough for two full turns. If it finds
/// no room in that time, the others get their say again.
const BREAKOUT_TICKS: std::ops::Range<u32> = 30..100;
/// What the left, front and right sonar must read for it to drive off.
const ROOM_METRES: [f32; 3] = [0.25, 0.5, 0.25];

#[derive(Default)]
pub(super) struct Impasse {
    spot: [f32; 2],
    ticks: u32,
    last_turned_right: bool,
}

impl Impasse {
    /// Returns the tick's winning proposal, or else the action that breaks out.
    pub fn review(
        &mut self,
        proposal @ (_, decider): (Action, Decider),
        pose: Pose,
        readings: &Readings,
        is_allowed: impl FnMut(Action) -> bool,
    ) -> (Action, Decider) {
        // Staying put is no dithering if it is to charge, to obey the owner, or to try something.
        let is_meant = matches!(
            proposal,
            (Action::Stop, Decider::Plan) | (_, Decider::Lesson | Decider::Whim)
        );
        if is_meant || pose.towards(self.spot).0 > SPOT_METRES || self.ticks == BREAKOUT_TICKS.end {
            (self.spot, self.ticks) = ([pose.x, pose.y], 0);
        }
        self.ticks += 1;

        let mut answer = proposal;
        if decider != Decider::Reflex
            && BREAKOUT_TICKS.contains(&self.ticks)
            && let Some(action) = self.way_out(readings, is_allowed)
        {
            answer = (action, Decider::InnerVoice);
        }
        if let (turn @ (Action::Left | Action::Right), _) = answer {
            self.last_turned_right = turn == Action::Right;
        }
        answer
    }

    /// Forward if there is room, or else on with the last turn, or else the other way.
    fn way_out(
        &self,
        readings: &Readings,
        mut is_allowed: impl FnMut(Action) -> bool,
    ) -> Option<Action> {
        let has_room =
            readings.ranges.into_iter().zip(ROOM_METRES).all(|(range, room)| range > room);
        if has_room && is_allowed(Action::Forward) {
            return Some(Action::Forward);
        }
        let mut turns = [Action::Left, Action::Right];
        if self.last_turned_right {
            turns.reverse();
        }
        turns.into_iter().find(|&turn| is_allowed(turn))
    }
}

#[cfg(test)]
mod tests {
    use super::Action::{Backward, Forward, Left, Right, Stop};
    use super::*;

    /// What becomes of the same proposal in 60 ticks on one spot, with room all round.
    fn answers(proposal: (Action, Decider), vetoed: &[Action]) -> Vec<Action> {
        let (mut impasse, readings) =
            (Impasse::default(), Readings { ranges: [1.0; 3], ..Readings::default() });
        let is_allowed = |action| !vetoed.contains(&action);
        let answers =
            (0..60).map(|_| impasse.review(proposal, Pose::default(), &readings, is_allowed).0);
        let mut answers: Vec<_> = answers.collect();
        answers.dedup();
        answers
    }

    #[test]
    fn it_drives_off_a_spot_but_never_at_what_it_fears() {
        let dithering = (Right, Decider::Network);
        assert_eq!(answers(dithering, &[]), [Right, Forward]);
        assert_eq!(answers(dithering, &[Forward]), [Right]);
    }

    #[test]
    fn it_takes_no_turn_that_is_vetoed() {
        let dithering = (Backward, Decider::Network);
        assert_eq!(answers(dithering, &[Forward]), [Backward, Left]);
        assert_eq!(answers(dithering, &[Forward, Left]), [Backward, Right]);
        assert_eq!(answers(dithering, &[Forward, Left, Right]), [Backward]);
    }

    #[test]
    fn it_stays_to_charge_and_to_obey() {
        assert_eq!(answers((Stop, Decider::Plan), &[]), [Stop]);
        assert_eq!(answers((Left, Decider::Lesson), &[]), [Left]);
    }
}
