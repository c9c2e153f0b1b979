//! A ring of eight rooms that each look different, and brains to live in it.

use dormouse::disk::SimulatedDisk;
use dormouse::{Metric, Modality, Store};
use dormouse_brain::{Brain, Config, Decision, Pace, Result, Sense};

pub const ROOMS: usize = 8;
pub const ACTIONS: usize = 3;

pub fn store_on(disk: &SimulatedDisk) -> Store {
    Store::builder().disk(disk.clone()).background(false).open("/robot.mem").unwrap()
}

pub fn store() -> Store {
    store_on(&SimulatedDisk::new(0))
}

/// A small brain in lock-step with every part in use.
pub fn config() -> Config {
    let sight = Sense::remembered(Modality::new("visual", ROOMS, Metric::Cosine)).cue(0.2);
    let sound = Sense::remembered(Modality::new("audio", 1, Metric::Cosine));
    let mut config = Config::new([sight, sound, Sense::new("sonar", 1)], ACTIONS).small();
    (config.hidden, config.pace) = (16, Pace::LockStep);
    let learning = &mut config.learning;
    (learning.batch, learning.window, learning.burn_in) = (4, 8, 4);
    (learning.steps_min, learning.target_period) = (32, 5);
    config
}

/// One that neither explores nor learns.
pub fn frozen() -> Config {
    let mut config = config();
    (config.exploration.chance_first, config.exploration.chance_last) = (0.0, 0.0);
    config.learning.updates_per_tick = 0.0;
    config
}

pub fn look(brain: &mut Brain, room: usize) -> Decision {
    show(brain, room).unwrap()
}

pub fn view(room: usize) -> [f32; ROOMS] {
    std::array::from_fn(|at| if at == room { 1.0 } else { 0.05 })
}

/// Shows it a room, in silence.
fn show(brain: &mut Brain, room: usize) -> Result<Decision> {
    brain.think(&[&view(room), &[0.0], &[room as f32 / 8.0]])
}

/// One tick of a life that depends on the brain's age alone. Each room pays for one action, and
/// hurts for another.
pub fn tick(brain: &mut Brain) -> Result<(usize, Vec<f32>)> {
    let room = (brain.status().ticks / 3) as usize % ROOMS;
    let action = show(brain, room)?.action;
    brain.acted(action)?;
    brain.outcome([0.3, 0.0, -0.6][(action + room) % ACTIONS], None)?;
    Ok((action, [brain.values(), &brain.hormones().levels()].concat()))
}

pub fn live(brain: &mut Brain, ticks: usize) -> Vec<(usize, Vec<f32>)> {
    (0..ticks).map(|_| tick(brain).unwrap()).collect()
}

/// A whole night, and the reaction to each dream.
pub fn sleep(brain: &mut Brain, store: &Store, dreams: usize) -> Vec<f32> {
    brain.fall_asleep().unwrap();
    let mut night = store.nrem().unwrap();
    let dream = |_| {
        let id = night.dream(|scene| brain.react(scene)).unwrap().unwrap();
        store.snapshot().details(id).unwrap().dream.unwrap().reaction
    };
    let reactions = (0..dreams).map(dream).collect();
    brain.rehearse(8).unwrap();
    brain.wake(false);
    reactions
}
