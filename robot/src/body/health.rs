//! Decides from the readings whether the robot may move.

use std::collections::BTreeMap;
use std::fmt;

use super::{Build, Facing, Part, Readings, Side};
use crate::drivers::Fault;

/// After an over-current or a jam the motors rest for this many ticks. Each one that soon follows
/// another doubles the rest, up to five minutes.
const REST_TICKS: u32 = 20;
const REST_TICKS_MAX: u32 = 3000;
const JAM_TICKS: u32 = 15;
/// A bumper that stays closed while the robot moves this far away is stuck.
const STUCK_METRES: f32 = 0.2;
const STUCK_BUTTON_TICKS: u32 = 100;
const BATTERY_FLAT: f32 = 0.03;
const BATTERY_RECOVERED: f32 = 0.5;

/// How many times as long a driven wheel may stand still while a bumper is down.
const PATIENCE_AT_OBSTACLE: u32 = 4;

/// Why the motors are off, whatever the robot wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Emergency {
    /// The [`Brake`](crate::Brake) was pulled.
    Brake,
    /// A vital part has a fault.
    Fault(Part),
    /// The motors drew too much, and are resting.
    OverCurrent,
    /// The battery is flat, and not yet half full again.
    FlatBattery,
}

impl fmt::Display for Emergency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Brake => write!(f, "told to stop"),
            Self::Fault(part) => write!(f, "fault in {part}"),
            Self::OverCurrent => write!(f, "over-current"),
            Self::FlatBattery => write!(f, "flat battery"),
        }
    }
}

#[derive(Default)]
pub(super) struct Health {
    pub faults: BTreeMap<Part, Fault>,
    /// What the motors are resting from, and for how many more ticks.
    resting: Option<(Emergency, u32)>,
    last_rest_ticks: u32,
    ticks_since_rest: u32,
    flat: bool,
    /// For each wheel, a weighted count of the ticks for which it was driven and did not turn.
    jammed_ticks: [u32; 2],
    /// For each bumper, how far the robot has moved away while it stayed down.
    retreats: [f32; 3],
    /// For each button, how long it has been down.
    held_ticks: [u32; 2],
}

impl Health {
    /// Records whether a part works, and logs any change. Returns its reading, if it gave one.
    pub fn record<T>(&mut self, part: Part, result: Result<T, Fault>) -> Option<T> {
        match &result {
            Ok(_) if self.faults.remove(&part).is_some() => log::info!("{part} works again"),
            Err(fault) if self.faults.insert(part, fault.clone()).is_none() => {
                let outcome = if part.is_vital() { "stands still" } else { "goes on without it" };
                log::warn!("{part} has failed, so the robot {outcome}: {fault}");
            }
            _ => {}
        }
        result.ok()
    }

    /// Fails once a wheel has been driven without turning for too long, and for the rest that
    /// follows.
    pub fn check_wheel(
        &mut self,
        side: Side,
        counts: i32,
        driven: bool,
        touching: bool,
    ) -> Result<i32, Fault> {
        let ticks = &mut self.jammed_ticks[side as usize];
        // An obstacle explains a still wheel for a while, but the bumper may be the one at fault.
        let weight = if touching { 1 } else { PATIENCE_AT_OBSTACLE };
        *ticks = if counts.abs() > 1 { 0 } else { *ticks + u32::from(driven) * weight };
        let jam = Emergency::Fault(Part::Encoder(side));
        if *ticks >= JAM_TICKS * PATIENCE_AT_OBSTACLE {
            *ticks = 0;
            self.rest(jam);
            return Err(Fault::NotTurning);
        }
        if self.resting.is_some_and(|(why, _)| why == jam) {
            Err(Fault::NotTurning)
        } else {
            Ok(counts)
        }
    }

    /// Fails once a bumper has stayed down although the robot moved away. `metres` is how far it
    /// has just moved forwards.
    pub fn check_bumper(&mut self, at: usize, down: bool, metres: f32) -> Result<(), Fault> {
        let away = if Facing::BUMPERS[at] == Facing::Rear { metres } else { -metres };
        self.retreats[at] = if down { (self.retreats[at] + away).max(0.0) } else { 0.0 };
        if self.retreats[at] > STUCK_METRES { Err(Fault::Stuck) } else { Ok(()) }
    }

    pub fn check_button(&mut self, at: usize, down: bool) -> Result<(), Fault> {
        self.held_ticks[at] = if down { self.held_ticks[at].saturating_add(1) } else { 0 };
        if self.held_ticks[at] > STUCK_BUTTON_TICKS { Err(Fault::Stuck) } else { Ok(()) }
    }

    /// Checks the current and the battery, and counts down a rest. Call it once a tick.
    pub fn check_power(&mut self, readings: &Readings, build: &Build) {
        self.resting = self.resting.and_then(|(why, ticks)| Some((why, ticks.checked_sub(1)?)));
        self.ticks_since_rest = self.ticks_since_rest.saturating_add(1);
        if self.faults.contains_key(&Part::Power) {
            return;
        }
        // Either way, since a sensor that is wired backwards reads a negative current.
        if readings.power.amps.abs() > build.amps_max && self.resting.is_none() {
            let (amps, most) = (readings.power.amps, build.amps_max);
            log::warn!("the motors are stopped: {amps:.1} A is over the limit of {most} A");
            self.rest(Emergency::OverCurrent);
        }
        let flat = readings.battery < if self.flat { BATTERY_RECOVERED } else { BATTERY_FLAT };
        if flat && !self.flat {
            log::info!("the battery is flat, so the robot waits to be put on its charger");
        }
        self.flat = flat;
    }

    pub fn emergency(&self) -> Option<Emergency> {
        let fault = self.faults.keys().copied().find(|part| part.is_vital()).map(Emergency::Fault);
        fault.or(self.resting.map(|(why, _)| why)).or(self.flat.then_some(Emergency::FlatBattery))
    }

    fn rest(&mut self, why: Emergency) {
        let is_repeat = self.ticks_since_rest < 2 * self.last_rest_ticks + REST_TICKS;
        let ticks = if is_repeat {
            (2 * self.last_rest_ticks).clamp(REST_TICKS, REST_TICKS_MAX)
        } else {
            REST_TICKS
        };
        self.resting = Some((why, ticks));
        self.last_rest_ticks = ticks;
        self.ticks_since_rest = 0;
    }
}
