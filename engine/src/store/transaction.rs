//! Transactions: collecting several writes, to commit them as one.

use std::sync::Arc;

use super::Store;
use crate::error::require;
use crate::write::{self, Command, OnMissing, PendingLayout};
use crate::{
    Change, Committed, Memory, MemoryId, Modality, Operation, Result, SettingsPatch, Step, Target,
};

/// Writes that happen whole or not at all. Get one from [`Store::transaction`].
///
/// It only collects them: it holds no lock, nobody sees them before [`commit`](Self::commit), and
/// dropping it abandons them. They take effect in order, each seeing those before it.
#[must_use = "a transaction does nothing until it is committed"]
pub struct Transaction {
    store: Store,
    commands: Vec<Command<'static>>,
    on_missing: OnMissing,
    /// The replay log's layout after the first commands, and how many those are, so that none is
    /// checked twice.
    checked_steps: Option<(PendingLayout, usize)>,
}

impl Transaction {
    pub(super) fn new(store: Store) -> Self {
        Self { store, commands: Vec::new(), on_missing: OnMissing::Refuse, checked_steps: None }
    }

    /// Skips the writes to memories that are gone by the time of the commit, as a recorder does. By
    /// default they fail the commit. Another writer may remove a memory at any time.
    pub fn skip_missing(&mut self) -> &mut Self {
        self.on_missing = OnMissing::Skip;
        self
    }

    /// Adds a memory, or updates the one that has its key. That counts as using it, and so
    /// reinforces it unless a score is given.
    pub fn remember(&mut self, memory: Memory) -> &mut Self {
        self.push(Operation::Remember(memory.into()))
    }

    /// Adds a memory, unless one of the same thing is there by the rule of
    /// [`merge_within`](crate::Settings::merge_within). Then that one is reinforced and counts the
    /// sighting, as if a night had merged the two, and its id stands for this memory. A memory with
    /// a key or a pin is always remembered.
    pub fn remember_unless_known(&mut self, memory: Memory) -> &mut Self {
        self.push(Operation::RememberUnlessKnown(memory.into()))
    }

