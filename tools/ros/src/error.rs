//! The crate's one error type.

use std::fmt::Display;

/// The result of a call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a message or a topic makes no memory.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The message is cut short, or is not what its type says. The next message may be sound.
    #[error("{0}")]
    BadMessage(String),
    /// The [`Selection`](crate::Selection) leaves the topic out, for this reason.
    #[error("{0}")]
    NotSelected(&'static str),
    /// The messages are queries, and the store has no modality to compare them with.
    #[error("{0}")]
    NoModality(String),
    /// The encoder cannot be loaded, or does not suit the modality. No message of this type will
    /// work.
    #[error("{0}")]
    Encoder(String),
    /// The text does not name a [`Clock`](crate::Clock).
    #[error("the clock must be `stamp` or `log`")]
    UnknownClock,
}

impl Error {
    pub(crate) fn bad_message(cause: impl Display) -> Self {
        Self::BadMessage(cause.to_string())
    }
}

impl From<dormouse_encoders::Error> for Error {
    fn from(cause: dormouse_encoders::Error) -> Self {
        match cause {
            dormouse_encoders::Error::Input(message) => Self::BadMessage(message),
            _ => Self::Encoder(cause.full_message()),
        }
    }
}
