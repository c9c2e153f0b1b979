//! The brain's one error type.

/// The result of a call to the brain.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file of weights cannot be used.
    #[error("unusable weights: {0}")]
    Weights(String),
}
