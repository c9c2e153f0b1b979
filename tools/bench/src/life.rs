//! A robot's days and nights, and its next start.

use std::path::Path;

use anyhow::Result;
use dormouse::{Memory, MemoryId, Query, Store, VISUAL};
use serde_json::{Value, json};

use crate::data::{Matrix, timed};

pub fn days(base: &Matrix, path: &Path, commits: usize, days: usize, die: bool) -> Result<Value> {
    let store = Store::open(path)?;
    let known = store.snapshot().stats().last_id.0;
    let mut seconds = (0..).zip(base.rows().cycle());
    for _ in 0..days {
        for (second, row) in seconds.by_ref().take(commits) {
            let memory = Memory::new().vector(VISUAL, row);
            let mut transaction = store.transaction();
            transaction
                .remember(memory.place(second as f64, 0.0))
                .reinforce(MemoryId(second * 7919 % known + 1));
            transaction.commit()?;
        }
        if !die {
            store.nrem()?;
        }
    }
    leave(store, die)?;
    Ok(Value::Null)
}

pub fn open(path: &Path, queries: &Matrix, die: bool) -> Result<Value> {
    let query = Query::new(VISUAL, &queries.values[..queries.width]);
    let (store, seconds) =
        timed(|| Store::open(path).and_then(|store| store.recall(query).map(|_| store)))?;
    leave(store, die)?;
    Ok(json!({"seconds": seconds}))
}

/// Dying leaves the files as a cut would, with nothing closed or tidied.
fn leave(store: Store, die: bool) -> dormouse::Result<()> {
    let closed = if die { Ok(()) } else { store.close() };
    std::mem::forget(store);
    closed
}
