//! Logging each message once, however often its cause recurs.

use std::collections::HashSet;
use std::fmt::Display;

#[derive(Default)]
pub struct LogOnce(HashSet<String>);

impl LogOnce {
    pub fn note(&mut self, text: impl Display) {
        if self.0.insert(text.to_string()) {
            log::info!("{text}");
        }
    }

    pub fn warn(&mut self, text: impl Display) {
        if self.0.insert(text.to_string()) {
            log::warn!("{text}");
        }
    }

    /// Only the first cause is told, since a cause may quote values that differ each time.
    pub fn warn_because(&mut self, text: impl Display, cause: impl Display) {
        if self.0.insert(text.to_string()) {
            log::warn!("{text}: {cause:#}");
        }
    }
}
