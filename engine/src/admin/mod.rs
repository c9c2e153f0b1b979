//! Checking a store, backing it up, and salvaging a damaged one. None of these writes to the
//! original, so all work beside a live writer and on a read-only mount.
//!
//! Salvage has three steps. [`remains`] gathers what the log and the files still say, with
//! [`search`] and [`updates`]. [`choice`] picks the last committed version of each record.
//! [`salvage`] then restores those into a new store, on an [`unfinished`] disk.

mod backup;
mod choice;
mod remains;
mod salvage;
mod search;
mod unfinished;
mod updates;
mod verify;

use std::fmt;
use std::path::PathBuf;

pub use salvage::Salvage;
pub use verify::Verification;

use crate::{Error, Result};

/// Something that is wrong with one file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Damage {
    /// The file.
    pub path: PathBuf,
    /// What is wrong, and with which memory, step or state if that is known.
    pub what: String,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.what)
    }
}

impl Damage {
    /// The damage that an error reports, if any. A sector that cannot be read counts as damage too.
    fn of(error: &Error) -> Option<Self> {
        let (path, what) = match error {
            Error::Damaged { path, what } => (path, what.clone()),
            Error::Io { path, cause } if error.is_damage() => (path, cause.to_string()),
            _ => return None,
        };
        Some(Self { path: path.clone(), what })
    }
}

/// If a read has found damage, notes that and returns `None`.
fn noting<T>(damage: &mut Vec<Damage>, read: Result<T>) -> Result<Option<T>> {
    let error = match read {
        Ok(value) => return Ok(Some(value)),
        Err(error) => error,
    };
    let new = Damage::of(&error).ok_or(error)?;
    if damage.last() != Some(&new) {
        damage.push(new);
    }
    Ok(None)
}
