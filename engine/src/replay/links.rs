//! Which step follows which.
//!
//! Steps are numbered as they arrive, so the steps of one stream are not neighbours in the log.
//! Each step therefore knows how far off its stream's previous and next steps are:
//!
//! ```text
//! number    0  1  2  3  4
//! stream    a  b  a  a  b
//! next      2  3  1  -  -
//! ```
//!
//! The links lie in a ring, where a step's **slot** is its number modulo the ring's length. Links
//! are followed by number, so the oldest and the newest step are never taken for neighbours.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::End;
use crate::format::StepEntry;
use crate::index::prefetch;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Link {
    /// The distances to its neighbours in the stream, whatever their episodes. Zero is none.
    previous: u32,
    next: u32,
    pub stream: u32,
    pub end: Option<End>,
    pub has_final_observation: bool,
    /// False if the step is damaged, or has another width than the newest step.
    pub is_usable: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Links {
    pub steps: Range<u64>,
    /// The link of each slot. Its length is a power of two.
    ring: Vec<Link>,
    /// The number of each stream's newest step.
    pub newest: BTreeMap<u32, u64>,
}

impl Links {
    /// A ring with room for these steps, that holds none of them yet.
    pub fn with_room_for(steps: &Range<u64>) -> Self {
        let ring = vec![Link::default(); slots_for(steps)];
        Self { steps: steps.start..steps.start, ring, newest: BTreeMap::new() }
    }

    pub fn slots(&self) -> usize {
        self.ring.len()
    }

    pub fn slot(&self, step: u64) -> usize {
        step as usize & (self.ring.len() - 1)
    }

    /// The number of the step in a slot that is in use.
    pub fn step_in(&self, slot: usize) -> u64 {
        self.steps.start + self.slot((slot as u64).wrapping_sub(self.steps.start)) as u64
    }

    pub fn get(&self, step: u64) -> &Link {
        &self.ring[self.slot(step)]
    }

    /// Starts to load the links that the shortest window over a step looks at.
    pub fn prefetch_around(&self, step: u64) {
        for near in [step.wrapping_sub(2), step, step + 2] {
            prefetch(&self.ring, self.slot(near));
        }
    }

    pub fn get_mut(&mut self, step: u64) -> &mut Link {
        let slot = self.slot(step);
        &mut self.ring[slot]
    }

    /// Drops the steps before `first`.
    pub fn expire(&mut self, first: u64) {
        self.steps.start = first;
        self.newest.retain(|_, newest| *newest >= first);
    }

    /// Adds the step with the next number.
    pub fn push(&mut self, entry: &StepEntry, is_usable: bool) {
        let StepEntry { stream, end, has_final_observation, .. } = *entry;
        let step = self.steps.end;
        self.steps.end += 1;
        let mut link = Link { stream, end, has_final_observation, is_usable, ..Link::default() };
        if let Some(previous) = self.newest.insert(stream, step) {
            link.previous = (step - previous) as u32;
            self.get_mut(previous).next = link.previous;
        }
        *self.get_mut(step) = link;
    }

    pub fn next_in_stream(&self, step: u64) -> Option<u64> {
        let distance = self.get(step).next;
        (distance > 0).then(|| step + u64::from(distance))
    }

    pub fn previous_in_stream(&self, step: u64) -> Option<u64> {
        let previous = step - u64::from(self.get(step).previous);
        (self.steps.start..step).contains(&previous).then_some(previous)
    }

    pub fn next_in_episode(&self, step: u64) -> Option<u64> {
        self.next_in_stream(step).filter(|next| self.are_joined(step, *next))
    }

    pub fn previous_in_episode(&self, step: u64) -> Option<u64> {
        self.previous_in_stream(step).filter(|previous| self.are_joined(*previous, step))
    }

    /// Whether the log knows what the step's action led to: an observation, or the task's end.
    pub fn has_next(&self, step: u64) -> bool {
        let link = self.get(step);
        let is_complete = link.end == Some(End::Terminal) || link.has_final_observation;
        link.is_usable && (is_complete || self.next_in_episode(step).is_some())
    }

    /// Whether two neighbours in a stream are in one episode. An unusable step is in none.
    fn are_joined(&self, earlier: u64, later: u64) -> bool {
        let earlier = self.get(earlier);
        earlier.end.is_none() && earlier.is_usable && self.get(later).is_usable
    }
}

/// The length of the ring for these steps. It does not depend on earlier lengths, so that a loaded
/// replay draws just as the saved one would.
pub(super) fn slots_for(steps: &Range<u64>) -> usize {
    ((steps.end - steps.start) as usize).next_power_of_two()
}
