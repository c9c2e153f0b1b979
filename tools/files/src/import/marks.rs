//! How far each import has come, kept in the store by the same commits as its rows.
//!
//! The marks are spread over sixteen states, so that the table of states stays short and a commit
//! rewrites only a little, even after many thousands of files.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use dormouse::{Bookmark, Bookmarks, Error, Snapshot, Transaction};

const PREFIX: &str = "dormouse.imports.";
const STATES: usize = 16;

/// The names of the states that are not marks.
pub fn user_states(snapshot: &Snapshot) -> impl Iterator<Item = &str> {
    snapshot.state_names().filter(|name| is_user_state(name))
}

pub fn is_user_state(name: &str) -> bool {
    !name.starts_with(PREFIX)
}

/// By the hash of a file and of all else that decides what it imports as.
#[derive(Default)]
pub struct Marks {
    states: [BTreeMap<u128, Bookmark>; STATES],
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
}

impl Bookmarks for Marks {
    fn get(&self, hash: u128) -> Bookmark {
        self.states[hash as usize % STATES].get(&hash).cloned().unwrap_or_default()
    }

    fn set(&mut self, hash: u128, bookmark: Bookmark) {
        self.states[hash as usize % STATES].insert(hash, bookmark);
        self.changed.insert(hash as usize % STATES);
    }

    fn write(&mut self, transaction: &mut Transaction) {
        for number in std::mem::take(&mut self.changed) {
            let json = serde_json::to_vec(&self.states[number]).expect("it is plain data");
            transaction.put_state_twice(&name(number), json);
        }
    }
}

fn name(number: usize) -> String {
    format!("{PREFIX}{number:x}")
}
