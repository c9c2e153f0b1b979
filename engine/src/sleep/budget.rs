//! Who goes when a byte budget is met: dreams before facts, the lowest unpinned scores first, and
//! among equals the oldest. What is coming in is ranked with the rest, so it displaces nothing that
//! outranks it.
//!
//! Steps have no score. The oldest go first while steps take over a quarter of what the states
//! leave, and again once no memory may go, so that neither kind can crowd the other out.
//!
//! States never go, so their share is limited. A state of 1 MB needs 3 MB: two versions are kept,
//! and a third is written before the oldest is dropped. A new budget must be two and a half times
//! what the states need, here 7.5 MB. That leaves them room to grow, until they need half of it.
//! A write of a state that would need more is refused, even while the rest of the budget is free,
//! since memories that come later could not win that space back.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::catalog::{Catalog, Row, STEP_CHECKPOINT_BYTES};
use crate::format::Delta;
use crate::indexing::space::bytes_needed as table_bytes;
use crate::model::Score;
use crate::{Error, MemoryId, Result};

/// The percentage of a budget that states may need when it is set, and at any later time.
const STATES_PERCENT_PLANNED: u64 = 40;
const STATES_PERCENT_MAX: u64 = 50;
/// The percentage that they need of the budget that a refusal suggests.
const STATES_PERCENT_SUGGESTED: u64 = 35;

/// The lowest goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    pub is_fact: bool,
    pub score: Score,
}

/// What the commit in hand means for an eviction.
pub(crate) struct Claim<'a> {
    /// Its new unpinned memories, with their bytes.
    pub newcomers: BTreeMap<MemoryId, (Rank, u64)>,
    /// Nothing that ranks higher goes.
    pub ceiling: Option<Rank>,
    pub is_spared: &'a dyn Fn(MemoryId) -> bool,
    /// The room that its update of a memory needs, which is saved if that memory goes.
    pub edit_weight: &'a dyn Fn(MemoryId) -> u64,
}

/// Refuses a budget that the states would crowd, with one of them perhaps `planned` at a new size.
/// A planned state that the store has already may use the room to grow, as its saves do.
pub(crate) fn check_plan(
    catalog: &Catalog,
    bytes_max: u64,
    planned: Option<(&str, u64)>,
) -> Result<()> {
    let (planned_name, planned_bytes) = planned.unwrap_or_default();
    let (mut kept, mut largest) = (planned_bytes.saturating_mul(2), planned_bytes);
    for (_, versions) in catalog.states.iter().filter(|(name, _)| *name != planned_name) {
        for version in versions {
            kept = kept.saturating_add(version.bytes.into());
            largest = largest.max(version.bytes.into());
        }
    }
    let is_new = catalog.states.versions(planned_name).is_empty();
    let percent_max = if is_new { STATES_PERCENT_PLANNED } else { STATES_PERCENT_MAX };
    check_share(kept.saturating_add(largest), bytes_max, percent_max)
}

/// Refuses so many new bytes of states, if the states would then need more than their share.
pub(crate) fn check_save(catalog: &Catalog, bytes_max: u64, new_bytes: u64) -> Result<()> {
    if new_bytes == 0 {
        return Ok(());
    }
    check_share(catalog.states.record_bytes + new_bytes, bytes_max, STATES_PERCENT_MAX)
}

fn check_share(state_bytes: u64, bytes_max: u64, percent_max: u64) -> Result<()> {
    if state_bytes <= bytes_max / 100 * percent_max {
        return Ok(());
    }
    let bytes_enough = state_bytes.saturating_mul(100) / STATES_PERCENT_SUGGESTED;
    Err(Error::BudgetTooSmall { bytes_max, state_bytes, bytes_enough })
}

/// Enough to free the bytes that were asked for, or else all that may go.
pub(crate) struct Eviction {
    victims: Vec<MemoryId>,
    /// Newcomers that lose, and so are never written.
    pub turned_away: Vec<MemoryId>,
    first_step: u64,
    pub bytes_freed: u64,
    /// What would still be needed with all gone that may go.
    pub bytes_left_min: u64,
}

