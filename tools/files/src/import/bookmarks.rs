//! How far each import has come, kept in the store by the same commits as its rows.
//!
//! The bookmarks are spread over sixteen states, so that the table of states stays short and a
//! commit rewrites only a little, even after many thousands of files.

use std::collections::{BTreeMap, BTreeSet};

use dormouse::{Bookmark, Bookmarks, Snapshot, Transaction};

use crate::Result;
use crate::error::Context;

const PREFIX: &str = "dormouse.imports.";
const STATES: usize = 16;

/// The names of the states that do not hold bookmarks.
pub fn user_states(snapshot: &Snapshot) -> impl Iterator<Item = &str> {
    snapshot.state_names().filter(|name| is_user_state(name))
}

pub fn is_user_state(name: &str) -> bool {
    !name.starts_with(PREFIX)
}

/// The bookmark of each file, by its fingerprint.
#[derive(Default)]
pub struct FileBookmarks {
    states: [BTreeMap<u128, Bookmark>; STATES],
    changed: BTreeSet<usize>,
}

impl FileBookmarks {
    pub fn read(snapshot: &Snapshot) -> Result<Self> {
        let mut bookmarks = Self::default();
        for (number, state) in bookmarks.states.iter_mut().enumerate() {
            let bytes = match snapshot.sound_state(&name(number)) {
                // Nothing can mend it, so failing would stop every import for good.
                Err(dormouse::Error::Damaged { .. }) => {
                    log::warn!(
                        "part of the record of past imports is damaged, so a file that was \
                         imported before may go in again"
                    );
                    None
                }
                read => read?,
            };
            if let Some(bytes) = bytes {
                *state = serde_json::from_slice(&bytes)
                    .context("the record of past imports cannot be read")?;
            }
        }
        Ok(bookmarks)
    }
}

impl Bookmarks for FileBookmarks {
    fn get(&self, fingerprint: u128) -> Bookmark {
        self.states[fingerprint as usize % STATES].get(&fingerprint).cloned().unwrap_or_default()
    }

    fn set(&mut self, fingerprint: u128, bookmark: Bookmark) {
        self.states[fingerprint as usize % STATES].insert(fingerprint, bookmark);
        self.changed.insert(fingerprint as usize % STATES);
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
