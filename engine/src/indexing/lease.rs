//! The files that a build reads, lent to it so that the writer can take them back.
//!
//! A removed file keeps its disk space while it is open. A build takes minutes, and meanwhile
//! compaction on a full disk would free nothing. So the build reaches the files only through a
//! lease, which the writer revokes when it runs out of space. The build then fails, and is tried
//! again later.

use std::sync::{PoisonError, RwLock};

use crate::contents::Contents;

#[derive(Default)]
pub(crate) struct Lease(RwLock<Option<Contents>>);

impl Lease {
    pub(super) fn grant(&self, contents: impl FnOnce() -> Contents) {
        // The contents are taken under the lock. Otherwise a revocation could come between, and the
        // lease would keep files that the writer has just removed.
        let mut held = self.0.write().unwrap_or_else(PoisonError::into_inner);
        *held = Some(contents());
    }

    /// Waits for the reads that are under way, and closes the files.
    pub fn revoke(&self) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// Runs a job on the leased contents, or returns `None` if the lease is revoked. The job must
    /// not wait for the writer, which may itself be waiting to revoke.
    pub(super) fn with<T>(&self, job: impl FnOnce(&Contents) -> T) -> Option<T> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).as_ref().map(job)
    }
}
