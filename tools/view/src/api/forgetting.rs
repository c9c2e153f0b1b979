//! What fades, what the next NREM takes, and what a budget does. The rules are the engine's.

use std::collections::{BinaryHeap, HashMap};

use dormouse::{Dreams, Filter, Forecast, MemoryId, Snapshot};
use serde::Deserialize;
use serde_json::{Value, json};

use super::card::card;
use super::{Answer, Context, cards, microseconds};

const BINS: usize = 50;
const CARDS_PER_PAGE: usize = 24;
const WEAKEST_SHOWN: usize = 18;
const EVICTIONS_SHOWN: usize = 12;

/// For each memory that is merged away tonight, the one that it becomes part of.
type Survivors = HashMap<MemoryId, MemoryId>;

#[derive(Deserialize)]
pub(crate) struct Page {
    #[serde(default)]
    page: usize,
}

pub(crate) fn forgetting(Context { snapshot, .. }: &Context<'_>, page: &Page) -> Answer {
    let (forecast, settings, all) = (snapshot.forecast(None)?, snapshot.settings(), Filter::new());
    let mut survivors = Survivors::new();
    for merge in &forecast.merges {
        survivors.extend(merge.absorbed.iter().map(|&(id, _)| (id, merge.survivor)));
    }

    let (mut highest, mut pinned, mut lives) = (settings.score_initial, 0, Vec::new());
    let mut weakest = BinaryHeap::<(u32, MemoryId)>::new();
    snapshot.list(&all)?.for_each(|memory| {
        highest = highest.max(memory.score);
        pinned += usize::from(memory.pinned);
        let Some(nights) = snapshot.nights_left(&memory) else { return };
        let nights = if survivors.contains_key(&memory.id) { 1 } else { nights };
        lives.push(nights);
        let is_weaker = weakest.peek().is_some_and(|&strongest| (nights, memory.id) < strongest);
        if nights > 1 && (weakest.len() < WEAKEST_SHOWN || is_weaker) {
            weakest.push((nights, memory.id));
            if weakest.len() > WEAKEST_SHOWN {
                weakest.pop();
            }
        }
    });

    // A bin ends with its upper edge, so new memories do not seem to have been raised.
    let highest = (highest / settings.score_initial).ceil() * settings.score_initial;
    let (score_step, mut scores) = (highest / BINS as f64, vec![0; BINS]);
    snapshot.list(&all)?.for_each(|memory| {
        scores[((memory.score / score_step - 1e-9) as usize).min(BINS - 1)] += 1;
    });
    let nights_step = lives.iter().max().map_or(1, |most| most.div_ceil(BINS as u32));
    let mut losses = vec![0; BINS];
    lives.iter().for_each(|nights| losses[((nights - 1) / nights_step) as usize] += 1);

    let has_budget = settings.bytes_max.is_some();
    Ok(json!({
        "merged": survivors.len(), "survivors": forecast.merges.len(),
        "scores": scores, "score_step": score_step, "losses": losses, "nights_step": nights_step,
        "pinned": pinned, "decay": settings.decay, "reinforcement": settings.reinforcement,
        "consolidated": forecast.consolidated, "forgotten": forecast.forgotten.len(),
        "forgotten_dreams": forecast.forgotten_dreams.len(),
        "tonight": tonight(snapshot, &forecast, &survivors, page.page),
        "weakest": cards(snapshot, weakest.into_sorted_vec().into_iter().map(|(_, id)| id), None),
        "evictions": if has_budget { evictions(snapshot)? } else { Vec::new() },
        "gaps": if forecast.evicted > 0 { gaps(snapshot)? } else { Vec::new() },
    }))
}

/// A page of all that the next NREM removes, each with the cause.
fn tonight(snapshot: &Snapshot, forecast: &Forecast, survivors: &Survivors, page: usize) -> Value {
    let merged = forecast.merges.iter().flat_map(|merge| &merge.absorbed).map(|(id, _)| id);
    let leaving = forecast.forgotten.iter().chain(&forecast.forgotten_dreams).chain(merged);
    let pages = leaving.clone().count().div_ceil(CARDS_PER_PAGE).max(1);
    let page = page.min(pages - 1);
    let shown = leaving.skip(page * CARDS_PER_PAGE).take(CARDS_PER_PAGE).map(|&id| {
        let (cause, survivor) = (cause(snapshot, id, survivors), survivors.get(&id));
        let survivor = survivor.map(MemoryId::to_string);
        json!({ "card": card(snapshot, id, None), "cause": cause, "survivor": survivor })
    });
    json!({ "leaving": shown.collect::<Vec<_>>(), "page": page, "pages": pages })
}

fn cause(snapshot: &Snapshot, id: MemoryId, survivors: &Survivors) -> &'static str {
    if survivors.contains_key(&id) {
        return "merge";
    }
    if snapshot.summary(id).is_ok_and(|memory| snapshot.nights_left(&memory) == Some(1)) {
        return "score";
    }
    let dream = snapshot.details(id).ok().and_then(|details| details.dream);
    let mut sources = dream.iter().flat_map(|dream| &dream.sources);
    if sources.any(|(_, source)| survivors.contains_key(source)) { "source" } else { "cap" }
}

fn evictions(snapshot: &Snapshot) -> Answer<Vec<Value>> {
    let evictions = snapshot.forecast_evictions(EVICTIONS_SHOWN)?.into_iter().map(|eviction| {
        let stand_in = eviction.stand_in.map(|id| card(snapshot, id, None));
        let card = card(snapshot, eviction.id, None);
        json!({ "card": card, "stand_in": stand_in, "novelty": eviction.novelty })
    });
    Ok(evictions.collect())
}

/// A store keeps no record of what it has removed, but ids are never reused. So for each equal
/// stretch of ids, this tells how many are gone, and the time of the first that is left.
fn gaps(snapshot: &Snapshot) -> Answer<Vec<Value>> {
    let last_id = snapshot.stats().last_id.0;
    let step = last_id.div_ceil(BINS as u64).max(1);
    let mut kept = vec![(0, None); last_id.div_ceil(step) as usize];
    snapshot.list(&Filter::new().dreams(Dreams::With))?.for_each(|memory| {
        let (count, time) = &mut kept[((memory.id.0 - 1) / step) as usize];
        *count += 1;
        time.get_or_insert(microseconds(memory.time));
    });
    let gaps = (0..).zip(kept).map(|(bin, (count, time))| {
        let written = step.min(last_id - bin * step);
        json!({ "written": written, "gone": written - count, "time": time })
    });
    Ok(gaps.collect())
}
