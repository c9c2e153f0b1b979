//! All that is printed: results on standard output, and messages on standard error.

mod flags;
pub mod memories;
mod messages;
mod output;
pub mod progress;
mod table;
mod text;

pub use dormouse_files::text::count;
pub use messages::{note, show_error, show_notes, show_warnings};
pub use output::{Output, PipeClosed};
pub use table::{Align, Table};
pub use text::{escaped, fields, merge_distances, size};
