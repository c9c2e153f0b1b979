//! Choosing what a full budget removes in order to free some bytes.
//!
//! Things go in this order, until enough is freed:
//!
//! 1. The oldest steps, while steps take over a quarter of the budget that the states leave.
//! 2. Dreams, the lowest score first.
//! 3. Facts, the [least needed](super::need) first.
//! 4. The remaining steps, oldest first.
//!
//! Steps have no score to compare with a memory's, so they get a share instead. That keeps either
//! kind from crowding the other out.
//!
//! # Invariants
//!
//! - States, pinned memories and what the waiting commit brings are never evicted.
//! - No fact is evicted for a commit that brings only dreams.
//! - Planning changes nothing in the store, so the space policy can still turn the plan down.
//!
//! # A worked case
//!
//! A budget of 10 MB holds 2 MB of states, so the steps' share is 2 MB. They take 2.1 MB, the
//! dreams take 0.05 MB, and 0.2 MB must be freed. The plan takes 0.1 MB of the oldest steps, all
//! the dreams, and 0.05 MB of facts.

use crate::catalog::{Catalog, Row};
use crate::format::Delta;
use crate::indexing::table_space::bytes_needed as table_bytes;
use crate::space::{CHECKPOINT_COPIES, EvictionEstimate};
use crate::{MemoryId, Result};

use super::need::EvictionOrder;

/// Steps go first while they take more than one part in this many of the budget.
const BUDGET_PER_STEP_BYTE: u64 = 4;

/// What the waiting commit means for an eviction.
pub(crate) struct WaitingCommit<'a> {
    /// False for a commit that brings only dreams.
    pub may_evict_facts: bool,
    /// The room that the commit's update of a memory needs. Evicting that memory saves it.
    pub edit_bytes: &'a dyn Fn(MemoryId) -> u64,
}

/// What to evict: enough to free the bytes that were asked for, or else all that may go.
pub(crate) struct EvictionPlan {
    victims: Vec<MemoryId>,
    /// The steps before this one go.
    first_step: u64,
    pub estimate: EvictionEstimate,
}

impl EvictionPlan {
    /// Plans to free `bytes`, taking memories from `order`.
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
            row.partitions().for_each(|partition| vectors_left[partition.0] -= 1);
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

        let step_bytes_max =
            budget.saturating_sub(catalog.states.record_bytes) / BUDGET_PER_STEP_BYTE;
        plan.drop_steps(catalog, bytes.min(step_bytes.saturating_sub(step_bytes_max)));
        let mut vectors = catalog.vectors.clone();
        let mut tables = table_bytes(catalog, &vectors);
        while plan.estimate.bytes_freed < bytes {
            let next = if commit.may_evict_facts { order.next()? } else { order.next_dream() };
            let Some(id) = next.map(|eviction| eviction.id) else { break };
            let row = catalog.row(id)?;
            // When a partition becomes too small for a table, the budget saves the whole table.
            row.partitions().for_each(|partition| vectors[partition.0] -= 1);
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

    /// The commit that carries the plan out.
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

/// Each step's number, oldest first, with the bytes that removing it saves.
fn step_weights(catalog: &Catalog) -> impl Iterator<Item = (u64, u64)> {
    catalog.steps.iter().map(|(number, step)| {
        let entry_bytes = catalog.step_checkpoint_bytes(number, step);
        (number, u64::from(step.extent.bytes) + CHECKPOINT_COPIES * entry_bytes)
    })
}
