//! Finding room for a write, under a budget or on a full disk.
//!
//! A budget is known in advance, so the writer takes the steps that [`crate::space`] asks for before
//! it writes. A full disk shows only when a write fails, so the writer frees space and tries again.
//!
//! Freeing space takes space, for the commit that forgets and for the copy of a segment. The reserve
//! holds that much, and only such work may use it. A budget counts it like any other file.

use super::Writer;
use super::staging::Staged;
use crate::catalog::Row;
use crate::disk::BLOCK_BYTES;
use crate::format::names;
use crate::indexing::space as tables;
use crate::sleep::eviction::{EvictionPlan, WaitingCommit};
use crate::sleep::need::{Fate, Ranking};
use crate::space::{CHECKPOINT_COPIES, Commit, Demand, Effort, Files, Proposal, Step, states};
use crate::{Error, MemoryId, Result};

/// Turns the error of a full disk or budget into `None`.
pub(super) fn found_room<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_out_of_room() => Ok(None),
        result => result.map(Some),
    }
}

impl Writer {
    /// Frees space and evicts until the commit fits the budget, and if it can until a small commit
    /// would fit after it. Both happen before the commit, so nothing that it brings is evicted.
    pub(super) fn make_room(&mut self, staged: &mut Staged<'_>) -> Result<()> {
        let met = self.take_steps(Some(staged), Demand::Commit);
        if staged.brings_only_dreams(self.catalog()) {
            // Dreams live in the spare room, and are the first to go when a fact needs it.
            return match met {
                Err(Error::BudgetFull { .. }) => staged.turn_dreams_away(self.catalog()),
                met => met,
            };
        }
        met?;
        match self.take_steps(Some(staged), Demand::Spare) {
            Err(Error::BudgetFull { .. } | Error::BudgetTooSmall { .. }) => Ok(()),
            met => met,
        }
    }

    /// Whether what the store holds needs over half of its budget.
    pub(super) fn evicts_soon(&self) -> bool {
        let catalog = self.catalog();
        self.bytes_max.is_some_and(|bytes_max| {
            let content = catalog.live_bytes() + CHECKPOINT_COPIES * catalog.checkpoint_bytes();
            2 * (content + tables::bytes_needed(catalog, &catalog.vectors)) > bytes_max
        })
    }

    /// Takes the steps that the policy asks for. Without a commit, nothing is evicted.
    fn take_steps(&mut self, mut staged: Option<&mut Staged<'_>>, demand: Demand) -> Result<()> {
        let Some(bytes_max) = self.bytes_max else { return Ok(()) };
        let mut plan = None::<EvictionPlan>;
        while let Some(step) =
            self.next_step(staged.as_deref(), demand, plan.as_ref().map(|plan| plan.proposal))?
        {
            match (step, &mut staged, plan.take()) {
                (Step::TrimLog, ..) => self.log.trim()?,
                (Step::Maintain(maintenance), ..) => self.run(&maintenance)?,
                (Step::DropTables, ..) => tables::give_up(&self.folder)?,
                (Step::Propose(bytes), Some(staged), _) => {
                    plan = Some(self.plan_eviction(staged, bytes, bytes_max)?);
                }
                (Step::Evict, Some(staged), Some(plan)) => {
                    // States that are over their share may be replaced by smaller ones, but may not
                    // evict.
                    if !staged.restores_budget {
                        states::check_save(self.catalog(), bytes_max, staged.state_bytes())?;
                    }
                    self.append_plain(|catalog| Ok(plan.delta(catalog)))?;
                    staged.follow_eviction(self.catalog())?;
                }
                (Step::Propose(_) | Step::Evict, ..) => break,
            }
        }
        Ok(())
    }

