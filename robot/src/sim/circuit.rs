//! The electronics between the world and the pins: an H-bridge, sonars, encoders and switches.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use fastrand::Rng;

use super::breakage::Breakage;
use super::world::{BUILD, World};
use crate::drivers::Edge;
use crate::{Facing, Line, Side};

/// Short enough that the robot cannot pass through its bumpers' travel.
const STEP: Duration = Duration::from_millis(20);
const BUTTON_PRESS: Duration = Duration::from_millis(50);
/// The most edges that Linux queues for a pin.
const EDGES_MAX: usize = 1024;

#[derive(Default)]
pub(super) struct Wire {
    /// The level before the first of the edges, some of which may lie in the future.
    level: bool,
    edges: VecDeque<Edge>,
}

impl Wire {
    pub fn level(&self, now: Duration) -> bool {
        self.edges.iter().rfind(|edge| edge.time <= now).map_or(self.level, |edge| edge.rising)
    }

    pub fn take(&mut self, now: Duration, edges: &mut Vec<Edge>) {
        self.level = self.level(now);
        edges.extend(self.edges.drain(..self.edges.partition_point(|edge| edge.time <= now)));
    }

    pub fn set(&mut self, time: Duration, high: bool) {
        let last = self.edges.back().copied();
        if last.map_or(self.level, |edge| edge.rising) != high {
            let time = last.map_or(time, |edge| edge.time.max(time));
            self.edges.push_back(Edge { time, rising: high });
        }
        if self.edges.len() > EDGES_MAX {
            self.level = self.edges.pop_front().is_some_and(|edge| edge.rising);
        }
    }
}

pub(super) struct Circuit {
    pub world: World,
    pub rng: Rng,
    pub now: Duration,
    pub wires: BTreeMap<Line, Wire>,
    /// Each output that is high, and since when.
    high: BTreeMap<Line, Duration>,
    pub duties: [f32; 2],
    counts: [i64; 2],
    pub breakages: Vec<Breakage>,
    /// The peak of a bang that the microphone has yet to hear.
    pub bang: f32,
    pub camera_on: bool,
    pub microphone_on: bool,
}

impl Circuit {
    pub fn new(world: World) -> Self {
        let open = Facing::BUMPERS.map(Line::Bumper).into_iter().chain([Line::Good, Line::Bad]);
        Self {
            rng: Rng::with_seed(world.random),
            world,
            now: Duration::ZERO,
            wires: open.map(|line| (line, Wire { level: true, ..Wire::default() })).collect(),
            high: BTreeMap::new(),
            duties: [0.0; 2],
            counts: [0; 2],
            breakages: Vec::new(),
            bang: 0.0,
            camera_on: false,
            microphone_on: false,
        }
    }

    /// What the TB6612FNG gives each motor, by its data sheet's truth table. None in standby.
    pub fn powers(&self) -> Option<[f32; 2]> {
        let level = |line| f32::from(self.high.contains_key(&line));
        let power =
            |side| (level(Line::In1(side)) - level(Line::In2(side))) * self.duties[side as usize];
        self.high.contains_key(&Line::Standby).then(|| Side::BOTH.map(power))
    }

    pub fn set_output(&mut self, line: Line, high: bool) {
        if high {
            self.high.entry(line).or_insert(self.now);
        } else if let (Some(since), Line::Trigger(facing)) = (self.high.remove(&line), line)
            && self.now - since >= Duration::from_micros(10)
        {
            let at = Facing::SONARS.iter().position(|&sonar| sonar == facing).unwrap_or(1);
            let echo = self.world.echo(BUILD.sonar_bearings()[at], &mut self.rng);
            // An HC-SR04 gives 5.8 ms for each metre, and 38 ms if there is no echo.
            let width = Duration::from_secs_f32(echo.map_or(0.038, |metres| metres * 0.0058));
            // The burst of eight cycles comes first.
            let start = self.now + Duration::from_micros(450);
            self.signal(Line::Echo(facing), start, true);
            self.signal(Line::Echo(facing), start + width, false);
        }
    }

    pub fn press(&mut self, line: Line) {
        self.signal(line, self.now, false);
        self.signal(line, self.now + BUTTON_PRESS, true);
    }

    pub fn run_until(&mut self, time: Duration) {
        while self.now < time {
            let (step, before) = (STEP.min(time - self.now), self.world.tally);
            self.world.step(step.as_secs_f32(), self.powers(), &mut self.rng);
            for side in Side::BOTH {
                self.turn_encoder(side, step);
            }
            self.now += step;
            for (facing, pressed) in Facing::BUMPERS.into_iter().zip(self.world.bumpers()) {
                self.signal(Line::Bumper(facing), self.now, !pressed);
            }
            if self.world.tally.treats > before.treats {
                self.press(Line::Good);
            }
            if self.world.tally.hazards > before.hazards {
                self.press(Line::Bad);
            }
        }
    }

    /// Spreads the edges of the wheel's last step evenly over it.
    fn turn_encoder(&mut self, side: Side, step: Duration) {
        let metres = self.world.motion.wheels[side as usize];
        let to = (metres * f64::from(BUILD.counts_per_metre)) as i64;
        let from = std::mem::replace(&mut self.counts[side as usize], to);
        let edges = from.abs_diff(to) as u32;
        for edge in 1..=edges {
            let phase = (from + (to - from).signum() * i64::from(edge)).rem_euclid(4);
            let time = self.now + step * edge / edges;
            self.signal(Line::EncoderA(side), time, matches!(phase, 1 | 2));
            self.signal(Line::EncoderB(side), time, matches!(phase, 2 | 3));
        }
    }

    fn signal(&mut self, line: Line, time: Duration, high: bool) {
        let holds_line =
            |breakage: &Breakage| matches!(breakage, Breakage::Stuck(stuck, _) if *stuck == line);
        if !self.breakages.iter().any(holds_line) {
            self.wires.entry(line).or_default().set(time, high);
        }
    }
}
