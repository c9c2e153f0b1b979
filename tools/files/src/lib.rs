//! Files into a Dormouse store, and stores into files.
//!
//! [`sources`] reads photos, sounds, tables, ROS recordings, NumPy arrays, Parquet and JSON Lines as
//! memories, on all cores. [`import`] checks them all and then commits them, each once. [`export`]
//! writes a store out. What was made of a file is told through `log`, at the level `Info`.

pub mod encode;
pub mod export;
pub mod import;
pub mod json;
mod sheet;
pub mod sources;
pub mod text;
mod time;
pub mod wav;

/// Is told what work is being done, and what share of it from 0 to 1.
pub type Progress = fn(&str, f32);
