//! Worlds, stores and robots that several files use.

use dormouse::Store;
use dormouse::disk::SimulatedDisk;
use dormouse_robot::sim::Simulator;
use dormouse_robot::{Options, Robot};
use tempfile::TempDir;

/// An empty room of 4.25 m each way, with the charger in the middle.
pub fn hall() -> Simulator {
    let mut rows = vec![".".repeat(17); 17];
    rows[8].replace_range(8..9, "c");
    Simulator::new(rows.join("\n").parse().unwrap(), 1).without_bangs()
}

pub fn store_on(disk: &SimulatedDisk) -> Store {
    Store::builder().disk(disk.clone()).background(false).threads(1).open("/robot.mem").unwrap()
}

pub fn store_in(folder: &TempDir) -> Store {
    Store::builder().background(false).threads(1).open(folder.path()).unwrap()
}

/// Short days, and no training, which is slow under emulation.
pub fn short_days() -> Options {
    let mut options = Options::default();
    (options.day_ticks, options.rem_ticks, options.learning) = (100, 10, false);
    options
}

/// A new robot, with a store of its own on the real disk.
pub fn born(world: &Simulator, options: Options) -> (Robot<Simulator>, Store, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let store = store_in(&folder);
    (Robot::open(&store, world.body().unwrap(), options).unwrap(), store, folder)
}
