//! What is good for the robot. It follows from the sensors alone, so it is the same on every board.

use dormouse_brain::Brain;

use super::decider::Decider;
use crate::{Action, Board, Body, Emergency, Readings, Result, TICK};

const GOOD: f32 = 5.0;
const BAD: f32 = -15.0;
const COLLISION: f32 = -2.0;
const PROGRESS: f32 = 0.1;
/// For braking, reversing, or being stranded with a flat battery.
const IDLE: f32 = -0.2;
const CHARGING: f32 = 0.5;
/// A battery that is fuller than this is not worth charging, so sitting on the charger never pays.
const BATTERY_ENOUGH: f32 = 0.8;
/// Progress is worth less when something is nearer than this.
const ROOM_METRES: f32 = 0.2;
/// When it is this much nearer still, progress is worth nothing, and beyond that it costs.
const ROOM_FADE_METRES: f32 = 0.05;
/// What the brain alone is given when a reflex takes over. Without it, the network would learn to
/// drive at walls and leave them to the reflex.
const REFLEX_PENALTY: f32 = -1.0;

/// What the tick that was last sensed earned. Standing still costs, and turning on the spot earns
/// nothing. As in Floreano and Mondada (1994), speed pays when it is straight and clear of things.
pub fn reward<B: Board>(body: &Body<B>) -> f32 {
    let readings = body.readings();
    let [left, right] =
        readings.rolled.map(|metres| metres / (body.build().speed * TICK.as_secs_f32()));
    let nearest = readings.ranges.into_iter().fold(ROOM_METRES, f32::min);
    let progress =
        left.min(right).clamp(0.0, 1.0) * (1.0 - (ROOM_METRES - nearest) / ROOM_FADE_METRES);
    let (idle, charging) = match body.emergency() {
        Some(why) => (why == Emergency::FlatBattery, false),
        None => (matches!(body.doing(), Action::Stop | Action::Backward), readings.is_charging()),
    };
    button_reward(readings)
        + COLLISION * f32::from(readings.collided)
        + PROGRESS * progress
        + IDLE * f32::from(idle)
        + CHARGING * f32::from(charging) * (BATTERY_ENOUGH - readings.battery).max(0.0)
}

/// The buttons' part of the reward.
pub(super) fn button_reward(readings: &Readings) -> f32 {
    GOOD * f32::from(readings.good.fresh) + BAD * f32::from(readings.bad.fresh)
}

/// Hands each reward to the brain, as the outcome of the action of the tick before.
#[derive(Default)]
pub(super) struct Feedback {
    /// What to add to the next reward. `None` if no action waits for its outcome.
    penalty: Option<f32>,
    was_reflex: bool,
}

impl Feedback {
    pub fn acted(&mut self, decider: Decider) {
        let is_reflex = decider == Decider::Reflex;
        self.penalty = Some(if is_reflex && !self.was_reflex { REFLEX_PENALTY } else { 0.0 });
        self.was_reflex = is_reflex;
    }

    pub fn deliver(&mut self, reward: f32, brain: &mut Brain) -> Result<()> {
        if let Some(penalty) = self.penalty.take() {
            brain.outcome(reward + penalty, None)?;
        }
        Ok(())
    }

    /// Gives the last action no outcome, because the night has ended its episode.
    pub fn interrupt(&mut self) {
        self.penalty = None;
    }
}
