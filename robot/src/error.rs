//! The robot's one error type.

pub(crate) use dormouse_brain::require;

/// The result of a call to the robot.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A part that fails while the robot runs is no error: see
/// [`Body::faults`](crate::Body::faults).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// A configuration, a map or an option cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// A part cannot be reached. `key` is its name in the configuration.
    #[error("{key}: {cause}")]
    Wiring { key: String, cause: String },
    /// The operating system refused a thread, a process or a signal handler.
    #[error("the robot cannot be made safe: {0}")]
    System(std::io::Error),
    /// The brain failed.
    #[error(transparent)]
    Brain(#[from] dormouse_brain::Error),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] dormouse::Error),
}

impl Error {
    pub(crate) fn wiring(key: impl ToString, cause: impl ToString) -> Self {
        Self::Wiring { key: key.to_string(), cause: cause.to_string() }
    }
}
