//! Fetching a model's files by its hub name.

#[cfg(feature = "pretrained")]
pub(crate) mod hub;

use std::path::PathBuf;

/// The path of a local copy of a file, or why there is none.
pub type Downloaded = Result<PathBuf, Box<dyn std::error::Error + Send + Sync>>;

/// Fetches a file, given the model's hub name and the file's name.
pub type Download<'a> = &'a dyn Fn(&str, &str) -> Downloaded;
