//! How far each import has come, kept in the store by the same commits as its rows.
//!
//! The marks are spread over sixteen states, so that the table of states stays short and a commit
//! rewrites only a little, even after many thousands of files.

use dormouse::Snapshot;

const PREFIX: &str = "dormouse.imports.";

/// The names of the states that are not marks.
pub fn user_states(snapshot: &Snapshot) -> impl Iterator<Item = &str> {
    snapshot.state_names().filter(|name| !name.starts_with(PREFIX))
}
