//! A robot's days and nights, and its next start.

use std::path::Path;

use anyhow::Result;
use dormouse::{Memory, MemoryId, Query, Store, VISUAL};
use serde_json::{Value, json};

use crate::data::{Matrix, timed};

/// A prime, which scatters the reinforced memories over the store.
const STRIDE: u64 = 7919;

pub fn days(base: &Matrix, path: &Path, commits: usize, days: usize, crash: bool) -> Result<Value> {
    let store = Store::open(path)?;
    let last_id = store.snapshot().stats().last_id.0;
    let mut seconds = (0..).zip(base.rows().cycle());
    for _ in 0..days {
        for (second, row) in seconds.by_ref().take(commits) {
            let memory = Memory::new().vector(VISUAL, row);
            let mut transaction = store.transaction();
            transaction
                .remember(memory.place(second as f64, 0.0))
                .reinforce(MemoryId(second * STRIDE % last_id + 1));
            transaction.commit()?;
        }
        if !crash {
            store.nrem()?;
        }
    }
    close_or_crash(store, crash)?;
    Ok(Value::Null)
}

pub fn open(path: &Path, queries: &Matrix, crash: bool) -> Result<Value> {
    let query = Query::new(VISUAL, &queries.values[..queries.width]);
    let (store, seconds) =
        timed(|| Store::open(path).and_then(|store| store.recall(query).map(|_| store)))?;
    close_or_crash(store, crash)?;
    Ok(json!({"seconds": seconds}))
}

/// A crash leaves the files as a power cut would, with nothing closed or tidied.
fn close_or_crash(store: Store, crash: bool) -> dormouse::Result<()> {
    let closed = if crash { Ok(()) } else { store.close() };
    std::mem::forget(store);
    closed
}
