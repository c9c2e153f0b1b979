//! A store as a stream of items, and a store from such a stream.
//!
//! Export, import, salvage and a fleet's pull all copy a store. They differ only in where the
//! stream comes from or goes to, so each converts between its own format and [`Item`](crate::Item),
//! and leaves the rest to [`Snapshot::items`](crate::Snapshot::items) and [`Restore`].
//!
//! A stream has one header, then the memories by rising id, the steps from the oldest on, and the
//! states. It says what the store holds, and nothing about its files or its commits.

mod bookmark;
mod placing;
mod read;
mod restore;

pub use bookmark::{Bookmark, Bookmarks};
pub use restore::{Restore, Restored};
