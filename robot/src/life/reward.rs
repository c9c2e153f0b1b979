//! What is good for the robot. It follows from the sensors alone, so it is the same on every board.

use crate::{Action, Board, Body, Emergency, Readings, TICK};

const GOOD: f32 = 5.0;
const BAD: f32 = -15.0;
const COLLISION: f32 = -2.0;
const PROGRESS: f32 = 0.1;
/// For braking, reversing, or being stranded with a flat battery.
const IDLE: f32 = -0.2;
const CHARGING: f32 = 0.5;
/// A battery that is fuller than this is not worth charging, so sitting on the charger never pays.
const SATED: f32 = 0.8;
/// Progress is worth less with something nearer than this, and costs once that is 5 cm nearer still.
const ROOM_METRES: f32 = 0.2;

/// What the tick that was last sensed earned. Standing still costs, and turning on the spot earns
/// nothing. As in Floreano and Mondada (1994), speed pays when it is straight and clear of things.
pub fn reward<B: Board>(body: &Body<B>) -> f32 {
    let readings = body.readings();
    let [left, right] = readings.rolled.map(|it| it / (body.build().speed * TICK.as_secs_f32()));
    let nearest = readings.ranges.into_iter().fold(ROOM_METRES, f32::min);
    let progress = left.min(right).clamp(0.0, 1.0) * (1.0 - (ROOM_METRES - nearest) / 0.05);
    let (idle, charging) = match body.emergency() {
        Some(why) => (why == Emergency::FlatBattery, false),
        None => (matches!(body.doing(), Action::Stop | Action::Backward), readings.is_charging()),
    };
    verdict(readings)
        + COLLISION * f32::from(readings.collided)
        + PROGRESS * progress
        + IDLE * f32::from(idle)
        + CHARGING * f32::from(charging) * (SATED - readings.battery).max(0.0)
}

/// The buttons' part of the reward.
pub(super) fn verdict(readings: &Readings) -> f32 {
    GOOD * f32::from(readings.good.fresh) + BAD * f32::from(readings.bad.fresh)
}
