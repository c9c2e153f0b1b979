//! Remembers what is new in a live ROS 2 graph, with no ROS installed.
//!
//! With the feature `dds`, `record` joins the graph and feeds a [`Recording`]. A program that gets
//! ROS's messages in another way can feed one itself. Messages become memories through
//! `dormouse_ros`, as a bag's do, so both give the same vectors, times and poses.

// Without the feature, the rules for the graph are still compiled, so that their tests run.
#![cfg_attr(not(feature = "dds"), allow(dead_code))]

mod clock;
#[cfg(feature = "dds")]
mod dds;
mod encoding;
mod environment;
mod error;
mod log_once;
mod novelty;
mod recent_poses;
mod recording;
mod run_frames;
mod sensor;
mod summary;
#[cfg(test)]
mod tests;
mod topics;

#[cfg(feature = "dds")]
pub use dds::{Sleep, record};
pub use dormouse_ros::{Clock, Selection};
pub use error::{Error, Result};
pub use recording::{Options, Recording, TopicId};
pub use summary::{Counts, Summary};
