//! The files that a build reads, on terms that let the writer take them back.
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
        // Taken under the lock, so that no revocation comes between.
        let mut held = self.0.write().unwrap_or_else(PoisonError::into_inner);
        *held = Some(contents());
    }

    /// Waits for the reads that are under way, and closes the files.
    pub fn revoke(&self) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// `None` if the lease is revoked. The job must not wait for the writer.
    pub(super) fn with<T>(&self, job: impl FnOnce(&Contents) -> T) -> Option<T> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).as_ref().map(job)
    }
}
