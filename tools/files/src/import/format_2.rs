//! Which memories have slept, in an export of format 2.
//!
//! That format does not say so on a memory's own line. A line `{"slept":true}` follows the last
//! memory that has slept, and then a line `{"updated":KEY}` names each one above it that has not.
//! So the first pass of an import gathers these lines, and the second applies them.

use std::collections::HashSet;

use dormouse::Item;

use crate::sources::Entry;

#[derive(Default)]
pub struct SleepLines {
    /// How many entries come before the `slept` line, or 0 if there is none.
    slept_entries: u64,
    updated_keys: HashSet<String>,
}

impl SleepLines {
    /// `number` counts the entries of the file from 0.
    pub fn gather(&mut self, number: u64, entry: &Entry) {
        match entry {
            Entry::Slept => self.slept_entries = number,
            Entry::Updated(key) => {
                self.updated_keys.insert(key.clone());
            }
            Entry::Memory(_) | Entry::Exported(_) => {}
        }
    }

    pub fn apply(&self, number: u64, item: &mut Item) {
        if let Item::Memory { memory, has_slept, .. } = item
            && number < self.slept_entries
        {
            *has_slept = memory.key.as_ref().is_none_or(|key| !self.updated_keys.contains(key));
        }
    }
}
