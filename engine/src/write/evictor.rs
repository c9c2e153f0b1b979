//! Making a commit fit the budget, by evicting memories once there is no waste left to free.
//!
//! [`crate::space`] says how many bytes must go, and [`crate::sleep::eviction`] chooses them. An
//! eviction is a commit of its own, which comes before the one that needs the room. So nothing that
//! the waiting commit brings is evicted.

use std::sync::Arc;

use super::committer::Committer;
use super::maintainer::Maintainer;
use super::staging::Staged;
use crate::catalog::Row;
use crate::indexing::table_space;
use crate::sleep::StandIns;
use crate::sleep::eviction::{EvictionPlan, WaitingCommit};
use crate::sleep::need::{Eligibility, EvictionOrder};
use crate::space::{CHECKPOINT_COPIES, Demand, SpaceAction, states};
use crate::view::View;
use crate::{Error, MemoryId, Result};

#[derive(Default)]
pub(super) struct Evictor {
    /// Kept from one eviction to the next, so that few memories have to be searched for again.
    stand_ins: StandIns,
    /// Set in a [dry run](super::removals), whose own files hold no vectors to compare.
    real_store: Option<Arc<View>>,
}

impl Evictor {
    pub fn for_dry_run(real_store: Arc<View>) -> Self {
        Self { real_store: Some(real_store), ..Self::default() }
    }

    /// Frees space and evicts until the commit fits the budget. If it can, it goes on until another
    /// small commit would fit after that one.
    pub fn make_room(
        &mut self,
        committer: &mut Committer,
        maintainer: &mut Maintainer,
        staged: &mut Staged<'_>,
    ) -> Result<()> {
        if self.real_store.is_none() && evicts_soon(committer) {
            committer.load_indexes()?;
        }
        let met = self.meet(Demand::Commit, committer, maintainer, staged);
        if staged.brings_only_dreams(committer.catalog()) {
            // Dreams live in the spare room. If there is none, they are dropped and that is no
            // error.
            return match met {
                Err(Error::BudgetFull { .. }) => staged.drop_new_dreams(committer.catalog()),
                met => met,
            };
        }
        met?;
        match self.meet(Demand::Spare, committer, maintainer, staged) {
            Err(Error::BudgetFull { .. } | Error::BudgetTooSmall { .. }) => Ok(()),
            met => met,
        }
    }

    /// Takes the actions that the space policy asks for, until the demand is met.
    fn meet(
        &mut self,
        demand: Demand,
        committer: &mut Committer,
        maintainer: &mut Maintainer,
        staged: &mut Staged<'_>,
    ) -> Result<()> {
        let Some(budget) = committer.budget() else { return Ok(()) };
        let mut plan = None::<EvictionPlan>;
        loop {
            let size = staged.size.under_budget(budget);
            let planned = plan.as_ref().map(|plan| plan.estimate);
            match (maintainer.free_waste_for(committer, size, demand, planned)?, plan.take()) {
                (Some(SpaceAction::PlanEviction(bytes)), _) => {
                    plan = Some(self.plan(committer, staged, bytes, budget)?);
                }
                (Some(SpaceAction::Evict), Some(plan)) => {
                    // States that are over their share of the budget may be replaced by smaller
                    // ones, but not at the cost of any memory.
                    if !staged.restores_budget {
                        states::check_save(committer.catalog(), budget, staged.states.new_bytes())?;
                    }
                    maintainer.reserve.spend_on_delta(committer, &|now| Ok(plan.delta(now)))?;
                    staged.drop_evicted_edits(committer.catalog())?;
                }
                _ => return Ok(()),
            }
        }
    }

    /// Chooses what to evict in order to free `bytes`.
    fn plan(
        &mut self,
        committer: &mut Committer,
        staged: &Staged<'_>,
        bytes: u64,
        budget: u64,
    ) -> Result<EvictionPlan> {
        let may_evict_facts = !staged.brings_only_dreams(committer.catalog());
        // More evictions will follow, so the indexes stay in RAM once they are loaded.
        match &mut self.real_store {
            Some(view) => *view = view.indexed()?,
            None if may_evict_facts => committer.load_indexes()?,
            None => {}
        }
        let catalog = committer.catalog();
        let eligibility = |id: MemoryId, row: &Row| {
            if !catalog.contains(id) || staged.forgets(id) {
                Eligibility::Gone
            } else if row.standing.pinned || staged.touches(id) {
                Eligibility::Stays
            } else {
                Eligibility::MayGo
            }
        };
        let expected_count = (catalog.rows.len() as f64 * bytes as f64 / budget as f64) as usize;
        let view = self.real_store.as_ref().unwrap_or(committer.view());
        let order = EvictionOrder::new(&mut self.stand_ins, view, &eligibility, expected_count);
        let edit_bytes = |id| staged.edit_room(catalog, id);
        let commit = WaitingCommit { may_evict_facts, edit_bytes: &edit_bytes };
        EvictionPlan::new(catalog, bytes, budget, &commit, order)
    }
}

/// Whether the store's contents need over half of its budget.
pub(super) fn evicts_soon(committer: &Committer) -> bool {
    let Some(budget) = committer.budget() else { return false };
    let catalog = committer.catalog();
    let content = catalog.live_bytes() + CHECKPOINT_COPIES * catalog.checkpoint_bytes();
    2 * (content + table_space::bytes_needed(catalog, &catalog.vectors)) > budget
}
