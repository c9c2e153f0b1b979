//! What a commit that goes ahead of a stuck queue strikes from the writes that it passes.

use std::collections::{BTreeSet, HashSet};

use crate::contents::Contents;
use crate::write::Command;
use crate::{Error, MemoryId, Operation, Result, SettingsPatch, Target};

/// Whether a command may help to free a full disk.
pub(super) fn may_overtake(command: &Command<'_>) -> bool {
    use Operation::{Configure, Forget, Pin, RemoveState, Unpin};
    matches!(
        command.operation(),
        Some(Forget(_) | Pin(_) | Unpin(_) | RemoveState(_) | Configure { .. })
    )
}

/// What the commit has the last word on.
#[derive(Default)]
pub(super) struct Overtaking<'a> {
    forgotten_keys: HashSet<String>,
    pinned_keys: HashSet<String>,
    pinned: BTreeSet<MemoryId>,
    removed_states: HashSet<&'a str>,
    patches: Vec<&'a SettingsPatch>,
}

impl<'a> Overtaking<'a> {
    pub fn new(commands: &'a [Command<'_>], contents: &Contents) -> Result<Self> {
        let key_of = |id: MemoryId| {
            if !contents.catalog.row(id).is_ok_and(|row| row.labels.keyed) {
                return Ok(None);
            }
            match contents.head(id) {
                Ok(head) => Ok(head.memory.key),
                // A damaged memory can still be forgotten.
                Err(Error::Damaged { .. }) => Ok(None),
                Err(error) => Err(error),
            }
        };
        let mut overtaking = Self::default();
        for operation in commands.iter().filter_map(Command::operation) {
            match operation {
                Operation::Forget(id) => overtaking.forgotten_keys.extend(key_of(*id)?),
                Operation::Pin(id) | Operation::Unpin(id) => {
                    overtaking.pinned.insert(*id);
                    overtaking.pinned_keys.extend(key_of(*id)?);
                }
                Operation::RemoveState(name) => drop(overtaking.removed_states.insert(name)),
                Operation::Configure { patch, .. } => overtaking.patches.push(patch),
                _ => {}
            }
        }
        Ok(overtaking)
    }

    /// Strikes from an earlier command what is overruled, and says whether any of it is left.
    pub fn leaves(&self, earlier: &mut Command<'_>) -> bool {
        let Command::User(operation, _) = earlier else { return true };
        match operation {
            Operation::Remember(memory) => {
                let Some(key) = &memory.key else { return true };
                if self.pinned_keys.contains(key) {
                    memory.pinned = None;
                }
                !self.forgotten_keys.contains(key)
            }
            Operation::Update { target, change } => {
                let is_overruled = match target {
                    Target::Key(key) => self.pinned_keys.contains(key),
                    Target::Ids(ids) => ids.iter().all(|id| self.pinned.contains(id)),
                    Target::Filter(_) => false,
                };
                change.set.pinned.take_if(|_| is_overruled);
                true
            }
            Operation::Pin(id) | Operation::Unpin(id) => !self.pinned.contains(id),
            Operation::PutState { name, .. } | Operation::RemoveState(name) => {
                !self.removed_states.contains(name.as_str())
            }
            Operation::Configure { patch, .. } => {
                self.patches.iter().for_each(|later| patch.yield_to(later));
                true
            }
            _ => true,
        }
    }
}
