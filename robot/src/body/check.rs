//! The self-check: tries each part once.

use super::{Board, Body, Facing, Part, Side};
use crate::drivers::Fault;
use crate::{Action, Emergency};

/// Long enough for a camera to start, and for one that never does to be given up on.
const WARM_UP_TICKS: usize = 55;
const DRIVE_TICKS: usize = 5;
const AMPS_NOISE: f32 = 0.1;

type Results = Vec<(Part, Result<String, Fault>)>;

/// How one part did in the self-check.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// The part.
    pub part: Part,
    /// What it read, or what is wrong.
    pub result: Result<String, Fault>,
}

impl<B: Board> Body<B> {
    /// Tries each part, in about six seconds. It turns on the spot for half a second each way, if
    /// nothing makes that unsafe. Switches must be open; that they close is not tested.
    pub fn check(&mut self) -> Vec<Finding> {
        self.hold(Action::Stop, WARM_UP_TICKS);
        let readings = self.readings.clone();
        let (power, frame) = (readings.power, &readings.frame);
        let battery = format!("{:.2} V, {:.2} A", power.volts, power.amps);
        let mut results = vec![(Part::Power, Ok(battery))];
        for (facing, range) in Facing::SONARS.into_iter().zip(readings.ranges) {
            results.push((Part::Sonar(facing), Ok(format!("{range:.2} m"))));
        }
        let switches = Facing::BUMPERS.map(Part::Bumper).into_iter().zip(readings.bumpers);
        for (part, press) in
            switches.chain([(Part::Good, readings.good), (Part::Bad, readings.bad)])
        {
            results.push((part, if press.down { Err(Fault::Stuck) } else { Ok("open".into()) }));
        }
        let optional = |absent: bool, found: String| Ok(if absent { "none".into() } else { found });
        let size = format!("{} × {} pixels", frame.width, frame.height);
        results.push((Part::Camera, optional(frame.rgb.is_empty(), size)));
        let peak = format!("peak at {:.0}% of full scale", 100.0 * readings.loudness());
        results.push((Part::Microphone, optional(readings.sound.is_empty(), peak)));
        let (wheels, amps_turning) = self.check_wheels();
        results.extend(wheels);
        if amps_turning < power.amps - AMPS_NOISE {
            let fault = "the current falls while the wheels turn; swap VIN+ and VIN−";
            results[0].1 = Err(Fault::Io(fault.into()));
        }
        self.rest();

        let finding = |(part, result)| Finding {
            part,
            result: self.health.faults.get(&part).cloned().map_or(result, Err),
        };
        results.into_iter().map(finding).collect()
    }

    /// Also returns the current that was drawn while turning.
    fn check_wheels(&mut self) -> (Results, f32) {
        let mut amps = 0.0;
        let rolled = [Action::Left, Action::Right].map(|turn| {
            let rolled = self.hold(turn, DRIVE_TICKS);
            amps = self.readings.power.amps;
            self.hold(Action::Stop, 2);
            rolled
        });
        (self.wheel_findings(rolled), amps)
    }

    fn wheel_findings(&self, [leftwards, rightwards]: [[f32; 2]; 2]) -> Results {
        match self.emergency() {
            Some(Emergency::Fault(Part::Encoder(_))) | None => {}
            // That part has a finding of its own.
            Some(why @ Emergency::Fault(_)) => {
                return vec![(Part::Motors, Ok(format!("not run: {why}")))];
            }
            Some(why) => return vec![(Part::Motors, Err(Fault::Io(format!("not run: {why}"))))],
        }
        let forwards = [rightwards[0] - leftwards[0], leftwards[1] - rightwards[1]];
        let wheels = Side::BOTH.into_iter().zip(forwards).map(|(side, metres)| {
            let result = match metres {
                ..-0.01 => Err(Fault::Reversed),
                0.01.. => Ok(format!("rolled {metres:.2} m")),
                _ => Err(Fault::NotTurning),
            };
            (Part::Encoder(side), result)
        });
        let turned = forwards.iter().any(|metres| metres.abs() >= 0.01);
        let motors = if turned { Ok("running".into()) } else { Err(Fault::Silent) };
        wheels.chain([(Part::Motors, motors)]).collect()
    }

    /// Drives for so many ticks, and returns how far each wheel rolled.
    fn hold(&mut self, action: Action, ticks: usize) -> [f32; 2] {
        let mut total = [0.0; 2];
        for _ in 0..ticks {
            self.drive(action);
            let [left, right] = self.sense(true).rolled;
            total = [total[0] + left, total[1] + right];
        }
        total
    }
}
