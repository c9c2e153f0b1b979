//! Encoders, which turn pictures, texts, sounds and laser scans into vectors.
//!
//! The built-in ones need no download or training. A robot and an importer that use the same encoder
//! can search each other's memories. Each encoder's name, which its
//! [`Modality`](dormouse::Modality) carries, changes whenever its vectors do, so a store never mixes
//! two kinds.
//!
//! ```
//! use dormouse::{Memory, Store, VISUAL};
//! use dormouse_encoders::{Look, Picture};
//!
//! # let folder = tempfile::tempdir()?;
//! # let (path, rgb) = (folder.path().join("robot.mem"), vec![90; 640 * 480 * 3]);
//! let store = Store::builder().define(Look::modality(VISUAL)).open(path)?;
//! let picture = Picture::new(640, 480, &rgb)?;
//! store.remember(Memory::new().vector(VISUAL, Look::encode(&picture)))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! With the Cargo feature `catalogue`, `Encoder` loads any of them by name. With `pretrained` it also
//! loads SigLIP, DINOv2 and ResNets.

mod bins;
#[cfg(feature = "catalogue")]
mod catalogue;
mod colours;
#[cfg(feature = "catalogue")]
mod download;
#[cfg(feature = "catalogue")]
mod encoder;
#[cfg(feature = "catalogue")]
mod error;
#[cfg(feature = "catalogue")]
mod input;
mod look;
#[cfg(feature = "models")]
mod models;
mod outline;
mod picture;
#[cfg(feature = "pictures")]
pub mod pictures;
mod pixels;
mod scan;
mod sound;

#[cfg(feature = "pictures")]
pub use catalogue::PictureReader;
#[cfg(feature = "catalogue")]
pub use catalogue::{Catalogue, Choices, Purpose, Recipe, WordReader};
pub use colours::Colours;
pub use look::Look;
pub use outline::Outline;
pub use picture::Picture;
pub use pixels::Pixels;
pub use scan::Scan;
pub use sound::Sound;
#[cfg(feature = "catalogue")]
pub use {
    download::{Download, Downloaded},
    encoder::Encoder,
    error::{Error, Result},
    input::Input,
};
