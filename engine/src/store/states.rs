//! States that a program keeps as its own notes, such as how far an import has come.

use crate::{Result, Snapshot, Transaction, if_sound};

impl Transaction {
    /// Stores the bytes as both versions of a state. If one is damaged, a reader then falls back on
    /// the same bytes and not on outdated ones.
    pub fn put_state_twice(&mut self, name: &str, bytes: impl Into<Vec<u8>>) -> &mut Self {
        let bytes = bytes.into();
        self.put_state(name, bytes.clone()).put_state(name, bytes)
    }
}

impl Snapshot {
    /// As [`sound_state`](Self::sound_state), but a state with no sound version counts as one that
    /// was never saved. The damage is logged and counted in [`stats`](Self::stats).
    ///
    /// # Errors
    /// If the disk cannot be read.
    pub fn state_unless_lost(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(if_sound(self.sound_state(name))?.flatten())
    }
}
