//! Importing, in two passes.
//!
//! 1. [`Plan::check`] decodes and checks every file, and writes nothing to the store. So bad input
//!    changes nothing. What it has decoded waits in a spool.
//! 2. [`Plan::load`] commits the entries in batches. Each commit also holds a *bookmark*, which says
//!    how many entries of the file are in the store.
//!
//! A bookmark is kept under the file's *fingerprint*, which is a hash of its content and of all
//! else that decides what it imports as. So renaming a file does not import it again. If the power
//! fails after 6,000 of 10,000 rows, the same command finds the bookmark 6,000 and adds the other
//! 4,000.

mod bookmarks;
mod checked_file;
mod format_2;
mod growth;
mod load;
mod meta;
mod placeholder;
mod plan;
mod request;
mod schema;
mod spool;

pub(crate) use bookmarks::is_user_state;
pub use bookmarks::user_states;
pub use load::Imported;
pub use plan::Plan;
pub use request::Request;
pub use spool::working_folder;

/// The [claim](dormouse::Store::claim) to hold from the check to the end of the load, since an
/// import rewrites the bookmarks and recipes that it has read.
pub const CLAIM: &str = "imports";
