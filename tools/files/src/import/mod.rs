//! Importing, in two passes.
//!
//! The first, [`Plan::check`], decodes and checks every file and touches no store. The second,
//! [`Plan::load`], commits in batches, each with a mark of how far its file has come, so that a
//! second run adds each row once.

mod format_2;
mod growth;
mod load;
mod marks;
mod meta;
mod plan;
mod postponed;
mod spool;

use std::path::PathBuf;
use std::time::Duration;

pub use load::Tally;
pub(crate) use marks::is_user_state;
pub use marks::user_states;
pub use plan::Plan;
pub use spool::working_folder;

use crate::Progress;
use crate::sources::{Input, Options};

/// The [claim](dormouse::Store::claim) to hold from the check to the end of the load, since an import
/// rewrites the marks and recipes that it has read.
pub const CLAIM: &str = "imports";

/// Work that is slow to repeat is committed this often.
pub(crate) const COMMIT_INTERVAL: Duration = Duration::from_secs(1);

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
    /// Is told how far it has come.
    pub progress: Progress,
}
