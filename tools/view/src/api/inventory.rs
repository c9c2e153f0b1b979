//! What the store holds, counted once for each commit.

use std::cmp::Reverse;
use std::collections::HashMap;

use dormouse::{Filter, Snapshot};
use dormouse_encoders::Input;
use dormouse_robot::{Action, BODY_ENCODER, PastDay};
use serde_json::json;

use super::card::has_feelings;
use super::nights::Nights;
use super::{Answer, Context, PICTURE_BYTES_MAX, microseconds};

/// The commonest are offered in the filter. Any other can be typed.
const TAGS_OFFERED: usize = 200;
const FRAMES_OFFERED: usize = 200;

pub(super) struct Inventory {
    pub revision: u64,
    /// How many memories have each modality.
    pub vectors: Vec<usize>,
    pub nights: Nights,
    days: Vec<PastDay>,
    placed: usize,
    tags: Vec<(String, usize)>,
}

impl Inventory {
    pub fn take(snapshot: &Snapshot) -> dormouse::Result<Self> {
        // A store is worth seeing without its list of days, and `verify` reports damage to that.
        let days = PastDay::read(snapshot).unwrap_or_default();
        let mut nights = Nights::find(snapshot, &days)?;
        let (mut placed, mut vectors) = (0, vec![0; snapshot.modalities().len()]);
        let (all, mut tags) = (Filter::new(), HashMap::<&str, usize>::new());
        snapshot.list(&all)?.for_each(|memory| {
            placed += usize::from(memory.place.is_some());
            for (modality, count) in vectors.iter_mut().enumerate() {
                *count += usize::from(memory.has_modality(modality));
            }
            memory.tags.iter().for_each(|tag| *tags.entry(tag).or_default() += 1);
            nights.observe(memory.id, microseconds(memory.time));
        });
        let mut tags: Vec<_> = tags.into_iter().collect();
        tags.sort_unstable_by_key(|&(tag, count)| (Reverse(count), tag));
        let tags = tags.iter().take(TAGS_OFFERED).map(|&(tag, count)| (tag.into(), count));
        let revision = snapshot.stats().revision;
        Ok(Self { revision, vectors, nights, days, placed, tags: tags.collect() })
    }
}

pub(crate) fn overview(context: &Context<'_>) -> Answer {
    let (inventory, Context { snapshot, opened, view }) = (context.inventory()?, context);
    let modalities =
        snapshot.modalities().iter().zip(&inventory.vectors).map(
            |(modality, memories)| {
                json!({ "name": modality.name, "width": modality.width, "memories": memories })
            },
        );
    let days = inventory.days.iter().map(|&PastDay { number, ticks, reward, collisions, .. }| {
        json!({ "number": number, "ticks": ticks, "reward": reward, "collisions": collisions })
    });
    let (stats, settings) = (snapshot.stats(), snapshot.settings());
    // Another program's brain has other actions under the same numbers.
    let is_our_robot =
        snapshot.modalities().iter().any(|modality| modality.encoder == BODY_ENCODER);
    let actions = if is_our_robot { &Action::ALL[..] } else { &[] };
    let reads = |input: Input| {
        snapshot.modalities().iter().any(|modality| input.is_read_by(&modality.encoder))
    };
    // A command that the page offers may be pasted in any folder.
    let path = std::path::absolute(opened.store.path()).unwrap_or(opened.store.path().into());
    Ok(json!({
        "path": path.to_string_lossy(),
        // Freeing space is no commit, so the revision does not tell when the size changes.
        "bytes": opened.store.bytes().ok(), "bytes_max": settings.bytes_max,
        "merges": !settings.merge_within.is_empty(),
        "reads_words": reads(Input::Texts), "reads_pictures": reads(Input::Pictures),
        "picture_bytes_max": PICTURE_BYTES_MAX,
        "name": path.file_name().unwrap_or_default().to_string_lossy(),
        "identity": opened.store.identity().to_string(),
        "revision": stats.revision, "memories": stats.memories, "dreams": stats.dreams,
        "sleeps": stats.sleeps, "evicted": stats.evicted, "damaged": stats.damaged,
        "placed": inventory.placed, "tags": inventory.tags,
        "frames": snapshot.frames().take(FRAMES_OFFERED).collect::<Vec<_>>(),
        "modalities": modalities.collect::<Vec<_>>(), "has_feelings": has_feelings(snapshot),
        "nights": inventory.nights.known(), "days": days.collect::<Vec<_>>(),
        "score_initial": settings.score_initial, "score_max": settings.score_max,
        "actions": actions.iter().map(|action| format!("{action:?}")).collect::<Vec<_>>(),
        "is_live": view.live.is_some(), "problem": opened.problem,
    }))
}
