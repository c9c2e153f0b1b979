//! The catalog's part of the replay log: where each step lies, and what layout the steps have.

use std::sync::Arc;

use super::Catalog;
use super::apply::{Checked, expect};
use crate::format::{Counters, Delta, StepEntry, step};
use crate::{Error, Result, StepLayout};

impl Catalog {
    pub fn step(&self, number: u64) -> Result<&StepEntry> {
        self.steps.get(number).ok_or_else(|| {
            let kept = self.counters.first_step..self.counters.next_step;
            Error::Invalid(format!("there is no step {number}; the store has steps {kept:?}"))
        })
    }

    /// The stored layout, or in a log of plain steps that of the newest. `None` takes any step.
    pub fn step_layout(&self) -> Option<Arc<StepLayout>> {
        self.schema.step_layout.clone().or_else(|| {
            let newest = self.steps.get(self.counters.next_step.checked_sub(1)?)?;
            Some(Arc::new(StepLayout::plain(step::plain_width(newest))))
        })
    }

    /// Whether the log is one of plain steps, and some have this width.
    pub fn has_plain_steps(&self, width: usize) -> bool {
        self.schema.step_layout.is_none()
            && self.newest_steps().any(|(_, entry)| step::plain_width(entry) == width)
    }

    /// The steps, from the newest back.
    pub fn newest_steps(&self) -> impl Iterator<Item = (u64, &StepEntry)> {
        let numbers = (self.counters.first_step..self.counters.next_step).rev();
        numbers.map_while(|number| Some((number, self.steps.get(number)?)))
    }

    /// At most what a step adds to a checkpoint.
    pub fn step_checkpoint_bytes(&self, number: u64, entry: &StepEntry) -> u64 {
        checkpoint_bytes(self.steps.get(number.wrapping_sub(1)), Some(entry))
    }

    pub(super) fn put_steps(&mut self, delta: &Delta, log_bytes: u64) -> Checked {
        let Counters { first_step, next_step, .. } = self.counters;
        for step in delta.steps.iter() {
            let (number, entry) = step.ok_or("its steps are malformed")?;
            expect(number < next_step, "a step is too new")?;
            self.hold(entry.extent, log_bytes)?;
            self.set_step(number, Some(entry));
        }
        let numbers = self.steps.iter().map(|(number, _)| number);
        for number in numbers.take_while(|number| *number < first_step).collect::<Vec<_>>() {
            self.set_step(number, None);
        }
        Ok(())
    }

    fn set_step(&mut self, number: u64, new: Option<StepEntry>) {
        let old = match new {
            Some(entry) => self.steps.insert(number, entry),
            None => self.steps.remove(number),
        };
        // An entry is packed against the one before it, so the size of the next changes too.
        let (previous, next) = (self.steps.get(number.wrapping_sub(1)), self.steps.get(number + 1));
        let bytes = |entry| checkpoint_bytes(previous, entry) + checkpoint_bytes(entry, next);
        self.step_entry_bytes = self.step_entry_bytes + bytes(new.as_ref()) - bytes(old.as_ref());
        self.step_bytes += new.map_or(0, |new| new.extent.bytes.into());
        if let Some(old) = old {
            self.step_bytes -= u64::from(old.extent.bytes);
            self.release(old.extent);
        }
    }
}

fn checkpoint_bytes(previous: Option<&StepEntry>, entry: Option<&StepEntry>) -> u64 {
    // One more byte is its share of the frame that it lies in.
    entry.map_or(0, |entry| entry.packed_bytes(previous) + 1)
}
