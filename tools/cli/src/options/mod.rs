//! Options that several commands share.

mod filters;
mod selection;
mod values;

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use dormouse::{MemoryId, Transaction};
pub use dormouse_ask::times::duration;
pub use filters::Filters;
pub use selection::Selection;
use serde_json::json;
pub use values::{assignment, attribute, numbers};

use crate::open;
use crate::terminal::{Output, count};

/// Marks an error as a mistake in the arguments that clap cannot see. The exit code is then 2.
#[derive(Debug)]
pub struct WrongUsage(anyhow::Error);

pub fn wrong_usage(error: impl Into<anyhow::Error>) -> anyhow::Error {
    WrongUsage(error.into()).into()
}

impl WrongUsage {
    pub fn cause(&self) -> &anyhow::Error {
        &self.0
    }
}

impl fmt::Display for WrongUsage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for WrongUsage {}

/// A store and some of its memories.
#[derive(clap::Args)]
pub struct Chosen {
    /// The store's folder
    store: PathBuf,
    /// The memories' ids
    #[arg(value_name = "ID", required = true)]
    ids: Vec<u64>,
}

impl Chosen {
    /// Changes them all in one transaction, and reports how many as `done`.
    pub fn change(
        &self,
        change: fn(&mut Transaction, MemoryId) -> &mut Transaction,
        done: &str,
        output: &mut Output,
    ) -> Result<()> {
        open::writing(&self.store, |store| {
            let mut transaction = store.transaction();
            for id in &self.ids {
                change(&mut transaction, MemoryId(*id));
            }
            Ok(transaction.commit()?)
        })?;
        let changed = self.ids.len();
        let text = format!("{done} {}.", count(changed, "memory"));
        output.report(&json!({ done.to_lowercase(): changed }), text)
    }
}
