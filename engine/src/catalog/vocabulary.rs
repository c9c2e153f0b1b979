//! The names of fields and frames that a store has used, for checking conditions.
//!
//! The name of a field stays known while the store is open, even if no memory has it any more.

use std::sync::Arc;

use crate::Kind;
use crate::format::Labels;
use crate::format::codec::{kind_number, kind_of};

#[derive(Clone, Default)]
pub(crate) struct Vocabulary {
    /// By rising name, each with a bit for every kind that it has had.
    fields: Arc<Vec<(String, u8)>>,
    /// By rising name, each with its number of places. The empty name is no frame.
    frames: Arc<Vec<(String, usize)>>,
}

impl Vocabulary {
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.fields.iter().map(|(name, _)| name.as_str())
    }

    /// The kinds of value that a field has had. Empty if the name is unknown.
    pub fn kinds(&self, name: &str) -> Vec<Kind> {
        let bits = self.position(name).map_or(0, |at| self.fields[at].1);
        Kind::ALL.into_iter().filter(|kind| bits >> kind_number(*kind) & 1 == 1).collect()
    }

    pub fn knows(&self, name: &str) -> bool {
        self.position(name).is_ok()
    }

    /// Learns the names and kinds of the fields in `labels`. Returns `None` if a kind is unknown.
    pub(super) fn add_fields(&mut self, labels: &Labels) -> Option<()> {
        for (name, kind) in &labels.fields {
            let bit = 1 << kind_number(kind_of(*kind)?);
            match self.position(name) {
                Ok(at) if self.fields[at].1 & bit != 0 => {}
                Ok(at) => Arc::make_mut(&mut self.fields)[at].1 |= bit,
                Err(at) => Arc::make_mut(&mut self.fields).insert(at, (name.clone(), bit)),
            }
        }
        Some(())
    }

    /// The frames that have places, rising.
    pub fn frames(&self) -> impl ExactSizeIterator<Item = &str> {
        self.frames.iter().map(|(name, _)| name.as_str())
    }

    /// Adds `change` to the number of places in a frame.
    pub(super) fn count_places(&mut self, frame: Option<&str>, change: isize) {
        let frames = Arc::make_mut(&mut self.frames);
        let name = frame.unwrap_or_default();
        let at = frames.binary_search_by_key(&name, |(name, _)| name).unwrap_or_else(|at| {
            frames.insert(at, (name.into(), 0));
            at
        });
        frames[at].1 = frames[at].1.saturating_add_signed(change);
        if frames[at].1 == 0 {
            frames.remove(at);
        }
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.fields.binary_search_by_key(&name, |(name, _)| name)
    }
}
