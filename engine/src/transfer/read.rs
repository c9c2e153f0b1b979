//! Reading a store as a stream.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::replay::Replay;
use crate::{Dreams, End, Filter, Header, Item, MemoryId, Result, Snapshot, Step, if_sound};

impl Snapshot {
    /// All that the store holds, in the order that a [`Restore`](super::Restore) takes it.
    ///
    /// Damaged versions of states are left out. So are the steps that are known to be damaged, and
    /// the step before such a gap in a stream ends its episode. Saved priorities are then left
    /// out too, since they would go to other steps. Any other damage is an error in the stream:
    /// start again from [`without_damaged_memories`](Self::without_damaged_memories) to avoid it.
    pub fn items(&self) -> impl Iterator<Item = Result<Item>> {
        let header = std::iter::once(Ok(Item::Header(self.header())));
        header.chain(self.memory_items()).chain(self.step_and_state_items())
    }

    /// The [`items`](Self::items) after the memories, for a program that reads those on many
    /// threads.
    pub fn step_and_state_items(&self) -> impl Iterator<Item = Result<Item>> {
        let states = self.state_names().filter_map(|name| self.state_item(name).transpose());
        self.step_items().chain(states)
    }

    /// The first of the [`items`](Self::items), from RAM.
    pub fn header(&self) -> Header {
        let stats = self.stats();
        Header {
            schema: self.schema().clone(),
            last_id: stats.last_id.0,
            sleeps: stats.sleeps,
            evicted: stats.evicted,
            first_step: self.step_range().start,
        }
    }

    fn memory_items(&self) -> impl Iterator<Item = Result<Item>> {
        let everything = Filter::new().dreams(Dreams::With);
        let summaries = self.list(&everything).expect("this filter has nothing to refuse");
        // Reading ahead clones the iterator often, so the clones share the list.
        let ids: Arc<[MemoryId]> = summaries.map(|summary| summary.id).collect();
        let ids = (0..ids.len()).map(move |position| ids[position]);
        ids.clone().zip(self.memories(ids)).map(|(id, memory)| {
            let summary = self.summary(id)?;
            let (dreamt, has_slept) = (summary.dreamt, summary.has_slept);
            Ok(Item::Memory { id, memory: memory?, dreamt, has_slept })
        })
    }

    fn step_items(&self) -> impl Iterator<Item = Result<Item>> {
        let damaged: BTreeSet<_> = self.damaged_steps().collect();
        let before_gaps: BTreeSet<_> =
            damaged.iter().filter_map(|number| self.previous_in_stream(*number)).collect();
        self.step_range().filter_map(move |number| {
            let is_before_gap = before_gaps.contains(&number);
            (!damaged.contains(&number)).then(|| self.step_item(number, is_before_gap))
        })
    }

    fn previous_in_stream(&self, number: u64) -> Option<u64> {
        let stream = self.step_stream(number);
        (self.step_range().start..number).rfind(|earlier| self.step_stream(*earlier) == stream)
    }

    fn step_item(&self, number: u64, is_before_gap: bool) -> Result<Item> {
        let mut step = Step::default();
        self.read_steps(number, std::slice::from_mut(&mut step))?;
        step.end = step.end.or(is_before_gap.then_some(End::Truncated));
        Ok(Item::Step(step))
    }

    fn state_item(&self, name: &str) -> Result<Option<Item>> {
        let mut versions = Vec::new();
        for version in [self.previous_state(name), self.state(name)] {
            versions.extend(if_sound(version)?.flatten());
        }
        versions.retain(|bytes| {
            !Replay::is_saved_state(bytes) || self.damaged_steps().next().is_none()
        });
        Ok((!versions.is_empty()).then(|| Item::State { name: name.into(), versions }))
    }
}
