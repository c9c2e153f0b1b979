//! What is really there: the robot's motion, its battery, the balls and the cats.

use std::f32::consts::{FRAC_PI_2, TAU};

use dormouse_brain::senses::Pose;
use fastrand::Rng;

use super::plan::{BALL, CAT, CHARGER, Plan, middle};
use crate::Build;

pub(super) const BUILD: Build = Build::REFERENCE;
pub(super) const BALL_RADIUS: f32 = 0.08;
pub(super) const CAT_RADIUS: f32 = 0.15;
pub(super) const CHARGER_RADIUS: f32 = 0.25;
/// How far the bumpers give before the robot is held.
const BUMPER_TRAVEL: f32 = 0.015;
const MOTOR_LAG_SECONDS: f32 = 0.05;
/// The share of a wheel's travel by which it may slip, which makes odometry drift.
const SLIP: f32 = 0.03;
/// Ampere-seconds: about a quarter of an hour of driving.
const CAPACITY: f32 = 600.0;
const CHARGING_SECONDS: f32 = 10.0;
/// The owner carries a robot to the charger that has stood this long with so little charge.
const RESCUE_SECONDS: f32 = 3.0;
const RESCUE_CHARGE: f32 = 0.1;
/// How long a ball or a cat stays in one place, on average, so that no room is empty for long.
const STAY_SECONDS: f32 = 40.0;

/// What has really happened in a world, which the robot can only sense.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
#[non_exhaustive]
pub struct Tally {
    /// Balls reached. The owner presses the good button for each.
    pub treats: u64,
    /// Cats run into. The owner presses the bad button for each.
    pub hazards: u64,
    /// Times that the owner carried it to the charger.
    pub rescues: u64,
}

#[derive(Clone, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct World {
    pub plan: Plan,
    pub seed: u64,
    /// Where a ball or a cat may go.
    pub spots: Vec<[f32; 2]>,
    pub charger: [f32; 2],
    pub balls: Vec<[f32; 2]>,
    pub cats: Vec<[f32; 2]>,
    pub pose: Pose,
    pub charge: f32,
    pub tally: Tally,
    /// Seeds the noise of the next run.
    pub random: u64,
    #[rkyv(with = rkyv::with::Skip)]
    pub motion: Motion,
}

/// What does not outlast a power cut.
#[derive(Clone, Default)]
pub(super) struct Motion {
    speeds: [f32; 2],
    /// How far each wheel has turned, in metres.
    pub wheels: [f64; 2],
    pub amps: f32,
    stranded_seconds: f32,
}

impl World {
    pub fn new(plan: Plan, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed).fork();
        let charger @ [x, y] = middle(plan.find(CHARGER).next().expect("a plan has a charger"));
        Self {
            spots: plan.open_cells().into_iter().map(middle).collect(),
            balls: plan.find(BALL).map(middle).collect(),
            cats: plan.find(CAT).map(middle).collect(),
            pose: Pose { x, y, heading: TAU * rng.f32() },
            charge: 1.0,
            tally: Tally::default(),
            random: rng.u64(..),
            motion: Motion::default(),
            charger,
            plan,
            seed,
        }
    }

    /// Lets a moment pass, with each motor's power from -1 to 1, or none in standby.
    pub fn step(&mut self, seconds: f32, powers: Option<[f32; 2]>, rng: &mut Rng) {
        let held = self.roll(seconds, powers.unwrap_or_default(), rng);
        let effort: f32 = powers.unwrap_or_default().iter().map(|power| power.abs()).sum();
        self.motion.amps = 0.2 + effort * if held { 0.7 } else { 0.25 };
        if self.pose.towards(self.charger).0 < CHARGER_RADIUS {
            self.motion.amps = -0.1 - (1.0 - self.charge);
            self.charge = (self.charge + seconds / CHARGING_SECONDS).min(1.0);
        } else {
            self.charge = (self.charge - self.motion.amps * seconds / CAPACITY).max(0.0);
        }

        let stranded = powers.is_none() && self.charge < RESCUE_CHARGE;
        let waited = &mut self.motion.stranded_seconds;
        *waited = if stranded { *waited + seconds } else { 0.0 };
        if *waited > RESCUE_SECONDS {
            (*waited, [self.pose.x, self.pose.y]) = (0.0, self.charger);
            self.tally.rescues += 1;
        }

        let Self { pose, spots, tally, .. } = self;
        let touches =
            |[x, y]: [f32; 2], radius| (x - pose.x).hypot(y - pose.y) < BUILD.radius + radius;
        // A thing moves to a spot at least 1.5 m from the robot, or to the farthest of 20 draws.
        let elsewhere = |rng: &mut Rng| {
            let draws = (0..20).map(|_| spots[rng.usize(..spots.len())]);
            draws.max_by_key(|&spot| (100.0 * pose.towards(spot).0.min(1.5)) as u32)
        };
        // A robot that stands still meets nothing, wherever things are put.
        let moving = powers.is_some_and(|[left, right]| left + right != 0.0);
        let balls = (&mut self.balls, BALL_RADIUS, &mut tally.treats);
        for (things, radius, met) in [balls, (&mut self.cats, CAT_RADIUS, &mut tally.hazards)] {
            for thing in things {
                let hit = moving && touches(*thing, radius);
                *met += u64::from(hit);
                if hit || rng.f32() < seconds / STAY_SECONDS {
                    *thing = elsewhere(rng).unwrap_or(*thing);
                }
            }
        }
    }

    /// Whether the left, right and rear bumpers are pressed. Head on, both front ones are.
    pub fn bumpers(&self) -> [bool; 3] {
        let contacts = self.plan.nearby(self.pose).filter(|&(metres, _)| metres < BUILD.radius);
        let [mut left, mut right, mut rear] = [false; 3];
        for (_, bearing) in contacts {
            let ahead = bearing.abs() < FRAC_PI_2;
            left |= ahead && bearing > -0.2;
            right |= ahead && bearing < 0.2;
            rear |= !ahead;
        }
        [left, right, rear]
    }

    pub fn volts(&self) -> f32 {
        let resting = BUILD.volts_flat + self.charge * (BUILD.volts_full - BUILD.volts_flat);
        resting - 0.05 * self.motion.amps
    }

    /// Moves the robot, and returns whether an obstacle held it. Being round, it can then still
    /// turn.
    fn roll(&mut self, seconds: f32, powers: [f32; 2], rng: &mut Rng) -> bool {
        let response = 1.0 - (-seconds / MOTOR_LAG_SECONDS).exp();
        for (speed, power) in self.motion.speeds.iter_mut().zip(powers) {
            *speed += response * (power * BUILD.speed - *speed);
        }
        let mut rolled = self.motion.speeds.map(|speed| speed * seconds);
        let slipped = rolled.map(|metres| metres * (1.0 + SLIP * (2.0 * rng.f32() - 1.0)));
        let next = self.pose.rolled(slipped, BUILD.wheel_base);
        let held = self.plan.nearby(next).any(|(metres, _)| metres < BUILD.radius - BUMPER_TRAVEL);
        if held {
            let turn = (rolled[1] - rolled[0]) / 2.0;
            (rolled, self.pose.heading) = ([-turn, turn], next.heading);
        } else {
            self.pose = next;
        }
        self.motion.wheels = [0, 1].map(|side| self.motion.wheels[side] + f64::from(rolled[side]));
        held
    }
}