impl Eviction {
    pub fn new(catalog: &Catalog, bytes: u64, budget: u64, claim: &Claim<'_>) -> Self {
        let Claim { newcomers, ceiling, is_spared, edit_weight } = claim;
        // A checkpoint counts twice, since the next is written beside the last.
        let weight = |id: MemoryId, row: &Row| {
            let amendment = catalog.amendments.get(id.0).map_or(0, |extent| extent.bytes);
            let records = row.extent.bytes - catalog.dropped_bytes(row) + amendment;
            u64::from(records) + 2 * catalog.row_checkpoint_bytes(id, row)
        };
        let mut left = catalog.live_bytes() + 2 * catalog.checkpoint_bytes();
        let (mut vectors_left, mut candidates) = (catalog.vectors.clone(), Vec::new());
        for (id, row) in
            catalog.memories().filter(|(id, row)| !row.standing.pinned && !is_spared(*id))
        {
            left -= weight(id, row);
            row.spaces().for_each(|space| vectors_left[space.0] -= 1);
            let rank = Rank { is_fact: !row.labels.dream, score: catalog.score(row) };
            candidates.push(Reverse((rank, id)));
        }
        // One that outranks all that may go is written or refused, never dropped.
        let best = candidates.iter().map(|Reverse((rank, _))| *rank).max();
        let weaker = newcomers.iter().filter(|(_, (rank, _))| Some(*rank) < best);
        candidates.extend(weaker.map(|(id, (rank, _))| Reverse((*rank, *id))));
        let step_bytes: u64 = step_weights(catalog).map(|(_, weight)| weight).sum();
        let mut eviction = Self {
            victims: Vec::new(),
            turned_away: Vec::new(),
            first_step: catalog.counters.first_step,
            bytes_freed: 0,
            bytes_left_min: left - step_bytes + table_bytes(catalog, &vectors_left),
        };

        let step_bytes_max = budget.saturating_sub(catalog.states.record_bytes) / 4;
        eviction.drop_steps(catalog, bytes.min(step_bytes.saturating_sub(step_bytes_max)));
        let (mut candidates, mut vectors) = (BinaryHeap::from(candidates), catalog.vectors.clone());
        let mut tables = table_bytes(catalog, &vectors);
        while eviction.bytes_freed < bytes
            && let Some(Reverse((rank, id))) = candidates.pop()
        {
            if ceiling.is_some_and(|ceiling| rank > ceiling) {
                return eviction;
            }
            let Ok(row) = catalog.row(id) else {
                eviction.turned_away.push(id);
                eviction.bytes_freed += newcomers[&id].1;
                continue;
            };
            // The last vector that makes a table worth having takes the whole table with it.
            row.spaces().for_each(|space| vectors[space.0] -= 1);
            let tables_before = std::mem::replace(&mut tables, table_bytes(catalog, &vectors));
            eviction.victims.push(id);
            eviction.bytes_freed +=
                weight(id, row) + edit_weight(id) + tables_before.saturating_sub(tables);
        }
        eviction.drop_steps(catalog, bytes);
        eviction
    }

    pub fn takes_stored(&self, catalog: &Catalog) -> bool {
        !self.victims.is_empty() || self.first_step > catalog.counters.first_step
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
            if self.bytes_freed >= until_freed {
                break;
            }
            (self.first_step, self.bytes_freed) = (number + 1, self.bytes_freed + weight);
        }
    }
}

fn step_weights(catalog: &Catalog) -> impl Iterator<Item = (u64, u64)> {
    let weight = |bytes: u32| u64::from(bytes) + 2 * STEP_CHECKPOINT_BYTES;
    catalog.steps.iter().map(move |(number, step)| (number, weight(step.extent.bytes)))
}
