//! Senses: encoders that turn pictures, sounds and range readings into vectors, and a map.
//!
//! None needs a download or training. A robot and an importer that use the same encoder can search
//! each other's memories. Each encoder's name, which its [`Modality`](dormouse::Modality) carries,
//! changes whenever its vectors do, so a store never mixes two kinds.
//!
//! ```
//! use dormouse::{Memory, Store, VISUAL};
//! use dormouse_brain::senses::{Look, Picture};
//!
//! # let folder = tempfile::tempdir()?;
//! # let (path, rgb) = (folder.path().join("robot.mem"), vec![90; 640 * 480 * 3]);
//! let store = Store::builder().define(Look::modality(VISUAL)).open(path)?;
//! let picture = Picture::new(640, 480, &rgb)?;
//! store.remember(Memory::new().vector(VISUAL, Look::encode(&picture)))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod colours;
mod look;
mod map;
mod picture;
mod pose;
mod ranges;
mod sound;
#[cfg(test)]
mod tests;

pub use colours::Colours;
pub use look::Look;
pub use map::{Cell, Map};
pub use picture::Picture;
pub use pose::Pose;
pub use ranges::{Scan, closeness};
pub use sound::Sound;

/// Shares a position from 0 to 1 between the two nearest of `bins` evenly spaced bins, so that a
/// small change in the input is a small change in the histogram.
fn between(position: f32, bins: usize) -> [(usize, f32); 2] {
    let scaled = position.clamp(0.0, 1.0) * (bins - 1) as f32;
    let below = (scaled as usize).min(bins - 2);
    let share = scaled - below as f32;
    [(below, 1.0 - share), (below + 1, share)]
}

/// As [`between`], for a share of a turn from -1 to 1, whose last bin is next to its first.
fn around(turns: f32, bins: usize) -> [(usize, f32); 2] {
    let turns = if turns < 0.0 { turns + 1.0 } else { turns };
    between(turns, bins + 1).map(|(bin, share)| (bin % bins, share))
}
