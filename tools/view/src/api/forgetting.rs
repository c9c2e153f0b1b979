//! What fades, what the next NREM takes, and how full the store is. The rules are the engine's.

use std::collections::BinaryHeap;

use dormouse::{Filter, MemoryId};
use serde::Deserialize;
use serde_json::json;

use super::card::card;
use super::{Answer, Asked, cards};

const BINS: usize = 50;
const CARDS_PER_PAGE: usize = 24;
const WEAKEST_SHOWN: usize = 18;
const EVICTIONS_SHOWN: usize = 12;

#[derive(Deserialize)]
pub(crate) struct Page {
    #[serde(default)]
    page: usize,
}

pub(crate) fn forgetting(Asked { snapshot, opened, .. }: &Asked<'_>, page: &Page) -> Answer {
    let (forecast, settings, facts) =
        (snapshot.forecast(None)?, snapshot.settings(), Filter::new());
    let (mut highest, mut pinned, mut lives) = (settings.score_initial, 0, Vec::new());
    let mut weakest = BinaryHeap::<(u32, MemoryId)>::new();
    snapshot.list(&facts)?.for_each(|memory| {
        highest = highest.max(memory.score);
        pinned += usize::from(memory.pinned);
        let Some(nights) = snapshot.nights_left(&memory) else { return };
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
    snapshot.list(&facts)?.for_each(|memory| {
        scores[((memory.score / score_step - 1e-9) as usize).min(BINS - 1)] += 1;
    });
    let nights_step = lives.iter().max().map_or(1, |most| most.div_ceil(BINS as u32));
    let mut losses = vec![0; BINS];
    lives.iter().for_each(|nights| losses[((nights - 1) / nights_step) as usize] += 1);

    let pages = forecast.forgotten.len().div_ceil(CARDS_PER_PAGE).max(1);
    let page = page.page.min(pages - 1);
    let doomed = forecast.forgotten.iter().skip(page * CARDS_PER_PAGE).take(CARDS_PER_PAGE);
    let count = if settings.bytes_max.is_some() { EVICTIONS_SHOWN } else { 0 };
    let evictions = snapshot.forecast_evictions(count)?.into_iter().map(|eviction| {
        let stand_in = eviction.stand_in.map(|id| id.to_string());
        json!({ "card": card(snapshot, eviction.id, None), "stand_in": stand_in })
    });
    Ok(json!({
        "merged": forecast.merged(), "survivors": forecast.merges.len(),
        "evictions": evictions.collect::<Vec<_>>(),
        "scores": scores, "score_step": score_step, "losses": losses, "nights_step": nights_step,
        "pinned": pinned, "decay": settings.decay, "reinforcement": settings.reinforcement,
        "bytes": opened.store.bytes()?, "bytes_max": settings.bytes_max,
        "consolidated": forecast.consolidated, "forgotten": forecast.forgotten.len(),
        "forgotten_dreams": forecast.forgotten_dreams.len(), "page": page, "pages": pages,
        "doomed": cards(snapshot, doomed.copied(), None),
        "weakest": cards(snapshot, weakest.into_sorted_vec().into_iter().map(|(_, id)| id), None),
    }))
}
