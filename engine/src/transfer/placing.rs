//! Giving a stream's memories their ids in the store.
//!
//! The ids are chosen within the batch's commit, since another writer may take ids until then. Say
//! that the stream's ids are raised by 40, and that its memory 7 is stored as 47. A robot then
//! takes 48 and 49. So the stream's ids from 8 on are raised by 42, and the [`Bookmark`] notes both
//! amounts.

use std::collections::HashMap;

use super::Bookmark;
use crate::model::Score;
use crate::write::Command;
use crate::{Memory, MemoryId, Operation, Time, Transaction};

/// A memory that waits for its id. Its id and its dream's sources are still those of the stream.
pub(super) struct Arrival {
    pub id: MemoryId,
    /// The highest id that came before it in the stream. If that is not below `id`, this is a later
    /// version of a memory.
    pub follows: u64,
    pub memory: Box<Memory>,
    pub now: Time,
    /// Its score, if it is to keep one above `score_max`.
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
            let is_merged = self.merged.contains_key(&id);
            let is_first_version = id.0 > follows;
            // Ids that the stream leaves out move too, as a dream may still name one.
            if is_first_version && bookmark.shifted(MemoryId(follows + 1)) <= last_used {
                bookmark.shift_from(follows + 1, last_used.0 - follows);
            }
            for (_, lender) in memory.dream.iter_mut().flat_map(|dream| &mut dream.sources) {
                *lender =
                    self.merged.get(lender).copied().unwrap_or_else(|| bookmark.shifted(*lender));
            }
            let id = bookmark.shifted(id);
            batch.command(if is_merged {
                Command::User(Operation::Remember(memory), now)
            } else if is_first_version {
                Command::RememberAs(id, memory, now)
            } else {
                Command::Replace(id, memory, now)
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
