//! The simulator as a [`Board`], and the handle by which tests watch and change its world.

use std::sync::Arc;
use std::time::{Duration, Instant};

use dormouse::{Snapshot, Transaction};
use dormouse_brain::senses::Pose;
use embedded_hal::delay::DelayNs;
use parking_lot::Mutex;

use super::breakage::Breakage;
use super::circuit::Circuit;
use super::pins::{Bus, Pin, Pwm};
use super::plan::{self, Plan};
use super::signals::SAMPLE_RATE;
use super::world::{BUILD, Tally, World};
use crate::drivers::Fault;
use crate::{Board, Body, Frame, Line, Result, Side, state};

const STATE: &str = "simulator";
/// At each tick, a door slams somewhere with this chance.
const BANG_CHANCE: f32 = 0.003;

/// A simulated [`Board`]. Clones share the world, so one can watch it and change it.
#[derive(Clone)]
pub struct Simulator {
    circuit: Arc<Mutex<Circuit>>,
    /// If it keeps to the wall clock, when it began to, and its own time then.
    started: Option<(Instant, Duration)>,
    bangs: bool,
    has_plain_walls: bool,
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

    /// The store's world, unless `plan` or `seed` asks for another. A new world takes the old one's
    /// seed, or else 0, and its plan is generated from the seed. Also returns whether the robot
    /// thereby moves out of a world that it has lived in.
    ///
    /// # Errors
    /// As for [`resume`](Self::resume).
    pub fn for_store(
        snapshot: &Snapshot,
        plan: Option<Plan>,
        seed: Option<u64>,
    ) -> Result<(Self, bool)> {
        let old = Self::resume(snapshot)?;
        let seed = seed.or(old.as_ref().map(Self::seed)).unwrap_or(0);
        let has_plan = plan.is_some();
        let new = Self::new(plan.unwrap_or_else(|| Plan::generate(seed)), seed);
        let Some(old) = old else { return Ok((new, false)) };
        let is_same = if has_plan { old.home() == new.home() } else { old.seed() == seed };
        Ok(if is_same { (old, false) } else { (new, true) })
    }

    fn of(world: World) -> Self {
        let circuit = Arc::new(Mutex::new(Circuit::new(world)));
        Self { circuit, started: None, bangs: true, has_plain_walls: false }
    }

    /// Keeps to the wall clock. Otherwise it runs as fast as it can, and a seed repeats a run.
    #[must_use]
    pub fn realtime(self) -> Self {
        // Time goes on from where the simulation has got to.
        let started = Some((Instant::now(), self.circuit.lock().now));
        Self { started, ..self }
    }

    /// Turns off the doors that slam now and then.
    #[must_use]
    pub fn without_bangs(self) -> Self {
        Self { bangs: false, ..self }
    }

    /// Gives all walls one colour, and all furniture another, so that many places look alike.
    #[must_use]
    pub fn plain_walls(self) -> Self {
        Self { has_plain_walls: true, ..self }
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
        for cell in &mut now.cells {
            if matches!(*cell, plan::BALL | plan::CAT) {
                *cell = plan::FLOOR;
            }
        }
        let arrow = b">^<v>"[(pose.heading / std::f32::consts::FRAC_PI_2).round() as usize];
        for (spots, letter) in
            [(&balls[..], plan::BALL), (cats, plan::CAT), (&[[pose.x, pose.y]], arrow)]
        {
            for index in spots.iter().filter_map(|&spot| plan.index(plan::cell_of(spot))) {
                now.cells[index] = letter;
            }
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
        if room {
            world.cats.push([x, y]);
        }
        room
    }

    /// Breaks something, until [`repair`](Self::repair).
    pub fn damage(&self, breakage: Breakage) {
        let Circuit { wires, now, breakages, .. } = &mut *self.circuit.lock();
        if let Breakage::Stuck(line, high) = breakage {
            wires.entry(line).or_default().set(*now, high);
        }
        breakages.push(breakage);
    }

    /// Repairs everything.
    pub fn repair(&self) {
        let Circuit { wires, now, breakages, .. } = &mut *self.circuit.lock();
        for breakage in breakages.drain(..) {
            if let Breakage::Stuck(line, _) = breakage {
                wires.entry(line).or_default().set(*now, !matches!(line, Line::Echo(_)));
            }
        }
    }
}

impl DelayNs for Simulator {
    fn delay_ns(&mut self, nanoseconds: u32) {
        self.circuit.lock().now += Duration::from_nanos(nanoseconds.into());
    }
}

impl Board for Simulator {
    type Output = Pin;
    type Input = Pin;
    type Pwm = Pwm;
    type Bus = Bus;

    fn output(&mut self, line: Line) -> Result<Pin> {
        Ok(Pin(self.circuit.clone(), line))
    }

    fn input(&mut self, line: Line) -> Result<Pin> {
        self.output(line)
    }

    fn pwm(&mut self, side: Side) -> Result<Pwm> {
        Ok(Pwm(self.circuit.clone(), side))
    }

    fn bus(&mut self) -> Result<Bus> {
        Ok(Bus(self.circuit.clone()))
    }

    fn attend(&mut self, camera: bool, microphone: bool) {
        let mut circuit = self.circuit.lock();
        if !circuit.microphone_on {
            circuit.bang = 0.0;
        }
        (circuit.camera_on, circuit.microphone_on) = (camera, microphone);
    }

    fn look(&mut self, frame: &mut Frame) -> Result<(), Fault> {
        let Circuit { world, rng, breakages, .. } = &mut *self.circuit.lock();
        world.render(frame, self.has_plain_walls, rng);
        if breakages.contains(&Breakage::Camera) { Err(Fault::Silent) } else { Ok(()) }
    }

    fn listen(&mut self, samples: &mut Vec<f32>) -> Result<(), Fault> {
        let Circuit { world, rng, breakages, bang, .. } = &mut *self.circuit.lock();
        if self.bangs && rng.f32() < BANG_CHANCE {
            *bang = bang.max(0.1 + 0.8 * rng.f32());
        }
        world.record(std::mem::take(bang), samples, rng);
        if breakages.contains(&Breakage::Microphone) { Err(Fault::Silent) } else { Ok(()) }
    }

    fn sample_rate(&self) -> u32 {
        SAMPLE_RATE
    }

    fn now(&self) -> Duration {
        let simulated = self.circuit.lock().now;
        self.started.map_or(simulated, |(instant, time)| time + instant.elapsed()).max(simulated)
    }

    fn wait_until(&mut self, time: Duration) {
        if let Some((instant, start)) = self.started {
            std::thread::sleep(time.saturating_sub(start + instant.elapsed()));
        }
        let time = time.max(self.now());
        self.circuit.lock().run_until(time);
    }

    fn is_realtime(&self) -> bool {
        self.started.is_some()
    }

    fn home(&self) -> u64 {
        let world = &self.circuit.lock().world;
        xxhash_rust::xxh3::xxh3_64_with_seed(&world.plan.cells, world.seed)
    }

    fn save(&self, transaction: &mut Transaction) {
        let Circuit { world, rng, .. } = &mut *self.circuit.lock();
        world.random = rng.get_seed();
        state::put(transaction, STATE, world);
    }
}
