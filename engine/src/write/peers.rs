//! What a writer has seen of the other processes that write the same store.

/// A writer counts as alone again after this many commits in a row of its own.
const LONE_COMMITS: u64 = 256;

#[derive(Default)]
pub(super) struct Peers {
    /// The last commit that this writer has read from another.
    last_commit: Option<u64>,
    /// How many memories the others have written or forgotten since this was last taken.
    changes: usize,
}

impl Peers {
    /// Notes that reading the others' commits has led from revision `from` to `to`.
    pub fn note_commits(&mut self, from: u64, to: u64, changes: usize) {
        self.changes += changes;
        if to > from {
            self.last_commit = Some(to);
        }
    }

    /// Whether another writer made one of the commits shortly before `revision`.
    pub fn are_active(&self, revision: u64) -> bool {
        self.last_commit.is_some_and(|last| revision < last + LONE_COMMITS)
    }

    /// Returns whether the others have made at least `count` changes, and if so counts from 0
    /// again.
    pub fn take_changes(&mut self, count: usize) -> bool {
        let are_enough = self.changes >= count;
        if are_enough {
            self.changes = 0;
        }
        are_enough
    }
}
