//! The crate's one error type.

use std::fmt::Display;
use std::io;

/// The result of a call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why recording cannot start or go on. A bad message is no error: it is logged and counted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One of ROS's environment variables has a value that cannot be used.
    #[error("{0}")]
    Environment(String),
    /// The graph cannot be joined, or a topic in it cannot be opened.
    #[error("{0}")]
    Network(String),
    /// The topic has no type that makes memories or poses, or the selection leaves it out.
    #[error("{name}, of type {type_name}, is not recorded")]
    #[allow(missing_docs, reason = "the message shows what the fields mean")]
    NotRecorded { name: String, type_name: String },
    /// The encoder cannot be loaded, or does not suit the store.
    #[error("{0}")]
    Encoder(String),
    /// The store takes no more writes.
    #[error(transparent)]
    Store(#[from] dormouse::Error),
    /// The operating system would not start an encoder's thread.
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
}

impl Error {
    pub(crate) fn network(cause: impl Display) -> Self {
        Self::Network(cause.to_string())
    }
}

impl From<dormouse_encoders::Error> for Error {
    fn from(cause: dormouse_encoders::Error) -> Self {
        Self::Encoder(cause.full_message())
    }
}

impl From<dormouse_ros::Error> for Error {
    /// Making a sense is the only call of that crate whose failure is not merely counted.
    fn from(cause: dormouse_ros::Error) -> Self {
        Self::Encoder(cause.to_string())
    }
}
