//! How far a restore has come, so that a second run can go on from there.

use crate::{MemoryId, Transaction};

/// How much of one source is in the store.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Bookmark {
    /// How many of the source's records are in the store.
    pub done: u64,
    /// Each pair is an id of the source, and the amount that is added to the ids from that one on.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Vec::is_empty"))]
    shifts: Vec<(u64, u64)>,
}

/// Where a [`Restore`](super::Restore) keeps the bookmark of each source. The caller chooses the
/// numbers that name the sources, such as a hash of each file.
pub trait Bookmarks {
    /// The bookmark that was set last, or the default for a new source.
    fn get(&self, source: u128) -> Bookmark;
    /// Replaces a source's bookmark.
    fn set(&mut self, source: u128, bookmark: Bookmark);
    /// Adds what was set since the last call to the transaction, which holds the same records.
    /// This and `set` run within the commit, so they must not write to the store themselves.
    fn write(&mut self, transaction: &mut Transaction);
}

impl Bookmark {
    /// Raises the source's ids, from `id` on, by `shift`.
    pub(super) fn shift_from(&mut self, id: u64, shift: u64) {
        self.shifts.push((id, shift));
    }

    /// The id in the store for an id of the source.
    pub(super) fn shifted(&self, id: MemoryId) -> MemoryId {
        let shift = self.shifts.iter().rfind(|(from, _)| *from <= id.0);
        MemoryId(id.0.saturating_add(shift.map_or(0, |(_, shift)| *shift)))
    }

    /// Whether the store had never held a memory when the source began.
    pub(super) fn began_empty(&self) -> bool {
        self.shifts.first() == Some(&(0, 0))
    }

    /// Whether all of the store's memories are from this source.
    pub(super) fn is_alone(&self) -> bool {
        self.shifts == [(0, 0)]
    }
}
