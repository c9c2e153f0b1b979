//! Telling errors apart, for the exit code and for advice.

use std::fmt;

/// Marks an error as a mistake in the arguments that clap cannot see. The exit code is then 2.
#[derive(Debug)]
pub struct WrongUsage(anyhow::Error);

pub fn wrong_usage(error: impl Into<anyhow::Error>) -> anyhow::Error {
    WrongUsage(error.into()).into()
}

impl WrongUsage {
    pub fn cause(&self) -> &anyhow::Error {
        &self.0
    }
}

impl fmt::Display for WrongUsage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for WrongUsage {}

/// The engine's own error, if that is the cause.
pub fn store_error(error: &anyhow::Error) -> Option<&dormouse::Error> {
    error.downcast_ref().or_else(|| error.downcast_ref::<dormouse_files::Error>()?.store_error())
}
