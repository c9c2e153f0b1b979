//! How far the robot's pose is from the simulator's truth.

use std::f32::consts::{PI, TAU};

use dormouse_brain::senses::Pose;
use dormouse_robot::sim::{Breakage, Plan, Simulator};
use dormouse_robot::{Body, Build, Options, Report, Robot};

use crate::life::{TICKS, YOUTH_TICKS};
use crate::{Result, open};

/// It counts as found again once it is this near to the truth.
const FOUND_METRES: f32 = 0.5;
const FOUND_DEGREES: f32 = 15.0;
/// The robot saves every 300 ticks, so a cut after this many loses the last 200.
const STINT_TICKS: u64 = 2000;
const CARRIES: u64 = 5;
const CARRY_TICKS: u64 = 3000;

/// The mean and the greatest errors of a robot's poses.
#[derive(Default)]
pub struct Errors {
    ticks: u32,
    sums: [f32; 2],
    pub metres_max: f32,
}

impl Errors {
    /// `start` is where the robot really was at birth, which is the origin of its own frame.
    pub fn add(&mut self, start: Pose, robot: &Robot<Simulator>) {
        let [metres, degrees] = error(start, robot);
        self.ticks += 1;
        self.sums = [self.sums[0] + metres, self.sums[1] + degrees];
        self.metres_max = self.metres_max.max(metres);
    }

    /// In metres and in degrees.
    pub fn means(&self) -> [f32; 2] {
        self.sums.map(|sum| sum / self.ticks as f32)
    }
}

fn error(start: Pose, robot: &Robot<Simulator>) -> [f32; 2] {
    let (truth, believed) = (robot.body().board().pose(), robot.whereabouts().pose);
    let (metres, bearing) = start.towards([truth.x, truth.y]);
    let turn = (believed.heading - truth.heading + start.heading + PI).rem_euclid(TAU) - PI;
    [believed.towards([metres * bearing.cos(), metres * bearing.sin()]).0, turn.abs().to_degrees()]
}

/// With no network to train, a life is quick. It roams by its whims, reflexes and habits.
fn roaming(seed: u64) -> Options {
    let mut options = Options::default();
    options.seed = seed;
    [options.learning, options.network, options.recall, options.dreams] = [false; 4];
    options
}

/// What makes it harder to keep a pose.
#[derive(Clone, Copy, PartialEq)]
pub enum Hardship {
    None,
    /// It believes in a wheel base that is 3% too wide.
    WheelBase,
    /// It believes that its camera takes in 66°, not 90°.
    CameraAngle,
    /// All walls have one colour.
    Whitewash,
    /// The power is cut after each stint, and the robot stays where it was, not where it last saved.
    PowerCuts,
}

/// The errors of days 6 to 10. Without a camera the robot has only its wheels and its charger.
pub fn drift(seed: u64, hardship: Hardship, has_camera: bool) -> Result<Errors> {
    let (mut world, mut build) = (Simulator::new(Plan::generate(seed), seed), Build::default());
    match hardship {
        Hardship::WheelBase => build.wheel_base *= 1.03,
        Hardship::CameraAngle => build.camera_degrees = 66.0,
        Hardship::Whitewash => world = world.plain_walls(),
        Hardship::None | Hardship::PowerCuts => {}
    }
    if !has_camera {
        world.damage(Breakage::Camera);
    }
    let folder = tempfile::tempdir()?;
    let (store, start, mut errors) = (open(folder.path())?, world.pose(), Errors::default());
    let stint = if hardship == Hardship::PowerCuts { STINT_TICKS } else { TICKS };
    let mut age = 0;
    while age < TICKS {
        let mut robot = Robot::open(&store, Body::new(world.clone(), build)?, roaming(seed))?;
        robot.live(stint.min(TICKS - age), |robot, report| {
            if let Report::Tick { .. } = report {
                age += 1;
                if age > YOUTH_TICKS {
                    errors.add(start, robot);
                }
            }
        })?;
    }
    Ok(errors)
}

/// Carries a grown robot off once a day, running or switched off. Returns how many ticks it took
/// each time to find itself again, if it did that day.
pub fn recoveries(seed: u64, is_restarted: bool) -> Result<Vec<Option<u64>>> {
    let (folder, world) = (tempfile::tempdir()?, Simulator::new(Plan::generate(seed), seed));
    let (store, start) = (open(folder.path())?, world.pose());
    let mut robot = Robot::open(&store, world.body()?, roaming(seed))?;
    robot.live(YOUTH_TICKS, |_, _| {})?;
    let mut recoveries = Vec::new();
    for carry in 0..CARRIES {
        if is_restarted {
            robot.close()?;
            robot = Robot::open(&store, world.body()?, roaming(seed))?;
        }
        world.carry(seed * CARRIES + carry);
        let mut found = None;
        robot.live(CARRY_TICKS, |robot, report| {
            let [metres, degrees] = error(start, robot);
            if let Report::Tick { today, .. } = report
                && metres < FOUND_METRES
                && degrees < FOUND_DEGREES
            {
                found.get_or_insert(today.ticks);
            }
        })?;
        recoveries.push(found);
    }
    Ok(recoveries)
}
