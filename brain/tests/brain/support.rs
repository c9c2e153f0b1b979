//! A ring of eight rooms that each look different, and brains to live in it.

use dormouse::disk::SimulatedDisk;
use dormouse::{End, Metric, Modality, Store};
use dormouse_brain::{Brain, Checkpoint, Config, Decision, Pace, Result, Sense};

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

/// A brain that neither explores nor learns.
pub fn frozen() -> Config {
    let mut config = config();
    (config.exploration.chance_first, config.exploration.chance_last) = (0.0, 0.0);
    config.learning.updates_per_tick = 0.0;
    config
}

/// Shows the brain a room, and returns what it decides.
pub fn look(brain: &mut Brain, room: usize) -> Decision {
    show(brain, room).unwrap()
}

/// What a room looks like.
pub fn view(room: usize) -> [f32; ROOMS] {
    std::array::from_fn(|at| if at == room { 1.0 } else { 0.05 })
}

fn show(brain: &mut Brain, room: usize) -> Result<Decision> {
    brain.think(&[&view(room), &[0.0], &[room as f32 / 8.0]])
}

/// Lives one tick, and returns the action with the brain's values and hormones. The room depends
/// only on the tick's number. Each room rewards one action, and punishes another.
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

/// Sleeps a whole night, and returns the reaction to each dream.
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

/// The room in which [`hurt_once`] punishes the brain.
pub const HAZARD: usize = 5;

/// A calm brain that was hurt once, three ticks after its favourite action in one room. The
/// last value is that action.
pub fn hurt_once(config: Config) -> (Store, Brain, usize) {
    let store = store();
    let mut brain = Brain::open(&store, frozen()).unwrap();
    brain.set_pose(2.0, 1.5, 0.5).unwrap();
    let favourite = look(&mut brain, HAZARD).action;
    assert!(brain.hormones().cortisol < 0.11);
    for _ in 0..3 {
        look(&mut brain, 0);
    }
    brain.outcome(-3.0, Some(End::Terminal)).unwrap();
    brain.fall_asleep().unwrap();
    store.nrem().unwrap();
    brain.wake(false);
    brain.close().unwrap();
    (store.clone(), Brain::open(&store, config).unwrap(), favourite)
}

/// Writes bytes in the place of the brain's checkpoint.
pub fn put_checkpoint(store: &Store, bytes: impl Into<Vec<u8>>) {
    let mut transaction = store.transaction();
    transaction.put_state("brain", bytes);
    transaction.commit().unwrap();
}

pub fn checkpoint(store: &Store) -> Checkpoint {
    Checkpoint::read(&store.snapshot()).unwrap().unwrap()
}
