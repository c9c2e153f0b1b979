//! Letting a commit overtake a stuck queue without changing the outcome.
//!
//! The stuck writes were made first, but will be committed later. So whatever the overtaking commit
//! would have overruled is struck from them: a pin that it undoes, a state that it removes, a key
//! that it forgets.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::contents::Contents;
use crate::write::Command;
use crate::{Attribute, Change, MemoryId, Operation, Result, SettingsPatch, Target, if_sound};

/// Whether a command may help to free a full disk.
pub(super) fn may_overtake(command: &Command<'_>) -> bool {
    use Operation::{ClearSteps, Configure, Forget, Pin, RemoveState, Unpin};
    matches!(
        command.operation(),
        Some(Forget(_) | Pin(_) | Unpin(_) | RemoveState(_) | ClearSteps | Configure { .. })
    )
}

/// What the overtaking commit has set or removed, which no earlier write may undo.
#[derive(Default)]
pub(super) struct Overtaking<'a> {
    forgotten: BTreeSet<MemoryId>,
    /// The keys that the forgotten memories would have had at this point of the queue.
    forgotten_keys: HashMap<String, MemoryId>,
    pinned_keys: HashSet<String>,
    pinned: BTreeMap<MemoryId, bool>,
    removed_states: HashSet<&'a str>,
    clears_steps: bool,
    patches: Vec<&'a SettingsPatch>,
}

impl<'a> Overtaking<'a> {
    pub fn new(commands: &'a [Command<'_>], contents: &Contents) -> Result<Self> {
        let key_of = |id: MemoryId| {
            if !contents.catalog.row(id).is_ok_and(|row| row.labels.keyed) {
                return Ok(None);
            }
            // A damaged memory can still be forgotten.
            if_sound(contents.head(id)).map(|head| head?.memory.key)
        };
        let mut overtaking = Self::default();
        for operation in commands.iter().filter_map(Command::operation) {
            match operation {
                Operation::Forget(id) => {
                    overtaking.forgotten.insert(*id);
                    overtaking.forgotten_keys.extend(key_of(*id)?.map(|key| (key, *id)));
                }
                Operation::Pin(id) | Operation::Unpin(id) => {
                    overtaking.pinned.insert(*id, matches!(operation, Operation::Pin(_)));
                    overtaking.pinned_keys.extend(key_of(*id)?);
                }
                Operation::RemoveState(name) => drop(overtaking.removed_states.insert(name)),
                Operation::ClearSteps => overtaking.clears_steps = true,
                Operation::Configure { patch, .. } => overtaking.patches.push(patch),
                _ => {}
            }
        }
        Ok(overtaking)
    }

    /// Strikes what is overruled from an earlier transaction. Call it in the order of the queue.
    pub fn overrule(&mut self, earlier: &mut Vec<Command<'static>>) {
        earlier.retain_mut(|command| self.strike_from(command));
        // An update of many memories cannot leave one out, so the pins are set again after it.
        let mut again = BTreeMap::new();
        for operation in earlier.iter().filter_map(Command::operation) {
            let Operation::Update { target, change } = operation else { continue };
            match target {
                _ if change.set.pinned.is_none() => {}
                Target::Ids(ids) => {
                    again.extend(ids.iter().filter_map(|id| self.pinned.get_key_value(id)));
                }
                Target::Filter(_) => again.extend(&self.pinned),
                Target::Key(_) => {}
            }
        }
        earlier.extend(again.into_iter().map(|(&id, &pinned)| {
            Command::undated(if pinned { Operation::Pin(id) } else { Operation::Unpin(id) })
        }));
    }

    /// Notes the key that an earlier update would have given to a forgotten memory.
    fn follow_key(&mut self, target: &Target, change: &Change) {
        if change.set.key.is_none() && !change.unset.contains(&Attribute::Key) {
            return;
        }
        let ids: BTreeSet<_> = match target {
            Target::Ids(ids) => {
                ids.iter().copied().filter(|id| self.forgotten.contains(id)).collect()
            }
            Target::Key(key) => self.forgotten_keys.get(key).copied().into_iter().collect(),
            Target::Filter(_) => return,
        };
        let Some(&first) = ids.first() else { return };
        self.forgotten_keys.retain(|_, id| !ids.contains(id));
        self.forgotten_keys.extend(change.set.key.clone().map(|key| (key, first)));
    }

    /// Strikes from an earlier command what is overruled, and says whether any of it is left.
    fn strike_from(&mut self, earlier: &mut Command<'_>) -> bool {
        let Command::User(operation, _) = earlier else { return true };
        match operation {
            Operation::Remember(memory) | Operation::RememberUnlessKnown(memory) => {
                let Some(key) = &memory.key else { return true };
                if self.pinned_keys.contains(key) {
                    memory.pinned = None;
                }
                !self.forgotten_keys.contains_key(key)
            }
            Operation::Update { target, change } => {
                if matches!(target, Target::Key(key) if self.pinned_keys.contains(key)) {
                    change.set.pinned = None;
                }
                self.follow_key(target, change);
                true
            }
            Operation::Pin(id) | Operation::Unpin(id) => !self.pinned.contains_key(id),
            Operation::PutState { name, .. } | Operation::RemoveState(name) => {
                !self.removed_states.contains(name.as_str())
            }
            Operation::PushStep(_) | Operation::PushStepOfAnyWidth(_) => !self.clears_steps,
            Operation::Configure { patch, .. } => {
                self.patches.iter().for_each(|later| patch.yield_to(later));
                true
            }
            _ => true,
        }
    }
}
