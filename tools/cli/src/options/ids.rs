//! The arguments of `pin`, `unpin` and `reinforce`.

use std::path::PathBuf;

use anyhow::Result;
use dormouse::{MemoryId, Transaction};
use serde_json::json;

use crate::open;
use crate::terminal::{Output, count};

/// A store and some of its memories.
#[derive(clap::Args)]
pub struct MemoryIds {
    /// The store's folder
    store: PathBuf,
    /// The ids of the memories
    #[arg(value_name = "ID", required = true)]
    ids: Vec<u64>,
}

impl MemoryIds {
    /// Changes them all in one transaction, and reports how many with the verb `done`.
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
