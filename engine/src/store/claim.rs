//! Claims: named locks that keep a job to one program at a time, while others go on writing.

use super::Store;
use crate::disk::{Lock, Sharing};
use crate::error::require;
use crate::format::names::{INDEXER_CLAIM, WRITER_CLAIM};
use crate::{Error, Result};

const NAME_BYTES_MAX: usize = 64;

/// The sole right to a job in a store, until this is dropped or its process ends.
#[derive(Debug)]
#[must_use = "dropping a claim ends it"]
pub struct Claim {
    _lock: Option<Lock>,
}

impl Claim {
    /// The claim of a program whose steps must follow each other in the replay log. A brain holds
    /// it, and so does a [`Restore`](crate::Restore) that brings steps.
    pub const STEPS: &str = "steps";
}

impl Store {
    /// Takes the claim of this name, which only one holder can have at a time. It stops no write:
    /// programs use it to agree on who keeps a state, as a brain does with the claim `brain`. What
    /// the last holder committed is visible once this returns.
    ///
    /// # Errors
    /// [`Error::Claimed`] at once if it is held, and [`Error::ReadOnly`]. A name has up to 64
    /// lower-case letters, digits and hyphens, and is not `writer` or `indexer`.
    pub fn claim(&self, name: &str) -> Result<Claim> {
        let is_plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
        require!(
            (1..=NAME_BYTES_MAX).contains(&name.len()) && name.bytes().all(is_plain),
            "a claim's name needs 1 to {NAME_BYTES_MAX} lower-case letters, digits and hyphens"
        );
        require!(
            ![WRITER_CLAIM, INDEXER_CLAIM].contains(&name),
            "the claim {name:?} is the store's own"
        );
        if self.options().read_only {
            return Err(Error::ReadOnly);
        }
        let lock = self.folder().claim(name, Sharing::Exclusive).map_err(|error| match error {
            Error::Locked { path } => Error::Claimed { path, name: name.into() },
            error => error,
        })?;
        // The claim's file could not be made. That is safe only if no other process can write.
        if lock.is_none() && self.connection().takes_turns() {
            return Err(Error::DiskFull { path: self.path().into() });
        }
        self.refresh().map(|()| Claim { _lock: lock })
    }
}
