//! The crate's one error type.

use std::fmt::Display;

/// The result of a call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a tool, or the server, failed. [`Session::advise`](crate::Session::advise) puts it into
/// words for a model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The tool does not exist or is not allowed, or its arguments are wrong. The message says how
    /// to ask again.
    #[error("{0}")]
    BadCall(String),
    /// The store refused, or could not be read.
    #[error(transparent)]
    Store(#[from] dormouse::Error),
    /// The text encoder could not be loaded or run, or a picture could not be decoded.
    #[error("{0}")]
    Encoder(String),
    /// The server could not start, or the client did not follow the protocol.
    #[error("{0}")]
    Server(String),
}

impl Error {
    /// The value of one argument cannot be used.
    pub(crate) fn argument(name: &str, cause: impl Display) -> Self {
        Self::BadCall(format!("`{name}`: {cause}"))
    }
}

impl From<dormouse_encoders::Error> for Error {
    fn from(cause: dormouse_encoders::Error) -> Self {
        Self::Encoder(cause.full_message())
    }
}

/// Returns [`Error::BadCall`] with the message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::BadCall(format!($($message)+)));
        }
    };
}
pub(crate) use require;
