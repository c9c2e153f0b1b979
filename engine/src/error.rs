//! The engine's one error type.

/// The result of an engine call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Long work was asked to stop.
    #[error("interrupted")]
    Interrupted,
}
