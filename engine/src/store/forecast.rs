//! Dry runs of sleep and of the budget. They change nothing, and work on a read-only store.

use std::sync::Arc;

use super::{Snapshot, Summary};
use crate::catalog::Row;
use crate::model::Score;
use crate::sleep::merge::{MergePlan, distances_to_try};
use crate::sleep::need::{Eligibility, EvictionOrder};
use crate::sleep::{StandIns, nights_left};
use crate::write::{DreamSources, night};
use crate::{Eviction, Forecast, Merge, Result, SettingsPatch};

#[allow(clippy::missing_errors_doc, reason = "they are the same for all, and stand on the type")]
impl Snapshot {
    /// What the next NREM would do, with the store's decay or the one given. If the store merges,
    /// this takes a search for each memory that is new since the last night.
    pub fn forecast(&self, decay: Option<f64>) -> Result<Forecast> {
        let decay = Score::new(self.settings().decay_or(decay)?);
        let plan = MergePlan::new(self.contents(), &self.view.indexes, decay, &|_| Ok(()))?;
        night::forecast(self.contents(), decay, plan.merges, &mut DreamSources::default())
    }

    /// What the next NREM would merge under these settings. Use it to choose
    /// [`merge_within`](crate::Settings::merge_within).
    pub fn forecast_merges(&self, patch: impl Into<SettingsPatch>) -> Result<Vec<Merge>> {
        let mut contents = self.contents().clone();
        Arc::make_mut(&mut contents.catalog.schema).configure(&patch.into())?;
        let decay = Score::new(contents.catalog.schema.settings().decay);
        Ok(MergePlan::new(&contents, &self.view.indexes, decay, &|_| Ok(()))?.merges)
    }

    /// Five distances that are worth a [`forecast_merges`](Self::forecast_merges), rising. They are
    /// scaled to how far the modality's vectors spread.
    pub fn merge_distances_to_try(&self, modality: &str) -> Result<Vec<f64>> {
        distances_to_try(self.contents(), self.catalog().schema.number(modality)?)
    }

    /// The first `count` memories that a full budget would remove, in order, each with the reason.
    ///
    /// The writer may choose others that are about as little needed. In a store of 16,384 memories
    /// or more, only a stretch of them is measured, and a writer first takes copies that were
    /// written one after the other.
    pub fn forecast_evictions(&self, count: usize) -> Result<Vec<Eviction>> {
        let mut stand_ins = StandIns::default();
        let eligibility = |_, row: &Row| {
            if row.standing.pinned { Eligibility::Stays } else { Eligibility::MayGo }
        };
        let mut ranking = EvictionOrder::new(&mut stand_ins, &self.view, &eligibility, count);
        std::iter::from_fn(|| ranking.next().transpose()).take(count).collect()
    }

    /// Which NREM will remove a memory that nothing raises: 1 is the next. `None` if it is pinned
    /// or nothing decays. A budget, a merge or the cap on dreams may take it sooner.
    pub fn nights_left(&self, memory: &Summary<'_>) -> Option<u32> {
        let score = Score::new(memory.score);
        let decay = Score::new(self.settings().decay);
        nights_left(score, decay).filter(|_| !memory.pinned)
    }
}
