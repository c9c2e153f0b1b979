//! Handing each command to the part of staging that deals with it.

use super::Staged;
use crate::contents::Contents;
use crate::error::require;
use crate::view::View;
use crate::write::Command;
use crate::{Operation, Result};

impl<'a> Staged<'a> {
    pub(super) fn stage(&mut self, view: &View, command: &'a Command<'a>) -> Result<()> {
        let contents = &view.contents;
        let catalog = &view.contents.catalog;
        match command {
            Command::User(Operation::Remember(memory), now) => {
                self.remember(contents, memory, &mut std::iter::empty(), *now)?;
            }
            Command::User(Operation::RememberUnlessKnown(memory), now) => {
                self.remember_unless_known(view, memory, *now)?;
            }
            Command::Merge(merge) => self.merge(contents, merge)?,
            Command::User(operation, _) => self.stage_operation(contents, operation)?,
            Command::RememberRows(rows, now) => {
                self.rows = Some(rows);
                for (details, mut vectors) in rows.iter() {
                    rows.check_stop()?;
                    self.remember(contents, details, &mut vectors, *now)?;
                }
            }
            Command::RememberAs(id, memory, now) => {
                self.remember_as(contents, *id, memory, *now)?
            }
            Command::Replace(id, memory, now) => self.replace(contents, *id, memory, *now)?,
            Command::Displace(id) => self.remove(*id),
            Command::Boost(id) => self.boost(catalog, *id)?,
            Command::Touch(id) => self.touch(catalog, *id),
            Command::RestoreFirstStep(number) => {
                let is_first = self.counters.next_step == 0 && self.steps.is_empty();
                require!(is_first, "steps cannot be renumbered once there have been any");
                self.counters.first_step = *number;
                self.counters.next_step = *number;
            }
            Command::RestoreHistory { last_id, sleeps, evicted } => {
                self.counters.last_id = self.counters.last_id.max(last_id.0);
                self.counters.sleeps = self.counters.sleeps.max(*sleeps);
                self.counters.evicted = self.counters.evicted.max(*evicted);
            }
            Command::RestoreStanding { id, score, dreamt } => {
                let (present, standing) = self.standing(catalog, *id)?;
                self.set_standing(*id, score.unwrap_or(present), standing.pinned, *dreamt);
            }
            Command::RestoreSlept => self.counters.slept_at = self.counters.revision + 1,
            Command::RestoreBudget => self.restores_budget = true,
        }
        Ok(())
    }

    fn stage_operation(&mut self, contents: &Contents, operation: &'a Operation) -> Result<()> {
        let catalog = &contents.catalog;
        match operation {
            Operation::Update { target, change } => self.update(contents, target, change)?,
            Operation::Forget(id) => self.forget(catalog, *id)?,
            Operation::Reinforce(id) => self.reinforce(catalog, *id, 1)?,
            Operation::Pin(id) => self.set_pinned(catalog, *id, true)?,
            Operation::Unpin(id) => self.set_pinned(catalog, *id, false)?,
            Operation::PutState { name, bytes } => self.states.put(name, bytes),
            Operation::RemoveState(name) => self.states.remove(name),
            Operation::PushStep(_)
            | Operation::PushStepOfAnyWidth(_)
            | Operation::EndEpisode
            | Operation::EndEpisodeIn(_)
            | Operation::ClearSteps => self.stage_steps(catalog, operation)?,
            Operation::Configure { force, .. } => self.forces_settings = *force,
            Operation::RenameModality { old, new } => {
                self.changes_modalities = true;
                self.states.rename_recipe(contents, old, new)?;
            }
            Operation::DropModality(name) => {
                self.changes_modalities = true;
                self.states.remove_recipe(catalog, name);
            }
            // Checking has changed the schema, and `stage` knows the time for a memory.
            Operation::Define(_) | Operation::Remember(_) | Operation::RememberUnlessKnown(_) => {}
        }
        Ok(())
    }
}
