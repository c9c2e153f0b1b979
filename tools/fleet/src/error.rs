//! The crate's one error type.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use parquet::errors::ParquetError;

/// The result of a call to this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. No message holds a credential.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// The store failed.
    #[error(transparent)]
    Store(#[from] dormouse::Error),
    /// A URL, a name or a variable cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// The destination refused, or could not be reached. The call can be made again.
    #[error("{0}")]
    Destination(String),
    /// What the destination holds is not what was pushed.
    #[error("the destination is damaged: {0}")]
    Damaged(String),
    /// The push would overwrite a history that is not this store's. Push under another name.
    #[error("robot {robot:?} at the destination is not an earlier state of this store: {why}")]
    Diverged { robot: String, why: String },
    /// The push could undo what another copy of the store has pushed. Push under another name, or
    /// set [`Push::whole`](crate::Push::whole) if this copy is to take the other's place.
    #[error(
        "robot {robot:?} was last pushed from another copy of this store, and this push could \
         undo that copy's changes"
    )]
    OtherCopy { robot: String },
    /// No robot was named, and the destination has several.
    #[error("the destination has {} robots", robots.len())]
    SeveralRobots { robots: Vec<String> },
    /// A pull would overwrite what is there.
    #[error("{} holds something else, and is left as it is", path.display())]
    Occupied { path: PathBuf },
    /// A local file failed.
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

impl Error {
    pub(crate) fn damaged(what: impl Display) -> Self {
        Self::Damaged(what.to_string())
    }

    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}

/// Only for writing. A file that cannot be parsed is [`Error::Damaged`].
#[doc(hidden)]
impl From<ParquetError> for Error {
    fn from(cause: ParquetError) -> Self {
        Self::Destination(format!("encoding Parquet: {cause}"))
    }
}

/// An error's message, followed by those of its causes that it does not quote already.
pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |error| error.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
