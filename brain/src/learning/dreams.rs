//! Which memories REM has handed to the learner, and for how long each recurs.
//!
//! The replay log holds hours, and memories last months. A scene brings back the striking memories
//! around its sources, and they take turns here until the network has learned them. Only their ids
//! are kept, so a memory that is forgotten or corrected stops teaching at once.

use std::collections::VecDeque;

use dormouse::MemoryId;

/// Beyond this, the dream that has waited longest is dropped.
const WAITING_MAX: usize = 1024;
/// A dream that the network never comes to agree with is given up after so many rehearsals.
const REHEARSALS_MAX: u16 = 256;
/// A rehearsal at which the network already agreed counts as this many.
const AGREEMENT_COUNTS: u16 = 16;

/// A memory that waits for its next rehearsal.
#[derive(Clone, Copy, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct QueuedDream {
    pub memory: MemoryId,
    rehearsals_left: u16,
}

/// The waiting dreams, in the order of their turns. They are part of a checkpoint.
#[derive(Clone, Debug, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct DreamQueue(VecDeque<QueuedDream>);

impl DreamQueue {
    /// Adds a memory, or gives one that is waiting all its rehearsals again.
    pub fn push(&mut self, memory: MemoryId) {
        self.0.retain(|dream| dream.memory != memory);
        if self.0.len() >= WAITING_MAX {
            self.0.pop_front();
        }
        self.0.push_back(QueuedDream { memory, rehearsals_left: REHEARSALS_MAX });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes the dream whose turn it is. It is over unless it is [put back](Self::put_back).
    pub(super) fn pop(&mut self) -> Option<QueuedDream> {
        self.0.pop_front()
    }

    /// Counts a rehearsal, and queues the dream again if it has any left.
    pub(super) fn put_back(&mut self, dream: QueuedDream, network_agreed: bool) {
        let used = if network_agreed { AGREEMENT_COUNTS } else { 1 };
        let rehearsals_left = dream.rehearsals_left.saturating_sub(used);
        if rehearsals_left > 0 {
            self.0.push_back(QueuedDream { rehearsals_left, ..dream });
        }
    }
}
