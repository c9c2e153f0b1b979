//! The simulated flat.

use anyhow::{Context, Result};
use dormouse::Store;
use dormouse_robot::sim::Simulator;

/// The world as it was when the robot last saved it.
pub fn resume(store: &Store) -> Result<Simulator> {
    Simulator::resume(&store.snapshot())?.context("the store holds no simulated world")
}
