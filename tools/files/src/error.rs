//! The crate's one error type, and helpers that say where in a file an error lies.

use std::fmt::Display;
use std::io::{self, ErrorKind};

use crate::text::count;

/// The result of a call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an import, an export or the reading of a file failed.
///
/// A message begins with the file, and with the line or row if there is one. An option that it
/// names is a field of [`Options`](crate::sources::Options) or of the request.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is malformed, damaged, too large, or in a format that is not read. It has to be
    /// mended, converted or left out.
    #[error("{0}")]
    BadInput(String),
    /// The input is sound, but the options are missing a choice, or do not suit the input or the
    /// store. The message says which option would work.
    #[error("{0}")]
    BadOptions(String),
    /// A file changed while it was read. The same call may work once nothing writes to the file.
    #[error("{0}")]
    Changed(String),
    /// A pretrained model cannot be downloaded or loaded.
    #[error("{0}")]
    Encoder(String),
    /// The operating system refused to read or to write a file.
    #[error(transparent)]
    Io(io::Error),
    /// The store refused, or could not be read.
    #[error(transparent)]
    Store(#[from] dormouse::Error),
    /// The store refused to commit a line of a [`stream`](crate::stream). It has the lines before
    /// it.
    #[error("line {line}: {cause}")]
    Refused {
        /// The line's number, counting from 1.
        line: u64,
        /// Why the commit failed.
        cause: dormouse::Error,
    },
    /// An import failed after it had committed some memories. Running it again adds only the rest.
    #[error(
        "stopped after {}; the same command goes on from there: {cause}",
        count(*added, "memory")
    )]
    Stopped {
        /// How many memories it had added.
        added: usize,
        /// What stopped it.
        cause: Box<Error>,
    },
}

impl Error {
    /// The engine's own error, if that is the cause.
    pub fn store_error(&self) -> Option<&dormouse::Error> {
        match self {
            Self::Store(cause) | Self::Refused { cause, .. } => Some(cause),
            Self::Stopped { cause, .. } => cause.store_error(),
            _ => None,
        }
    }

    pub(crate) fn bad_input(cause: impl Display) -> Self {
        Self::BadInput(cause.to_string())
    }

    /// The same kind of error with another message. An error of the engine becomes
    /// [`BadInput`](Self::BadInput), since only its checks of the input get a place in a file.
    pub(crate) fn reworded(self, reword: impl FnOnce(&Self) -> String) -> Self {
        let message = reword(&self);
        match self {
            Self::BadInput(_) | Self::Store(_) | Self::Refused { .. } | Self::Stopped { .. } => {
                Self::BadInput(message)
            }
            Self::BadOptions(_) => Self::BadOptions(message),
            Self::Changed(_) => Self::Changed(message),
            Self::Encoder(_) => Self::Encoder(message),
            Self::Io(cause) => Self::Io(io::Error::new(cause.kind(), message)),
        }
    }

    /// Puts a place such as `log.csv, line 7` in front of the message.
    pub(crate) fn context(self, place: impl Display) -> Self {
        self.reworded(|cause| format!("{place}: {cause}"))
    }
}

impl From<dormouse_encoders::Error> for Error {
    fn from(cause: dormouse_encoders::Error) -> Self {
        match cause {
            dormouse_encoders::Error::Input(message) => Self::BadInput(message),
            dormouse_encoders::Error::Modality(message) => Self::BadOptions(message),
            dormouse_encoders::Error::Store(cause) => Self::Store(cause),
            _ => Self::Encoder(cause.full_message()),
        }
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        match cause.kind() {
            // Decoders report cut and damaged input in this way.
            ErrorKind::UnexpectedEof | ErrorKind::InvalidData => Self::bad_input(cause),
            _ => Self::Io(cause),
        }
    }
}

impl From<dormouse_ros::Error> for Error {
    fn from(cause: dormouse_ros::Error) -> Self {
        match cause {
            dormouse_ros::Error::Encoder(message) => Self::Encoder(message),
            _ => Self::bad_input(cause),
        }
    }
}

/// Lets `?` turn the errors of parsers into [`Error::BadInput`].
macro_rules! from_parser_errors {
    ($($(#[$attribute:meta])* $error:ty,)*) => {$(
        $(#[$attribute])*
        impl From<$error> for Error {
            fn from(cause: $error) -> Self {
                Self::bad_input(cause)
            }
        }
    )*};
}

from_parser_errors! {
    csv::Error,
    jiff::Error,
    mcap::McapError,
    #[cfg(feature = "parquet")]
    parquet::errors::ParquetError,
    rusqlite::Error,
    serde_json::Error,
    std::str::Utf8Error,
    #[cfg(feature = "compressed-sound")]
    symphonia::core::errors::Error,
    yaml_rust2::ScanError,
    zip::result::ZipError,
}

/// Adds words in front of an error, or makes [`Error::BadInput`] of a `None`.
pub(crate) trait Context<T>: Sized {
    fn with_context<C: Display>(self, context: impl FnOnce() -> C) -> Result<T>;

    fn context(self, context: impl Display) -> Result<T> {
        self.with_context(|| context)
    }
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn with_context<C: Display>(self, context: impl FnOnce() -> C) -> Result<T> {
        self.map_err(|cause| cause.into().context(context()))
    }
}

impl<T> Context<T> for Option<T> {
    fn with_context<C: Display>(self, context: impl FnOnce() -> C) -> Result<T> {
        self.ok_or_else(|| Error::bad_input(context()))
    }
}

/// Returns an error with a formatted message: `bail!("…")` for [`Error::BadInput`], and
/// `bail!(BadOptions, "…")` for another variant.
macro_rules! bail {
    ($variant:ident, $($message:tt)+) => {
        return Err($crate::Error::$variant(format!($($message)+)))
    };
    ($($message:tt)+) => {
        $crate::error::bail!(BadInput, $($message)+)
    };
}
pub(crate) use bail;

/// Does as [`bail!`] does, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            $crate::error::bail!($($message)+);
        }
    }};
}
pub(crate) use require;
