//! One memory, close up.

use dormouse::{MemoryId, Payload, Query};
use serde::Deserialize;
use serde_json::{Value, json};

use super::card::{card, describe, field_texts, sketch};
use super::dreams::scene;
use super::{Answer, Context};
use crate::http::HttpError;

const NEIGHBOURS: usize = 4;

#[derive(Deserialize)]
pub(crate) struct IdQuery {
    id: u64,
}

/// A memory that is gone is no error, since links to it outlive it.
pub(crate) fn memory(Context { snapshot, .. }: &Context<'_>, query: &IdQuery) -> Answer {
    let id = MemoryId(query.id);
    if !snapshot.contains(id) {
        return Ok(Value::Null);
    }
    let details = snapshot.details(id)?;
    let mut card = describe(snapshot, &details, None)?;
    // Only a forecast knows which dreams are over the cap.
    if details.dream.is_some() && snapshot.forecast(None)?.forgotten_dreams.contains(&id) {
        card["nights_left"] = 1.into();
    }
    let sketches = details.modalities.iter().map(|name| sketch(snapshot, id, name));
    Ok(json!({
        "card": card, "details": details, "fields": field_texts(&details.fields).collect::<Vec<_>>(),
        "episode": details.episode.map(|episode| episode.to_string()),
        "dreamt": snapshot.summary(id)?.dreamt,
        "sketches": sketches.collect::<Result<Vec<_>, _>>()?,
        "scene": details.dream.as_ref().map(|dream| scene(snapshot, id, dream)),
    }))
}

/// In each of its modalities, of which a memory that has just gone has none. Null while the indexes
/// are loading.
pub(crate) fn nearest(Context { snapshot, opened, .. }: &Context<'_>, query: &IdQuery) -> Answer {
    let id = MemoryId(query.id);
    if !opened.is_indexed {
        return Ok(Value::Null);
    }
    if !snapshot.contains(id) {
        return Ok(json!([]));
    }
    let mut lists = Vec::new();
    for modality in &snapshot.details(id)?.modalities {
        let vector = snapshot.vector(id, modality)?.unwrap_or_default();
        let hits = snapshot.recall(Query::new(modality, &vector).limit(NEIGHBOURS + 1))?;
        let others = hits.iter().filter(|hit| hit.id != id).take(NEIGHBOURS).map(|hit| {
            json!({ "distance": hit.distance, "card": card(snapshot, hit.id, Some(modality)) })
        });
        let (metric, hits) = (snapshot.modality(modality)?.metric, others.collect::<Vec<_>>());
        lists.push(json!({ "modality": modality, "metric": metric.to_string(), "hits": hits }));
    }
    Ok(lists.into())
}

pub(crate) fn payload(context: &Context<'_>, &IdQuery { id }: &IdQuery) -> Answer<Payload> {
    let payload = context.snapshot.payload(MemoryId(id))?;
    payload.ok_or_else(|| HttpError::missing(format!("memory {id} has no payload")))
}
