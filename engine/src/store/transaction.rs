//! Several writes as one.

use std::sync::Arc;

use super::Store;
use crate::error::require;
use crate::write::{Missing, Operation};
use crate::{Memory, MemoryId, Modality, Result, Settings, Step};

/// Writes that happen whole or not at all. Get one from [`Store::transaction`].
///
/// It only collects them: it holds no lock, nobody sees them before [`commit`](Self::commit), and
/// dropping it abandons them. They take effect in order, each seeing those before it.
#[must_use = "a transaction does nothing until it is committed"]
pub struct Transaction {
    store: Store,
    operations: Vec<Operation<'static>>,
}

impl Transaction {
    pub(super) fn new(store: Store) -> Self {
        Self { store, operations: Vec::new() }
    }

    /// Adds a memory, or updates the one that has its key.
    pub fn remember(&mut self, memory: Memory) -> &mut Self {
        let now = (self.store.shared().options.clock)();
        self.push(Operation::Remember { memory: memory.into(), now, id: None })
    }

    /// Removes a memory, pinned or not, and the dreams that were made from it. Their bytes leave
    /// the disk by the next sleep or compaction.
    pub fn forget(&mut self, id: MemoryId) -> &mut Self {
        self.push(Operation::Forget(id))
    }

    /// Raises a memory's score, because it was of use.
    pub fn reinforce(&mut self, id: MemoryId) -> &mut Self {
        self.push(Operation::Reinforce(id))
    }

    /// Keeps a memory from fading, and from giving way to a budget.
    pub fn pin(&mut self, id: MemoryId) -> &mut Self {
        self.push(Operation::Pin(id, true))
    }

    /// Lets a memory fade again, from the score that it has.
    pub fn unpin(&mut self, id: MemoryId) -> &mut Self {
        self.push(Operation::Pin(id, false))
    }

    /// Stores a new version of a named blob. The version before it is kept too.
    pub fn put_state(&mut self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> &mut Self {
        self.push(Operation::State(name.into(), Some(bytes.into())))
    }

    /// Removes both versions of a state, if there are any.
    pub fn remove_state(&mut self, name: impl Into<String>) -> &mut Self {
        self.push(Operation::State(name.into(), None))
    }

    /// Adds a step. The oldest go once there are [`Settings::steps_max`].
    pub fn push_step(&mut self, step: Step) -> &mut Self {
        self.push(Operation::Step(step))
    }

    /// Marks the last step as [`End::Truncated`](crate::End::Truncated) unless it ends its episode
    /// already. Call this after a restart, which the episode did not survive.
    pub fn end_episode(&mut self) -> &mut Self {
        self.push(Operation::EndEpisode)
    }

    /// Adds a modality, or checks that the store's is the same.
    pub fn define(&mut self, modality: Modality) -> &mut Self {
        self.push(Operation::Define(modality))
    }

    /// Replaces the settings. If a lower `bytes_max` or `steps_max` would remove anything at once,
    /// the commit fails with [`Error::WouldRemove`](crate::Error::WouldRemove), which says how much.
    pub fn configure(&mut self, settings: Settings) -> &mut Self {
        self.push(Operation::Configure { settings: settings.into(), force: false })
    }

    /// Replaces the settings, and removes at once what no longer fits.
    /// [`Store::forecast_settings`] tells how much that would be.
    pub fn force_configure(&mut self, settings: Settings) -> &mut Self {
        self.push(Operation::Configure { settings: settings.into(), force: true })
    }

    /// Adds a memory under the id that it had in another store, which must be above all used here.
    pub(crate) fn remember_as(&mut self, id: MemoryId, memory: Memory) -> &mut Self {
        let now = (self.store.shared().options.clock)();
        self.push(Operation::Remember { memory: memory.into(), now, id: Some(id) })
    }

    /// Whether it holds no write.
    pub fn is_empty(&self) -> bool {
        self.operations.is_empty()
    }

    /// Checks the writes without the disk, so for all but unknown ids and keys.
    ///
    /// # Errors
    /// What [`commit`](Self::commit) would give for the first that is wrong.
    pub fn check(&self) -> Result<()> {
        let mut schema = Arc::clone(&self.store.shared().latest.get().contents.catalog.schema);
        self.operations.iter().try_for_each(|operation| operation.check(&mut schema))
    }

    /// Returns once the writes would survive a power cut, with the id of each memory that was
    /// remembered, in order. Whatever the recorders have queued is committed first.
    ///
    /// # Errors
    /// If any write is wrong or there is no room, none happens.
    pub fn commit(self) -> Result<Vec<MemoryId>> {
        self.commit_with(Missing::Refuse)
    }

    pub(super) fn commit_with(self, missing: Missing) -> Result<Vec<MemoryId>> {
        self.store.shared().commit_in_order(&self.operations, missing)
    }

    pub(super) fn into_operations_for(self, store: &Store) -> Result<Vec<Operation<'static>>> {
        require!(
            std::ptr::eq(self.store.shared(), store.shared()),
            "the transaction is another store's"
        );
        Ok(self.operations)
    }

    pub(crate) fn push(&mut self, operation: Operation<'static>) -> &mut Self {
        self.operations.push(operation);
        self
    }
}
