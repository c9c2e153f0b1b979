//! The brain's one error type.

use crate::network::Shape;

/// The result of a call to the brain.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// A setting or an argument cannot be used. Nothing has changed.
    #[error("{0}")]
    Invalid(String),
    /// A file of weights cannot be used.
    #[error("unusable weights: {0}")]
    Weights(String),
    /// The store's brain is not the one that was asked for. Its checkpoint is kept.
    #[error("the store's brain has {stored}, not {wanted}; use that size, or another store")]
    OtherShape { stored: Shape, wanted: Shape },
    /// The size fits, but the inputs would mean something else. The checkpoint is kept.
    #[error(
        "the store's brain has the inputs [{stored}], not [{wanted}]; use those, or another store"
    )]
    OtherInputs { stored: String, wanted: String },
    /// The store lacks a modality of its brain, and has an unused one just like it.
    #[error(
        "the brain needs the modality {name:?}, which seems to have been renamed to {found:?}; \
         rename it back, or go on without its vectors by dropping it or adding a new {name:?}"
    )]
    ModalityRenamed { name: String, found: String },
    /// A modality was taken from under an open brain.
    #[error(
        "the brain needs the modality {name:?}, which has been renamed or dropped; rename it \
         back, or open the brain again"
    )]
    ModalityGone { name: String },
    /// No version of the checkpoint can be read. They are kept.
    #[error("the brain's checkpoint cannot be restored: {0}")]
    Checkpoint(String),
    /// No version of a [state](crate::state) can be read. They are kept.
    #[error("the store's state {name:?} cannot be read: {cause}")]
    State { name: String, cause: String },
    /// Training made a weight infinite. The brain still thinks, on the last good weights.
    #[error("learning has stopped, because a weight is no longer finite; lower the learning rate")]
    Diverged,
    /// The learner's thread could not be started, or has panicked.
    #[error("the learner's thread is not running")]
    LearnerGone,
    /// The store failed.
    #[error(transparent)]
    Store(#[from] dormouse::Error),
}

/// Returns the calling crate's `Error::Invalid` with the message unless the condition holds.
#[doc(hidden)]
#[macro_export]
#[allow(clippy::crate_in_macro_def, reason = "the robot's crate uses it with its own error")]
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
