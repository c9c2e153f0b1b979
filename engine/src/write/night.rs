//! The commit of an NREM.

use std::collections::BTreeSet;

use super::erasing::DreamSources;
use super::staging::Staged;
use super::{Command, Missing, Writer};
use crate::contents::Contents;
use crate::format;
use crate::model::{NumberedSchema, Score};
use crate::sleep::merge::MergePlan;
use crate::{Error, Forecast, MemoryId, Merge, Result};

impl Writer {
    /// The decay of one night: the given one, or else the store's.
    pub fn decay_or(&self, given: Option<f64>) -> Result<Score> {
        self.catalog().schema.settings().decay_or(given).map(Score::new)
    }

    /// Merges, decays and forgets in one commit. Those of `awaited` that it would remove stay, with
    /// the scores that they have.
    pub fn sleep(
        &mut self,
        decay: Score,
        mut plan: MergePlan,
        awaited: &BTreeSet<MemoryId>,
    ) -> Result<Forecast> {
        plan.keep_valid(self.catalog(), decay, |id| awaited.contains(&id));
        let has_merges = !plan.merges.is_empty();
        match self.commit_night(decay, plan, awaited) {
            // Forgetting must go ahead, since it may be what frees the room. The next night merges.
            Err(error) if has_merges && (error.is_out_of_room() || is_past_limit(&error)) => {
                log::warn!("the night merges nothing: {error}");
                self.commit_night(decay, MergePlan::default(), awaited)
            }
            result => result,
        }
    }

    fn commit_night(
        &mut self,
        decay: Score,
        plan: MergePlan,
        awaited: &BTreeSet<MemoryId>,
    ) -> Result<Forecast> {
        let planned_at = plan.revision;
        let mut forecast =
            forecast(&self.view.contents, decay, plan.merges, &mut self.dream_sources)?;
        let spared: Vec<_> = forecast.forgotten.extract_if(.., |id| awaited.contains(id)).collect();
        let commands: Vec<_> = forecast.merges.iter().map(Command::Merge).collect();
        let staged = Staged::new(
            &self.view,
            &mut commands.iter(),
            Missing::Refuse,
            &mut self.dream_sources,
        )?;
        self.append_plain(|catalog| {
            let mut delta =
                staged.write(catalog, &mut |_| unreachable!("a merge writes no record"))?;
            forecast.add_to(&mut delta, catalog, decay, &spared);
            if planned_at > 0 {
                // What this commit itself does to the survivors needs no second look.
                let is_current = planned_at == catalog.counters.revision;
                let merged_at = planned_at + u64::from(is_current);
                let schema = NumberedSchema { merged_at, ..(*catalog.schema).clone() };
                delta.schema = Some(format::schema::encode(&schema));
            }
            Ok(delta)
        })?;
        Ok(forecast)
    }
}

/// What a night with these merges does. The dreams of an absorbed memory go with it, since
/// forgetting the survivor later would not find them.
pub(crate) fn forecast(
    contents: &Contents,
    decay: Score,
    merges: Vec<Merge>,
    dream_sources: &mut DreamSources,
) -> Result<Forecast> {
    let mut absorbed = BTreeSet::new();
    absorbed.extend(merges.iter().flat_map(Merge::absorbed_ids));
    let pairs = dream_sources.dreams_of(&absorbed, contents)?;
    let mut orphans: Vec<_> = pairs.into_iter().map(|(_, dream)| dream).collect();
    orphans.sort_unstable();
    Ok(Forecast::new(&contents.catalog, decay, merges, &orphans))
}

fn is_past_limit(error: &Error) -> bool {
    matches!(error, Error::TooLarge { .. })
}
