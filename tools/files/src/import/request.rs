//! What an import is asked to do.

use std::path::PathBuf;

use dormouse::Snapshot;

use crate::progress::Progress;
use crate::sources::{FileKind, Input, Options};

/// Up to this many values, one recall that scans the store is as quick as one that loads its index.
const SCANNED_VALUES_MAX: usize = 16_000_000;

/// What the user asked for.
pub struct Request {
    /// The store's folder, which need not exist yet.
    pub store: PathBuf,
    /// What to import.
    pub files: Vec<Input>,
    /// A table with a row for each memory.
    pub meta: Option<PathBuf>,
    /// How to read the files.
    pub options: Options,
    /// Whether files that are imported already go in again.
    pub again: bool,
    /// Called as the work goes on.
    pub progress: Progress,
}

impl Request {
    /// Whether to build the indexes as soon as the import is in the `store`.
    ///
    /// An index takes longer to build than recordings take to read, and the next sleep builds it
    /// anyway. So it is built at once only for a large store, or for ready-made vectors, which are
    /// usually imported to be searched in bulk.
    pub fn wants_indexes(&self, store: &Snapshot) -> bool {
        let has_vectors = |file: &Input| matches!(file.kind, FileKind::Npy | FileKind::JsonLines);
        let width = store.modalities().iter().map(|modality| modality.width).max().unwrap_or(0);
        self.files.iter().any(has_vectors) || store.stats().memories * width > SCANNED_VALUES_MAX
    }
}
