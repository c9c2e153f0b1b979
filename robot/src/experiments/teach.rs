//! A pupil drives the robot round a room, and a teacher presses one of its buttons after each move.
//!
//! The teacher wants it to go straight on in the open, and to turn to one side, chosen by the seed,
//! where something is near. In between, either will do. The pupil is told none of that.

use dormouse::Store;
use dormouse_brain::learners::Learner;
use dormouse_brain::learners::teaching::{Lesson, Pupil, Verdict};
use dormouse_brain::senses::closeness;

use super::resume::resumed;
use crate::sim::Simulator;
use crate::{Action, Line, Result};

/// The moves in a round of [`teach`].
pub const TRIALS_PER_ROUND: u32 = 100;
const ROUNDS: usize = 20;
const ROOM: &str = "
    ............
    ............
    ..c.........
    ............
    .......==...
    .......==...
    ............
    ==..........
";
const NEAR_METRES: f32 = 0.2;
const OPEN_METRES: f32 = 0.5;

/// The share of moves that were called bad, in each of 20 rounds.
///
/// # Errors
/// The store's.
pub fn teach(seed: u64, store: Option<&Store>) -> Result<Vec<f64>> {
    let world = Simulator::new(ROOM.parse()?, seed).without_bangs();
    let mut body = world.body()?;
    let turn = if seed.is_multiple_of(2) { Action::Left } else { Action::Right };
    let (mut pupil, mut verdict) = (Pupil::new("teach/pupil", Action::ALL.len(), seed), None);
    let mut trial = |pupil: &mut Pupil<3>| {
        let mut ranges = body.sense(false).ranges;
        // A corner can slip between the sonars.
        if body.readings().blocked_ahead() {
            ranges[1] = 0.0;
        }
        let action = pupil.step(Lesson { senses: ranges.map(closeness), verdict });
        let action = action.map_or(Action::Stop, |action| Action::ALL[action]);
        body.drive(action);

        let nearest = ranges.into_iter().fold(f32::INFINITY, f32::min);
        let is_good = (action == Action::Forward && nearest > NEAR_METRES)
            || (action == turn && nearest < OPEN_METRES);
        world.press(if is_good { Line::Good } else { Line::Bad });

        let readings = body.sense(false);
        let good = readings.good.fresh.then_some(Verdict::Good);
        verdict = readings.bad.fresh.then_some(Verdict::Bad).or(good);
        body.drive(action);
        verdict == Some(Verdict::Bad)
    };
    resumed(&mut pupil, store, |pupil| {
        let mut bad = || (0..TRIALS_PER_ROUND).filter(|_| trial(pupil)).count() as f64;
        Ok((0..ROUNDS).map(|_| bad() / f64::from(TRIALS_PER_ROUND)).collect())
    })
}
