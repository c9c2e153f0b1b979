//! The share of a budget that states may take.
//!
//! States are never evicted, so their share is limited. A state of 1 MB needs 3 MB: two versions
//! are kept, and a third is written before the oldest is dropped. A new budget must be two and a
//! half times what the states need, here 7.5 MB. That leaves them room to grow, until they need
//! half of it. A write of a state that would need more is refused, even while the rest of the
//! budget is free, since memories that come later could not win that space back.

use crate::catalog::Catalog;
use crate::{Error, Result};

/// The percentage of a budget that states may need when the budget is set.
const STATES_PERCENT_PLANNED: u64 = 40;
/// The percentage that they may grow to afterwards.
const STATES_PERCENT_MAX: u64 = 50;
/// A refusal suggests a budget of which the states would need this percentage.
const STATES_PERCENT_SUGGESTED: u64 = 35;

/// Refuses a budget of which the states would need too much. `planned` is the name and size of a
/// state that is going to be saved. If the store has that state already, the higher limit applies,
/// as it does when the state is saved.
pub(crate) fn check_plan(
    catalog: &Catalog,
    bytes_max: u64,
    planned: Option<(&str, u64)>,
) -> Result<()> {
    let (planned_name, planned_bytes) = planned.unwrap_or_default();
    let mut kept = planned_bytes.saturating_mul(2);
    let mut largest = planned_bytes;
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

/// Refuses to save `new_bytes` of states, if the states would then need more than their share.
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
