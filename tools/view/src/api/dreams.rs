//! The dream journal, a night and a page at a time.

use dormouse::{Dream, MemoryId, Snapshot};
use dormouse_ask::STRANGENESS_TAG;
use serde::Deserialize;
use serde_json::{Value, json};

use super::card::{card, has_feelings};
use super::{Answer, Context};

const SCENES_PER_PAGE: usize = 8;
/// The chart of a night's reactions shows at most so many, evenly spread.
const REACTIONS_SHOWN: usize = 200;
const NIGHTS_SHOWN: usize = 200;

#[derive(Deserialize)]
pub(crate) struct Page {
    /// Without it, or if its dreams are gone, the last.
    night: Option<u64>,
    #[serde(default)]
    page: usize,
}

/// Null if there are no dreams.
pub(crate) fn dreams(context: &Context<'_>, page: &Page) -> Answer {
    let (snapshot, inventory) = (&context.snapshot, context.inventory()?);
    let nights = &inventory.nights.dreams;
    let wanted = page.night.and_then(|night| nights.get_key_value(&night));
    let Some((night, ids)) = wanted.or(nights.last_key_value()) else { return Ok(Value::Null) };
    let read = |&id: &MemoryId| Some((id, snapshot.details(id).ok()?.dream?));

    let spread = ids.iter().step_by(ids.len().div_ceil(REACTIONS_SHOWN)).filter_map(read);
    let reactions =
        spread.map(|(id, dream)| (id.to_string(), dream.reaction, meaning(snapshot, id)));
    let pages = ids.len().div_ceil(SCENES_PER_PAGE);
    let page = page.page.min(pages - 1);
    let shown = ids.iter().skip(page * SCENES_PER_PAGE).take(SCENES_PER_PAGE).filter_map(read);
    let nights = nights.iter().rev().take(NIGHTS_SHOWN).map(|(night, ids)| (night, ids.len()));
    Ok(json!({
        "nights": nights.collect::<Vec<_>>(), "night": night, "page": page, "pages": pages,
        "reactions": reactions.collect::<Vec<_>>(),
        "scenes": shown.map(|(id, dream)| scene(snapshot, id, &dream)).collect::<Vec<_>>(),
    }))
}

/// A dream keeps its own copy of each vector, so a part can be drawn after its source is gone.
pub(crate) fn scene(snapshot: &Snapshot, id: MemoryId, dream: &Dream) -> Value {
    let parts = dream.sources.iter().map(|(modality, source)| {
        let mut source_card = card(snapshot, *source, Some(modality));
        if source_card["sketch"].is_null() {
            source_card["sketch"] = card(snapshot, id, Some(modality))["sketch"].take();
        }
        json!({ "modality": modality, "card": source_card })
    });
    json!({
        "card": card(snapshot, id, None), "night": dream.night, "reaction": dream.reaction,
        "meaning": meaning(snapshot, id), "parts": parts.collect::<Vec<_>>(),
    })
}

/// What a dream's reaction measures. That of a program without the brain's hormones could be anything.
fn meaning(snapshot: &Snapshot, id: MemoryId) -> &'static str {
    let tags = snapshot.summary(id).map(|dream| dream.tags).unwrap_or_default();
    if tags.iter().any(|tag| tag == STRANGENESS_TAG) {
        "strangeness"
    } else if has_feelings(snapshot) {
        "feeling"
    } else {
        "reaction"
    }
}
