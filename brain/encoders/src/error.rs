//! The error of loading an encoder, of running it, and of choosing its modality.

/// The result of a call to an [`Encoder`](crate::Encoder) or a [`Catalogue`](crate::Catalogue).
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Some errors have a [`source`](std::error::Error::source), so print that too.
///
/// An option that a message names is a field of [`Choices`](crate::Choices).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// This picture or text cannot be encoded. Others still can.
    #[error("{0}")]
    Input(String),
    /// No modality fits the encoder, or several do. The user must choose another, or one of them.
    #[error("{0}")]
    Modality(String),
    /// The model's files are missing, damaged, or of a kind that is not supported.
    #[error("{0}")]
    Model(String),
    /// A file of the model could not be downloaded. The call can be made again.
    #[error(
        "encoder {model:?}: there is no such folder, and {file} could not be downloaded. Check the \
         name and the network, and set HF_TOKEN if the model is private. Or run `hf download \
         {model} --local-dir FOLDER` on another machine, copy the folder here, and give it as the \
         encoder. The cause"
    )]
    Download { model: String, file: String, source: Box<dyn std::error::Error + Send + Sync> },
    /// The model that made a modality's vectors cannot be loaded from where it was.
    #[error(
        "{modality:?} needs the model {model:?} (if it has moved, put it back or give it as \
         the option `encoder`)"
    )]
    StoredModel { modality: String, model: String, source: Box<Error> },
    /// The store failed, or a built-in encoder refused its input.
    #[error(transparent)]
    Store(#[from] dormouse::Error),
}

impl Error {
    /// The message, followed by those of its sources.
    pub fn full_message(&self) -> String {
        let causes =
            std::iter::successors(Some(self as &dyn std::error::Error), |cause| cause.source());
        causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
    }
}

#[cfg(feature = "models")]
impl Error {
    /// For `map_err`: blames one of the model's files.
    pub(crate) fn in_file<Cause: std::fmt::Display>(file: &str) -> impl Fn(Cause) -> Self {
        move |cause| Self::Model(format!("{file}: {cause}"))
    }

    /// Adds the model's hub name or folder to an error about its files.
    pub(crate) fn of_model(self, origin: &str) -> Self {
        match self {
            Self::Model(cause) => Self::Model(format!("encoder {origin:?}: {cause}")),
            other => other,
        }
    }
}

/// Returns an error of the given variant, with a formatted message.
macro_rules! fail {
    ($variant:ident, $($message:tt)+) => {
        return Err($crate::Error::$variant(format!($($message)+)))
    };
}
pub(crate) use fail;

/// Calls [`fail`] unless the condition holds.
#[cfg(any(feature = "models", feature = "pictures"))]
macro_rules! require {
    ($condition:expr, $($error:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            $crate::error::fail!($($error)+);
        }
    };
}
#[cfg(any(feature = "models", feature = "pictures"))]
pub(crate) use require;
