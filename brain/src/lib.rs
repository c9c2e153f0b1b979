//! A robot's brain on the Dormouse store.

mod error;
mod kernel;
pub mod network;

pub use error::{Error, Result};
