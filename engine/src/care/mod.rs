//! Care of a store: checking it, copying it, and saving what is left of it. None of these writes
//! to the original, so all work beside a live writer and on a read-only mount.

mod backup;
mod choice;
mod draft;
mod remains;
mod salvage;
mod search;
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

/// Notes a failed read and goes on. To a user, a sector that cannot be read is damage too.
fn noting<T>(damage: &mut Vec<Damage>, result: Result<T>) -> Result<Option<T>> {
    let (path, what) = match result {
        Ok(value) => return Ok(Some(value)),
        Err(error) if !error.is_damage() => return Err(error),
        Err(Error::Damaged { path, what }) => (path, what),
        Err(Error::Io { path, cause }) => (path, cause.to_string()),
        Err(error) => return Err(error),
    };
    let new = Damage { path, what };
    if damage.last() != Some(&new) {
        damage.push(new);
    }
    Ok(None)
}
