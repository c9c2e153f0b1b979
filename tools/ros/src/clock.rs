//! The choice between a message's two times.

use std::str::FromStr;

use crate::Error;

/// One of a message's two times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clock {
    /// The stamp in its header.
    Stamp,
    /// When the recorder got it.
    Log,
}

impl FromStr for Clock {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match &*text.to_lowercase() {
            "stamp" => Ok(Self::Stamp),
            "log" => Ok(Self::Log),
            _ => Err(Error::UnknownClock),
        }
    }
}
