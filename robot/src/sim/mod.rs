//! A flat to live in, behind the same pins as a real robot, so that the real drivers run in it.
//!
//! Reaching a green ball makes the owner press the good button, and running into the orange cat the
//! bad one. Either then goes somewhere else, so only their looks and sounds foretell them.

mod circuit;
mod generate;
mod pins;
mod plan;
mod signals;
mod world;

use std::sync::Arc;
use std::time::Instant;

use dormouse::Snapshot;
use dormouse_brain::senses::Pose;
use parking_lot::Mutex;

use circuit::Circuit;
pub use pins::{Bus, Pin, Pwm};
pub use plan::Plan;
pub use world::Tally;
use world::{BUILD, World};

use crate::{Body, Line, Result, state};

const STATE: &str = "simulator";

/// A way to break the simulated robot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Breakage {
    /// An input stays high (true) or low.
    Stuck(Line, bool),
    /// Every use of a pin gives an error.
    Pin(Line),
    /// Nothing answers on the I²C bus.
    Bus,
    /// Three amperes flow.
    Short,
    /// The camera gives no frames.
    Camera,
    /// The microphone gives no samples.
    Microphone,
}

/// A simulated [`Board`](crate::Board). Clones share the world, so one can watch it and meddle.
#[derive(Clone)]
pub struct Simulator {
    circuit: Arc<Mutex<Circuit>>,
    /// Set if it keeps to the wall clock.
    started: Option<Instant>,
    bangs: bool,
    is_whitewashed: bool,
}

impl Simulator {
    /// A robot on its charger. The seed makes the colours, the noise, and where things go.
    pub fn new(plan: Plan, seed: u64) -> Self {
        Self::of(World::new(plan, seed))
    }

    /// The world as the store's robot left it, if it lived in one.
    ///
    /// # Errors
    /// If the state cannot be read.
    pub fn resume(snapshot: &Snapshot) -> Result<Option<Self>> {
        Ok(state::get(snapshot, STATE)?.map(Self::of))
    }

    fn of(world: World) -> Self {
        let circuit = Arc::new(Mutex::new(Circuit::new(world)));
        Self { circuit, started: None, bangs: true, is_whitewashed: false }
    }

    /// Keeps to the wall clock. Otherwise it runs as fast as it can, and a seed repeats a run.
    #[must_use]
    pub fn realtime(self) -> Self {
        Self { started: Some(Instant::now()), ..self }
    }

    /// Has no doors slam.
    #[must_use]
    pub fn hushed(self) -> Self {
        Self { bangs: false, ..self }
    }

    /// Gives all walls one colour, and all furniture another, so that many places look alike.
    #[must_use]
    pub fn whitewashed(self) -> Self {
        Self { is_whitewashed: true, ..self }
    }

    /// The reference build's drivers, on this simulator's pins.
    ///
    /// # Errors
    /// As for [`Body::new`].
    pub fn body(&self) -> Result<Body<Self>> {
        Body::new(self.clone(), BUILD)
    }

    /// What the world was made with.
    pub fn seed(&self) -> u64 {
        self.circuit.lock().world.seed
    }

    /// What has really happened since the world began.
    pub fn tally(&self) -> Tally {
        self.circuit.lock().world.tally
    }

    /// Where the robot really is.
    pub fn pose(&self) -> Pose {
        self.circuit.lock().world.pose
    }

    /// Whether either motor has power.
    pub fn is_driving(&self) -> bool {
        self.circuit.lock().powers().is_some_and(|powers| powers != [0.0; 2])
    }

    /// Whether the camera and the microphone are on.
    pub fn attention(&self) -> (bool, bool) {
        let circuit = self.circuit.lock();
        (circuit.camera_on, circuit.microphone_on)
    }

    /// The plan as it is now, with the robot as an arrow.
    pub fn draw(&self) -> String {
        let World { plan, balls, cats, pose, .. } = &self.circuit.lock().world;
        let mut now = plan.clone();
        let gone = now.cells.iter_mut().filter(|cell| matches!(**cell, plan::BALL | plan::CAT));
        gone.for_each(|cell| *cell = plan::FLOOR);
        let arrow = b">^<v>"[(pose.heading / std::f32::consts::FRAC_PI_2).round() as usize];
        for (spots, letter) in
            [(&balls[..], plan::BALL), (cats, plan::CAT), (&[[pose.x, pose.y]], arrow)]
        {
            let indices = spots.iter().filter_map(|&spot| plan.index(plan::cell_of(spot)));
            indices.for_each(|index| now.cells[index] = letter);
        }
        now.to_string()
    }

    /// Makes a bang whose peak is this share of the microphone's full scale.
    pub fn bang(&self, peak: f32) {
        self.circuit.lock().bang = peak;
    }

    /// Taps a button or a bumper.
    pub fn press(&self, line: Line) {
        self.circuit.lock().press(line);
    }

    /// Sets the battery's charge, from 0 to 1.
    pub fn set_charge(&self, charge: f32) {
        self.circuit.lock().world.charge = charge.clamp(0.0, 1.0);
    }

    /// Lifts the robot, and puts it down on open floor, facing any way. The seed chooses where.
    pub fn carry(&self, seed: u64) {
        let (world, mut rng) = (&mut self.circuit.lock().world, fastrand::Rng::with_seed(seed));
        let [x, y] = world.spots[rng.usize(..world.spots.len())];
        world.pose = Pose { x, y, heading: std::f32::consts::TAU * rng.f32() };
    }

    /// Takes all cats away.
    pub fn remove_cats(&self) {
        self.circuit.lock().world.cats.clear();
    }

    /// Puts a cat so far straight ahead of the robot, if there is floor for half a metre beyond.
    pub fn put_cat_ahead(&self, metres: f32) -> bool {
        let world = &mut self.circuit.lock().world;
        let beside = |side: f32| world.pose.turned(side).ahead(0.1).turned(-side);
        let room = [-1.5, 0.0, 1.5]
            .iter()
            .all(|&side| world.plan.cast(beside(side)).metres > metres + 0.5);
        let Pose { x, y, .. } = world.pose.ahead(metres);
        world.cats.extend(room.then_some([x, y]));
        room
    }

    /// Breaks something, until [`mend`](Self::mend).
    pub fn damage(&self, breakage: Breakage) {
        let Circuit { wires, now, breakages, .. } = &mut *self.circuit.lock();
        if let Breakage::Stuck(line, high) = breakage {
            wires.entry(line).or_default().set(*now, high);
        }
        breakages.push(breakage);
    }

    /// Repairs everything.
    pub fn mend(&self) {
        let Circuit { wires, now, breakages, .. } = &mut *self.circuit.lock();
        for breakage in breakages.drain(..) {
            if let Breakage::Stuck(line, _) = breakage {
                wires.entry(line).or_default().set(*now, !matches!(line, Line::Echo(_)));
            }
        }
    }
}
