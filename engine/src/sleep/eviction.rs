//! What a full budget removes to free some bytes: dreams first, and then the memories that are
//! [least needed](super::need). Pins never go, and nor does what the waiting commit brings.
//!
//! Steps have no score. The oldest go first while steps take over a quarter of what the states
//! leave, and again once no memory may go, so that neither kind can crowd the other out.

use crate::catalog::{Catalog, Row};
use crate::format::Delta;
use crate::indexing::table_space::bytes_needed as table_bytes;
use crate::space::{CHECKPOINT_COPIES, EvictionEstimate};
use crate::{MemoryId, Result};

use super::need::EvictionOrder;

/// What the waiting commit means for an eviction.
pub(crate) struct WaitingCommit<'a> {
    /// A commit that brings only dreams may displace only dreams.
    pub may_evict_facts: bool,
    /// The room that its update of a memory needs, which is saved if that memory goes.
    pub edit_bytes: &'a dyn Fn(MemoryId) -> u64,
}

/// Enough to free the bytes that were asked for, or else all that may go.
pub(crate) struct EvictionPlan {
    victims: Vec<MemoryId>,
    first_step: u64,
    pub estimate: EvictionEstimate,
}

impl EvictionPlan {
    /// `order` gives the memories that may go.
    pub fn new(
        catalog: &Catalog,
        bytes: u64,
        budget: u64,
        commit: &WaitingCommit<'_>,
        mut order: EvictionOrder<'_>,
    ) -> Result<Self> {
        let weight = |id: MemoryId, row: &Row| {
            let amendment = catalog.amendments.get(id.0).map_or(0, |extent| extent.bytes);
            let records = row.extent.bytes - catalog.dropped_bytes(row) + amendment;
            u64::from(records) + CHECKPOINT_COPIES * catalog.row_checkpoint_bytes(id, row)
        };
        let mut left = catalog.live_bytes() + CHECKPOINT_COPIES * catalog.checkpoint_bytes();
        let mut vectors_left = catalog.vectors.clone();
        for id in order.candidates() {
            let row = catalog.row(id)?;
            left -= weight(id, row);
            row.spaces().for_each(|space| vectors_left[space.0] -= 1);
        }
        let step_bytes: u64 = step_weights(catalog).map(|(_, weight)| weight).sum();
        let mut plan = Self {
            victims: Vec::new(),
            first_step: catalog.counters.first_step,
            estimate: EvictionEstimate {
                bytes_freed: 0,
                bytes_left_min: left - step_bytes + table_bytes(catalog, &vectors_left),
            },
        };

        let step_bytes_max = budget.saturating_sub(catalog.states.record_bytes) / 4;
        plan.drop_steps(catalog, bytes.min(step_bytes.saturating_sub(step_bytes_max)));
        let mut vectors = catalog.vectors.clone();
        let mut tables = table_bytes(catalog, &vectors);
        while plan.estimate.bytes_freed < bytes {
            let next = if commit.may_evict_facts { order.next()? } else { order.next_dream() };
            let Some(id) = next.map(|eviction| eviction.id) else { break };
            let row = catalog.row(id)?;
            // The last vector that makes a table worth having takes the whole table with it.
            row.spaces().for_each(|space| vectors[space.0] -= 1);
            let tables_before = std::mem::replace(&mut tables, table_bytes(catalog, &vectors));
            plan.victims.push(id);
            plan.estimate.bytes_freed +=
                weight(id, row) + (commit.edit_bytes)(id) + tables_before.saturating_sub(tables);
        }
        if commit.may_evict_facts {
            plan.drop_steps(catalog, bytes);
        }
        Ok(plan)
    }

    /// The commit that makes it so.
    pub fn delta(&self, catalog: &Catalog) -> Delta {
        let mut delta = Delta { forgotten: self.victims.clone(), ..Delta::after(catalog.counters) };
        delta.forgotten.sort_unstable();
        delta.counters.first_step = self.first_step;
        let is_fact = |id: &&MemoryId| catalog.row(**id).is_ok_and(|row| !row.labels.dream);
        delta.counters.evicted += self.victims.iter().filter(is_fact).count() as u64;
        delta
    }

    fn drop_steps(&mut self, catalog: &Catalog, until_freed: u64) {
        let first = self.first_step;
        for (number, weight) in step_weights(catalog).skip_while(|(number, _)| *number < first) {
            if self.estimate.bytes_freed >= until_freed {
                break;
            }
            self.first_step = number + 1;
            self.estimate.bytes_freed += weight;
        }
    }
}

fn step_weights(catalog: &Catalog) -> impl Iterator<Item = (u64, u64)> {
    catalog.steps.iter().map(|(number, step)| {
        let entry_bytes = catalog.step_checkpoint_bytes(number, step);
        (number, u64::from(step.extent.bytes) + CHECKPOINT_COPIES * entry_bytes)
    })
}
