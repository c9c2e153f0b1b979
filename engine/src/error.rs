//! The engine's one error type.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use crate::{MemoryId, Removals};

/// The result of an engine call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A write that fails changes nothing, except as [`Error::Io`] describes.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// The store has no modality of this name.
    #[error("unknown modality {name:?}; this store has {known:?}")]
    UnknownModality { name: String, known: Vec<String> },
    /// No memory has this id: it never existed, or is forgotten.
    #[error("no memory has id {0}")]
    UnknownId(MemoryId),
    /// No memory has this key.
    #[error("no memory has the key {0:?}")]
    UnknownKey(String),
    /// A condition has a mistake. Its `position` counts characters from 1.
    #[error("at character {position} of the condition: {problem}\n{excerpt}")]
    Condition { position: usize, problem: String, excerpt: String },
    /// The call would compare or transform places that lie in different frames. The empty name
    /// stands for places that have no frame.
    #[error("places lie in several frames, {frames:?}; name the one that is meant")]
    AmbiguousFrame { frames: Vec<String> },
    /// A vector is longer or shorter than its modality's width.
    #[error("modality {modality:?} has width {expected}, but the vector has width {found}")]
    WrongWidth { modality: String, expected: usize, found: usize },
    /// Distances between the vectors of two encoders mean nothing.
    #[error("modality {modality:?} holds vectors of encoder {expected:?}, not of {found:?}")]
    WrongEncoder { modality: String, expected: String, found: String },
    /// Some other argument cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// An argument is past one of the [`limits`](crate::limits).
    #[error("{what} is {size}, over the limit of {limit}")]
    TooLarge { what: &'static str, size: usize, limit: usize },

    /// The path holds no store, and none was made there.
    #[error("{} is not a Dormouse store: {reason}", path.display())]
    NotAStore { path: PathBuf, reason: &'static str },
    /// A later release wrote the store. It is left untouched.
    #[error("{} has format {found}, but this release reads up to format {}; upgrade Dormouse", path.display(), crate::FORMAT_VERSION)]
    NewerFormat { path: PathBuf, found: u64 },
    /// Another writer has the store open, and one of the two
    /// [must be the only one](crate::Builder::exclusive). Read-only opening still works.
    #[error("{} is locked: another writer has it open, and only one may", path.display())]
    Locked { path: PathBuf },
    /// Another handle holds this [claim](crate::Store::claim).
    #[error("{} is locked: another program is using its {name}", path.display())]
    Claimed { path: PathBuf, name: String },
    /// Another writer has not ended its commit within the
    /// [time allowed](crate::Builder::busy_timeout). Nothing was written.
    #[error(
        "{} is busy: another process has not ended its commit in {timeout:?}; it may have been \
         stopped, for example by Ctrl-Z or a debugger", path.display()
    )]
    Busy { path: PathBuf, timeout: Duration },
    /// The store was opened for reading.
    #[error("the store is open read-only")]
    ReadOnly,
    /// [`Store::close`](crate::Store::close) has been called.
    #[error("the store is closed")]
    Closed,

    /// Stored bytes fail their checksum or are missing. A damaged record costs only itself. If a
    /// store does not open, [`salvage`](crate::Builder::salvage) copies out what is sound.
    #[error("{} is damaged: {what}", path.display())]
    Damaged { path: PathBuf, what: String },
    /// The disk has no room for the write. Forgetting still works, and frees some.
    #[error("the disk is full: no space left for {}", path.display())]
    DiskFull { path: PathBuf },
    /// What cannot be forgotten leaves no room for the write.
    #[error(
        "the write does not fit in the budget of {bytes_max} bytes beside what must stay; \
         write less at once, unpin some memories, or raise the budget"
    )]
    /// The write does not fit in the budget, even with everything evicted that may be.
    BudgetFull { bytes_max: u64 },
    /// States would leave memories too little of the budget. A state counts with both of its kept
    /// versions, and the largest with a third while that is written.
    #[error(
        "a budget of {bytes_max} bytes cannot hold both the states, which need {state_bytes} \
         bytes, and memories; a budget of {}MB would do", bytes_enough.div_ceil(1_000_000)
    )]
    BudgetTooSmall { bytes_max: u64, state_bytes: u64, bytes_enough: u64 },
    /// New settings would remove something at once, and were not forced. See
    /// [`Transaction::force_configure`](crate::Transaction::force_configure) and
    /// [`Builder::force_settings`](crate::Builder::force_settings).
    #[error("these settings would remove {removals} at once; force them to go ahead")]
    WouldRemove { removals: Removals },
    /// The recorder is given writes faster than the disk takes them. This one was not queued.
    #[error("the recorder's backlog of {bytes_max} bytes is full: {cause}")]
    BacklogFull { bytes_max: usize, cause: String },
    /// The operating system refused. If that happened while a commit was being made durable, the
    /// commit may be found, whole, after reopening, and until then writes give [`Error::Failed`].
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    /// A sync has failed or a commit has panicked, so it is unknown what the disk holds. Reopen the
    /// store to write again. Reading still works.
    #[error("the store takes no writes until it is reopened, because one failed: {cause}")]
    Failed { cause: String },
    /// The progress callback, or the flag of [`Rows::stop_on`](crate::Rows::stop_on), stopped long
    /// work.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// Whether stored bytes are lost. It is false for an error that may pass, such as too many open
    /// files.
    pub fn is_damage(&self) -> bool {
        /// `EIO`, and Linux's `EBADMSG` and `EUCLEAN`, by which file systems report corruption.
        const MEDIA_ERRORS: &[i32] = if cfg!(target_os = "linux") { &[5, 74, 117] } else { &[5] };
        match self {
            Self::Io { cause, .. } => {
                cause.raw_os_error().is_some_and(|code| MEDIA_ERRORS.contains(&code))
            }
            error => matches!(error, Self::Damaged { .. }),
        }
    }

    pub(crate) fn is_out_of_room(&self) -> bool {
        matches!(self, Self::DiskFull { .. } | Self::BudgetFull { .. })
    }

    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if cause.kind() == io::ErrorKind::NotFound)
    }
}

/// Returns [`Error::Invalid`] with the message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;

/// Turns the [`Error::Damaged`] of a read into `None`, for callers that skip damaged memories. The
/// read has set the record aside by then. Other errors are passed on.
pub fn if_sound<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(Error::Damaged { .. }) => Ok(None),
        read => read.map(Some),
    }
}

/// Turns the error of a full disk or a full budget into `None`.
pub(crate) fn if_room<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_out_of_room() => Ok(None),
        result => result.map(Some),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_bad_sector_is_damage_and_too_many_open_files_are_not() {
        let error = |code| super::Error::Io {
            path: "log".into(),
            cause: std::io::Error::from_raw_os_error(code),
        };
        assert_eq!([5, 24].map(|code| error(code).is_damage()), [true, false]);
    }
}