    /// Changes the memories of some ids, of a key, or that pass a filter. A filter sees the writes
    /// that come before it in this transaction.
    pub fn update(&mut self, target: impl Into<Target>, change: impl Into<Change>) -> &mut Self {
        self.push(Operation::Update { target: target.into(), change: change.into().into() })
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

    /// Keeps a memory from fading, and from being evicted by a budget.
    pub fn pin(&mut self, id: MemoryId) -> &mut Self {
        self.push(Operation::Pin(id))
    }

    /// Lets a memory fade again, from the score that it has.
    pub fn unpin(&mut self, id: MemoryId) -> &mut Self {
        self.push(Operation::Unpin(id))
    }

    /// Stores a new version of a named blob. The version before it is kept too.
    pub fn put_state(&mut self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> &mut Self {
        self.push(Operation::PutState { name: name.into(), bytes: bytes.into() })
    }

    /// As [`put_state`](Self::put_state), for bytes that the caller keeps. It copies a large state
    /// faster than `to_vec` does.
    pub fn put_state_copy(&mut self, name: impl Into<String>, bytes: &[u8]) -> &mut Self {
        // Most of a large copy's time goes to page faults, and huge pages need few.
        let mut copy = vec![0; bytes.len()];
        crate::index::ask_for_huge_pages(&mut copy);
        copy.copy_from_slice(bytes);
        self.put_state(name, copy)
    }

    /// Removes both versions of a state, if there are any.
    pub fn remove_state(&mut self, name: impl Into<String>) -> &mut Self {
        self.push(Operation::RemoveState(name.into()))
    }

    /// Adds a step. The oldest go once there are [`steps_max`](crate::Settings::steps_max). The
    /// first step gives the log its [layout](crate::StepLayout), which all others must have.
    pub fn push_step(&mut self, step: Step) -> &mut Self {
        self.push(Operation::PushStep(step.into()))
    }

    /// As [`push_step`](Self::push_step), but tells at once if the commit would refuse the step.
    ///
    /// # Errors
    /// If the step is invalid, or does not fit the log's layout. Then it is not added.
    pub fn try_push_step(&mut self, step: Step) -> Result<&mut Self> {
        step.check()?;
        let operation = Operation::PushStep(step.into());
        let view = self.store.view();
        let catalog = &view.contents.catalog;
        let backlog = &self.store.sequencer().backlog;
        // A refusal keeps nothing, since the log may be cleared before the next try.
        let (mut layout, checked) =
            self.checked_steps.clone().unwrap_or_else(|| (backlog.step_layout(), 0));
        for earlier in self.commands[checked..].iter().filter_map(Command::operation) {
            layout.follow(earlier, catalog)?;
        }
        layout.follow(&operation, catalog)?;
        self.checked_steps = Some((layout, self.commands.len() + 1));
        Ok(self.push(operation))
    }

    /// As [`push_step`](Self::push_step), but a [plain](crate::StepLayout::plain) step may follow
    /// plain steps of another width. A [`Replay`](crate::Replay) draws only the newest width.
    pub fn push_step_of_any_width(&mut self, step: Step) -> &mut Self {
        self.push(Operation::PushStepOfAnyWidth(step.into()))
    }

    /// Marks the last step of each stream as [`End::Truncated`](crate::End::Truncated) unless it
    /// ends its episode already. Call this after a restart, which the episodes did not survive.
    pub fn end_episode(&mut self) -> &mut Self {
        self.push(Operation::EndEpisode)
    }

    /// As [`end_episode`](Self::end_episode), for one stream.
    pub fn end_episode_in(&mut self, stream: u32) -> &mut Self {
        self.push(Operation::EndEpisodeIn(stream))
    }

    /// Removes all steps, so that the log takes any layout again. Their numbers are not reused, and
    /// their bytes have left the disk after the next sleep.
    pub fn clear_steps(&mut self) -> &mut Self {
        self.push(Operation::ClearSteps)
    }

    /// Adds a modality, or checks that the store's is the same.
    pub fn define(&mut self, modality: Modality) -> &mut Self {
        self.push(Operation::Define(modality))
    }

    /// Gives a modality another name. Its vectors and its index stay as they are. The transaction
    /// cannot also write or update memories.
    pub fn rename_modality(&mut self, old: impl Into<String>, new: impl Into<String>) -> &mut Self {
        self.push(Operation::RenameModality { old: old.into(), new: new.into() })
    }

    /// Removes a modality and all its vectors, whose space sleep or compaction gives back. Memories
    /// stay, even with no vector left, but such dreams go. The transaction cannot also write or
    /// update memories.
    pub fn drop_modality(&mut self, name: impl Into<String>) -> &mut Self {
        self.push(Operation::DropModality(name.into()))
    }

    /// Changes the settings that the patch names, or all of them if given whole settings. If a
    /// lower `bytes_max` or `steps_max` would remove anything at once, the commit fails with
    /// [`Error::WouldRemove`](crate::Error::WouldRemove), which says how much.
    pub fn configure(&mut self, patch: impl Into<SettingsPatch>) -> &mut Self {
        self.push(Operation::Configure { patch: patch.into().into(), force: false })
    }

    /// Changes the settings, and removes at once what no longer fits.
    /// [`Store::forecast_settings`] tells how much that would be.
    pub fn force_configure(&mut self, patch: impl Into<SettingsPatch>) -> &mut Self {
        self.push(Operation::Configure { patch: patch.into().into(), force: true })
    }

    /// Whether it holds no write.
    pub fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    /// Checks the writes without reading the disk. That finds every mistake except unknown ids and
    /// keys.
    ///
    /// # Errors
    /// What [`commit`](Self::commit) would give for the first that is wrong.
    pub fn check(&self) -> Result<()> {
        self.check_values()?;
        let mut layout = self.store.sequencer().backlog.step_layout();
        let view = self.store.view();
        let mut operations = self.commands.iter().filter_map(Command::operation);
        operations.try_for_each(|operation| layout.follow(operation, &view.contents.catalog))
    }

    /// As [`check`](Self::check), except for the layout of steps.
    pub(super) fn check_values(&self) -> Result<()> {
        let mut schema = Arc::clone(&self.store.view().contents.catalog.schema);
        self.commands.iter().try_for_each(|command| command.check(&mut schema))
    }

    /// Tells what [`commit_and_count`](Self::commit_and_count) would do now, and writes nothing. It
    /// works on a read-only store.
    ///
    /// Any that the commit would give, except those for lack of room.
    pub fn dry_run(&self) -> Result<Committed> {
        write::dry_run(&self.store.view(), &self.commands)
    }

    /// Returns once the writes would survive a power cut, with the id of each memory that was
    /// remembered, in order. Whatever the recorders have queued is committed first.
    ///
    /// # Errors
    /// If any write is wrong or there is no room, none happens.
    pub fn commit(self) -> Result<Vec<MemoryId>> {
        self.commit_and_count().map(|committed| committed.remembered)
    }

    /// As [`commit`](Self::commit), and also tells how many memories were updated.
    ///
    /// # Errors
    /// As for `commit`.
    pub fn commit_and_count(self) -> Result<Committed> {
        self.store.sequencer().commit_in_order(&self.commands, self.on_missing)
    }

    /// Lets `finish` add the writes that depend on the last id that has been used. It runs in the
    /// commit's own turn, so no other writer comes between.
    pub(crate) fn commit_after(
        mut self,
        finish: &mut dyn FnMut(&mut Self, MemoryId),
    ) -> Result<Committed> {
        let store = self.store.clone();
        store.sequencer().commit_backlog()?;
        store.sequencer().commit_with(&mut |writer| {
            finish(&mut self, writer.last_id());
            writer.commit(&mut self.commands.iter(), self.on_missing)
        })
    }

    pub(super) fn into_commands_for(self, store: &Store) -> Result<Vec<Command<'static>>> {
        require!(Arc::ptr_eq(&self.store.0, &store.0), "the transaction belongs to another store");
        Ok(self.commands)
    }

    /// Adds any operation, as the method of its name does.
    pub fn push(&mut self, operation: Operation) -> &mut Self {
        let is_dated = operation.memory().is_some();
        self.command(if is_dated {
            Command::User(operation, self.store.now())
        } else {
            Command::undated(operation)
        })
    }

    pub(crate) fn command(&mut self, command: Command<'static>) -> &mut Self {
        self.commands.push(command);
        self
    }
}
