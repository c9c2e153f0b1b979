//! How far each import has come, kept in the store by the same commits as its rows.
//!
//! The marks are spread over sixteen states, so that the table of states stays short and a commit
//! rewrites only a little, even after many thousands of files.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use dormouse::{Error, Snapshot, Transaction};
use serde::{Deserialize, Serialize};

const PREFIX: &str = "dormouse.imports.";
const STATES: usize = 16;

/// The names of the states that are not marks.
pub fn user_states(snapshot: &Snapshot) -> impl Iterator<Item = &str> {
    snapshot.state_names().filter(|name| !name.starts_with(PREFIX))
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Mark {
    /// How many of the file's entries are in the store.
    pub done: u64,
    /// For an export: from which of its ids on, what is added to them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shifts: Vec<(u64, u64)>,
}

/// By the hash of a file and of all else that decides what it imports as.
#[derive(Default)]
pub struct Marks {
    states: [BTreeMap<u128, Mark>; STATES],
    changed: BTreeSet<usize>,
}

impl Marks {
    pub fn read(snapshot: &Snapshot) -> Result<Self> {
        let mut marks = Self::default();
        for (number, state) in marks.states.iter_mut().enumerate() {
            let bytes = match snapshot.sound_state(&name(number)) {
                // Nothing can mend it, so failing would stop every import for good.
                Err(Error::Damaged { .. }) => {
                    log::warn!(
                        "part of the record of past imports is damaged, so a file that was \
                         imported before may go in again"
                    );
                    None
                }
                read => read?,
            };
            if let Some(bytes) = bytes {
                *state = serde_json::from_slice(&bytes).context("the record of past imports")?;
            }
        }
        Ok(marks)
    }

    pub fn get(&self, hash: u128) -> Mark {
        self.states[hash as usize % STATES].get(&hash).cloned().unwrap_or_default()
    }

    pub fn set(&mut self, hash: u128, mark: Mark) {
        self.states[hash as usize % STATES].insert(hash, mark);
        self.changed.insert(hash as usize % STATES);
    }

    /// Adds what has changed to the transaction.
    pub fn write(&mut self, transaction: &mut Transaction) -> Result<()> {
        for number in std::mem::take(&mut self.changed) {
            // An older version would claim too little, so the one to fall back on is a copy.
            let bytes = serde_json::to_vec(&self.states[number])?;
            transaction.put_state(name(number), bytes.clone()).put_state(name(number), bytes);
        }
        Ok(())
    }
}

fn name(number: usize) -> String {
    format!("{PREFIX}{number:x}")
}
