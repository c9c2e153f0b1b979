//! Staging steps: new ones, the ends of episodes, and the clearing of the log.

use std::sync::Arc;

use super::Staged;
use crate::catalog::Catalog;
use crate::format::step::StepSeal;
use crate::format::{Delta, Erasure, Extent, StepEntry};
use crate::{End, Operation, Result};

impl<'a> Staged<'a> {
    /// For an operation on the replay log.
    pub(super) fn stage_steps(
        &mut self,
        catalog: &Catalog,
        operation: &'a Operation,
    ) -> Result<()> {
        self.step_layout.follow(operation, catalog)?;
        let layout = self.step_layout.layout(catalog).filter(|layout| !layout.is_plain());
        if layout != self.schema.step_layout {
            Arc::make_mut(&mut self.schema).step_layout = layout;
        }
        match operation {
            Operation::EndEpisode => self.end_episodes(catalog, None),
            Operation::EndEpisodeIn(stream) => self.end_episodes(catalog, Some(*stream)),
            Operation::ClearSteps => {
                self.counters.next_step += self.steps.len() as u64;
                self.counters.first_step = self.counters.next_step;
                self.steps.clear();
                self.ended_steps.clear();
            }
            _ => self.steps.extend(operation.step().map(|step| (step, step.end))),
        }
        Ok(())
    }

    /// Truncates the newest step of one stream, or of each, unless it ends its episode already.
    fn end_episodes(&mut self, catalog: &Catalog, only: Option<u32>) {
        let mut seen = Vec::new();
        let mut is_newest = |stream: u32| {
            only.is_none_or(|only| only == stream)
                && seen.binary_search(&stream).map_err(|at| seen.insert(at, stream)).is_err()
        };
        for (step, end) in self.steps.iter_mut().rev() {
            if is_newest(step.stream) {
                end.get_or_insert(End::Truncated);
                if only.is_some() {
                    return;
                }
            }
        }
        let first_kept = self.counters.first_step;
        for (number, entry) in catalog.newest_steps() {
            if number >= first_kept && is_newest(entry.stream) {
                if entry.end.is_none() {
                    self.ended_steps.push(number);
                }
                if only.is_some() {
                    return;
                }
            }
        }
    }

    pub(super) fn write_steps(
        &self,
        catalog: &Catalog,
        delta: &mut Delta,
        add_record: &mut dyn FnMut(&[&[u8]]) -> Result<Extent>,
    ) -> Result<()> {
        for &number in &self.ended_steps {
            // Making room may have moved the step, or evicted it.
            if let Some(entry) = catalog.steps.get(number) {
                delta.steps.push(number, StepEntry { end: Some(End::Truncated), ..*entry });
            }
        }
        if self.step_layout.is_cleared() && catalog.steps.len() > 0 {
            // What was removed on request must leave the disk, and steps may lie in any segment.
            let forgot_at = delta.counters.revision;
            let (written_from, segments) = (forgot_at, u64::MAX);
            delta.counters.erasure.add(Erasure {
                forgot_at,
                written_from,
                segments,
                modalities: 0,
            });
        }
        let next = self.counters.next_step + self.steps.len() as u64;
        let first = (catalog.counters.first_step.max(self.counters.first_step))
            .max(next.saturating_sub(self.schema.settings().steps_max));
        (delta.counters.first_step, delta.counters.next_step) = (first, next);
        let (seal, mut bytes) = (StepSeal::new(self.schema.step_layout.as_deref()), Vec::new());
        for (number, &(step, end)) in (self.counters.next_step..).zip(&self.steps) {
            if number >= first {
                bytes.clear();
                seal.encode(&mut bytes, number, step);
                let entry = StepEntry {
                    extent: add_record(&[&bytes])?,
                    stream: step.stream,
                    end,
                    has_final_observation: step.final_observation.is_some(),
                };
                delta.steps.push(number, entry);
            }
        }
        Ok(())
    }
}
