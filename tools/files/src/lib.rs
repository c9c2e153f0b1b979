//! Files into a Dormouse store, and stores into files.
//!
//! - [`sources`] reads photos, sounds, tables, ROS recordings, NumPy arrays, Parquet and JSON Lines
//!   as memories, on all cores.
//! - [`import`] checks all of them, and then commits each once.
//! - [`stream`] commits JSON Lines as they arrive.
//! - [`encode`] gives stored pictures the vectors of another encoder.
//! - [`export`] writes a store out.
//!
//! How a file was interpreted is told through `log`, at the level `Info`.

pub mod encode;
mod error;
pub mod export;
pub mod import;
pub mod json;
pub mod npy;
pub mod progress;
pub mod sources;
pub mod stream;
mod table;
pub mod text;
mod time;
pub mod wav;

pub use error::{Error, Result};
