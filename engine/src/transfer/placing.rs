//! Giving a stream's memories their ids in the store.
//!
//! That waits for the batch's commit, since another writer may take ids until then. Say that the
//! stream's ids are raised by 40 and its memory 7 is in, as 47, when a robot takes 48 and 49. Then the
//! ids from 8 on are raised by 42, and the [`Bookmark`] notes both amounts.

use std::collections::HashMap;

use super::Bookmark;
use crate::model::Score;
use crate::write::Command;
use crate::{Memory, MemoryId, Operation, Time, Transaction};

/// A memory that waits for its id. Its own ids and its dream's are still the stream's.
pub(super) struct Arrival {
    pub id: MemoryId,
    /// The highest id that came before it. If that is not lower, this is a later version.
    pub follows: u64,
    pub memory: Box<Memory>,
    pub now: Time,
    /// Its score, if it keeps one above the ceiling.
    pub score: Option<Score>,
    pub dreamt: u8,
    pub has_slept: bool,
}

#[derive(Default)]
pub(super) struct Placing {
    pub arrivals: Vec<Arrival>,
    /// For each memory whose key the store had already, its id in the stream and in the store.
    pub merged: HashMap<MemoryId, MemoryId>,
    /// The last id that the source had used, once its stream has ended.
    pub last_id: Option<MemoryId>,
}

impl Placing {
    /// Adds what waits to the batch, under ids above `last_used`.
    pub fn place(&mut self, batch: &mut Transaction, bookmark: &mut Bookmark, last_used: MemoryId) {
        for Arrival { id, follows, mut memory, now, score, dreamt, has_slept } in
            self.arrivals.drain(..)
        {
            let (is_merged, is_first_version) = (self.merged.contains_key(&id), id.0 > follows);
            // Ids that the stream leaves out move too, as a dream may still name one.
            if is_first_version && bookmark.shifted(MemoryId(follows + 1)) <= last_used {
                bookmark.shift_from(follows + 1, last_used.0 - follows);
            }
            for (_, lender) in memory.dream.iter_mut().flat_map(|dream| &mut dream.sources) {
                *lender =
                    self.merged.get(lender).copied().unwrap_or_else(|| bookmark.shifted(*lender));
            }
            let id = bookmark.shifted(id);
            batch.command(match (is_merged, is_first_version) {
                (true, _) => Command::User(Operation::Remember(memory), now),
                (false, true) => Command::RememberAs(id, memory, now),
                (false, false) => Command::Replace(id, memory, now),
            });
            if !is_merged && (dreamt > 0 || score.is_some()) {
                batch.command(Command::RestoreStanding { id, score, dreamt });
            }
            if has_slept && bookmark.is_alone() {
                batch.command(Command::RestoreSlept);
            }
        }
        if let Some(last_id) = self.last_id.take().map(|id| bookmark.shifted(id)) {
            batch.command(Command::RestoreHistory { last_id, sleeps: 0, evicted: 0 });
        }
    }
}
