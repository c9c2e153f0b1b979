//! The commit of an NREM: its merges, its decay, and the removal of what has faded.

use std::collections::BTreeSet;

use super::dream_sources::DreamSources;
use super::staging::Staged;
use super::{Command, OnMissing, Writer};
use crate::contents::Contents;
use crate::format;
use crate::model::{NumberedSchema, Score};
use crate::sleep::merge::MergePlan;
use crate::{Error, Forecast, MemoryId, Merge, Result};

/// The decay of one night: the given one, or else the store's.
pub(crate) fn decay(writer: &Writer, given: Option<f64>) -> Result<Score> {
    writer.committer.catalog().schema.settings().decay_or(given).map(Score::new)
}

/// Merges, decays and forgets in one commit. `awaited` are the memories that queued writes are
/// about to use. None of them is removed: one that would fade keeps its score instead.
pub(crate) fn commit(
    writer: &mut Writer,
    decay: Score,
    mut plan: MergePlan,
    awaited: &BTreeSet<MemoryId>,
) -> Result<Forecast> {
    plan.keep_valid(writer.committer.catalog(), decay, |id| awaited.contains(&id));
    let has_merges = !plan.merges.is_empty();
    let is_too_large =
        |error: &Error| error.is_out_of_room() || matches!(error, Error::TooLarge { .. });
    match try_commit(writer, decay, plan, awaited) {
        // Forgetting must go ahead, since it may be what frees the room. The next night merges.
        Err(error) if has_merges && is_too_large(&error) => {
            log::warn!("the night merges nothing: {error}");
            try_commit(writer, decay, MergePlan::default(), awaited)
        }
        result => result,
    }
}

fn try_commit(
    Writer { committer, maintainer, .. }: &mut Writer,
    decay: Score,
    plan: MergePlan,
    awaited: &BTreeSet<MemoryId>,
) -> Result<Forecast> {
    let planned_at = plan.revision;
    let (view, dream_sources) = committer.view_and_dream_sources();
    let mut forecast = forecast(&view.contents, decay, plan.merges, dream_sources)?;
    let spared: Vec<_> = forecast.forgotten.extract_if(.., |id| awaited.contains(id)).collect();
    let commands: Vec<_> = forecast.merges.iter().map(Command::Merge).collect();
    let staged = Staged::new(view, &mut commands.iter(), OnMissing::Refuse, dream_sources)?;
    maintainer.reserve.spend_on_delta(committer, &|catalog| {
        let mut delta = staged.write(catalog, &mut |_| unreachable!("a merge writes no record"))?;
        forecast.add_to(&mut delta, catalog, decay, &spared);
        if planned_at > 0 {
            // The next night looks at what was written after `merged_at`. If no commit has come
            // between the plan and this one, it can skip this one's changes to the survivors too.
            let is_current = planned_at == catalog.counters.revision;
            let merged_at = planned_at + u64::from(is_current);
            let schema = NumberedSchema { merged_at, ..(*catalog.schema).clone() };
            delta.schema = Some(format::schema::encode(&schema));
        }
        Ok(delta)
    })?;
    Ok(forecast)
}

/// What a night with these merges would do. The dreams of an absorbed memory are removed with it,
/// since forgetting the survivor later would not find them.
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
