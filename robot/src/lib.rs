//! A two-wheeled robot that learns by day, dreams by night, and outlives a power cut.
//!
//! One control loop runs on any [`Board`]: the [simulator](sim), Linux on a Raspberry Pi, or your
//! own. Nothing here has run on a real board yet.
//!
//! ```
//! use dormouse::Store;
//! use dormouse_robot::sim::{Plan, Simulator};
//! use dormouse_robot::{Options, Robot};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("robot.mem");
//! let store = Store::builder().open(path)?;
//! let world = Simulator::new(Plan::generate(7), 7);
//! let mut robot = Robot::open(&store, world.body()?, Options::default())?;
//! let figures = robot.live(200, |_, _| {})?;
//! println!("{} collisions", figures.collisions);
//! robot.close()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod action;
mod body;
pub mod drivers;
mod error;
pub mod experiments;
mod life;
#[cfg(target_os = "linux")]
pub mod linux;
pub mod sim;

use dormouse_brain::state;

pub use action::Action;
pub use body::{
    Board, Body, Brake, Build, Emergency, Facing, Finding, Frame, Line, Part, Readings, Remote,
    Side, TICK,
};
pub use error::{Error, Result};
pub use life::{
    BODY_ENCODER, Decider, Figures, Options, PastDay, Report, Robot, Size, Sleep, Tick, Today,
    Whereabouts, decisions, open_store, reward, store_builder,
};

/// The reference robot's `robot.toml`.
pub const EXAMPLE_CONFIG: &str = include_str!("../robot.toml");
/// A systemd unit that starts the robot at boot, and again if it fails.
pub const SYSTEMD_UNIT: &str = include_str!("../dormouse.service");