    /// Gathers the figures, and asks the policy.
    fn next_step(
        &self,
        staged: Option<&Staged<'_>>,
        demand: Demand,
        proposal: Option<Proposal>,
    ) -> Result<Option<Step>> {
        let catalog = self.catalog();
        let files = Files {
            // The folder itself takes a block.
            bytes: BLOCK_BYTES + self.folder.bytes_of(|name| name != names::RESERVE),
            log_spare_bytes: self.log.spare_bytes(),
            table_bytes: tables::bytes_taken(&self.folder),
            table_bytes_needed: tables::bytes_needed(catalog, &catalog.vectors),
        };
        let commit = staged.map_or(Commit::default(), |staged| Commit {
            record_bytes: staged.record_bytes
                + if self.is_checkpoint(staged) { 0 } else { staged.edit_bytes },
            catalog_bytes: staged.catalog_bytes,
        });
        self.usage().next_step(files, commit, demand, proposal)
    }

    fn plan_eviction(
        &mut self,
        staged: &Staged<'_>,
        bytes: u64,
        bytes_max: u64,
    ) -> Result<EvictionPlan> {
        let takes_facts = !staged.brings_only_dreams(self.catalog());
        // More evictions will follow, so the indexes are loaded to stay.
        match &mut self.rehearsed {
            Some(view) => *view = view.indexed()?,
            None if takes_facts => self.load_indexes()?,
            None => {}
        }
        let catalog = &self.view.contents.catalog;
        let fate = |id: MemoryId, row: &Row| {
            if !catalog.contains(id) || staged.forgets(id) {
                Fate::Gone
            } else if row.standing.pinned || staged.touches(id) {
                Fate::Stays
            } else {
                Fate::MayGo
            }
        };
        let count = catalog.rows.len() as f64 * bytes as f64 / bytes_max as f64;
        let view = self.rehearsed.as_ref().unwrap_or(&self.view);
        let ranking = Ranking::new(&mut self.stand_ins, view, &fate, count as usize);
        let commit =
            WaitingCommit { takes_facts, edit_weight: &|id| staged.edit_weight(catalog, id) };
        EvictionPlan::new(catalog, (bytes, bytes_max), &commit, ranking)
    }

    /// Runs a job up to three times: as things are, after `free_space`, and after dropping the index
    /// tables, if the disk is still full and they take more than `table_bytes_min`.
    pub(super) fn with_retries(
        &mut self,
        mut job: impl FnMut(&mut Self) -> Result<()>,
        free_space: impl FnOnce(&mut Self) -> Result<()>,
        table_bytes_min: u64,
    ) -> Result<()> {
        match self.attempt(&mut job) {
            Err(error) if error.is_out_of_room() => free_space(self)?,
            result => return result,
        }
        match self.attempt(&mut job) {
            Err(Error::DiskFull { .. }) if tables::bytes_taken(&self.folder) > table_bytes_min => {
                tables::give_up(&self.folder)?;
                self.attempt(&mut job)
            }
            result => result,
        }
    }

    /// Runs a job that frees space, and so may use the reserve. The reserve can fall short, as when
    /// another program took its space while it was released, and then the tables go too.
    pub(super) fn with_reserve(&mut self, job: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.with_retries(job, |writer| writer.reserve.resize(0), 0)
    }

    pub(super) fn fill_reserve(&mut self) -> Result<()> {
        self.reserve.resize(self.usage().reserve_bytes(self.reserve.bytes))
    }

    /// Fills the reserve as far as the disk allows, before another program takes the space.
    pub(super) fn top_up_reserve(&mut self) -> Result<()> {
        self.folder.check_writable()?;
        if found_room(self.fill_reserve())?.is_none() {
            // A binary search for the largest size that fits.
            let bytes = self.usage().reserve_bytes(0);
            for power in (BLOCK_BYTES.ilog2()..=bytes.ilog2()).rev() {
                found_room(self.reserve.resize(bytes.min(self.reserve.bytes + (1 << power))))?;
            }
        }
        Ok(())
    }

    /// Follows every commit: frees waste, and refills the reserve. It evicts nothing.
    pub fn restore_headroom(&mut self) -> Result<()> {
        self.maintain(self.usage().effort_after_commit())?;
        found_room(self.take_steps(None, Demand::Spare))?;
        let filled = self.fill_reserve();
        if matches!(filled, Err(Error::DiskFull { .. })) {
            self.release_removed_files();
        }
        if found_room(filled)?.is_none() {
            self.maintain(Effort::DiskFull)?;
            self.top_up_reserve()?;
        }
        self.save_known_damage();
        Ok(())
    }
}
