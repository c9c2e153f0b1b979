//! A memory in brief, as every list shows it.

use dormouse::{Details, EMOTION, FIRST_SEEN, Fields, MemoryId, SEEN_COUNT, Snapshot, Time};
use dormouse_ask::heading;
use dormouse_brain::senses::{Colours, Look};
use dormouse_brain::{Hormones, RememberedOutcome};
use dormouse_ros::SCAN_MEDIA_TYPE;
use serde_json::{Value, json};

use super::microseconds;

/// What a browser may show as it is. None of these can hold a script, as SVG can.
const HARMLESS_TYPES: [&str; 10] = [
    "image/jpeg",
    "image/png",
    "image/gif",
    "image/webp",
    "image/avif",
    "audio/wav",
    "audio/x-wav",
    "audio/mpeg",
    "audio/ogg",
    "audio/flac",
];
const CAPTION_CHARACTERS: usize = 120;
const FIELDS_SHOWN: usize = 6;
/// A wider vector is thinned out to be drawn.
const SKETCH_VALUES: usize = 128;

pub(crate) fn harmless_type(media_type: &str) -> Option<&'static str> {
    HARMLESS_TYPES.into_iter().find(|harmless| is_type(media_type, harmless))
}

fn is_type(media_type: &str, known: &str) -> bool {
    media_type.split(';').next().is_some_and(|name| name.trim().eq_ignore_ascii_case(known))
}

/// `image`, `audio`, `scan` or `file`.
fn media_kind(media_type: &str) -> &'static str {
    let harmless = harmless_type(media_type).and_then(|name| name.split('/').next());
    harmless.unwrap_or(if is_type(media_type, SCAN_MEDIA_TYPE) { "scan" } else { "file" })
}

/// Each with a sketch of the modality, or else of its own first one.
pub(crate) fn cards(
    snapshot: &Snapshot,
    ids: impl IntoIterator<Item = MemoryId>,
    modality: Option<&String>,
) -> Vec<Value> {
    ids.into_iter().map(|id| card(snapshot, id, modality)).collect()
}

/// One that is forgotten or damaged says so, and the rest of its list is shown.
pub(super) fn card(snapshot: &Snapshot, id: MemoryId, modality: Option<&String>) -> Value {
    let card = snapshot.details(id).and_then(|details| describe(snapshot, &details, modality));
    card.unwrap_or_else(|error| {
        let absence = if snapshot.contains(id) { error.to_string() } else { "forgotten".into() };
        json!({ "id": id.to_string(), "absence": absence })
    })
}

pub(super) fn describe(
    snapshot: &Snapshot,
    details: &Details,
    modality: Option<&String>,
) -> dormouse::Result<Value> {
    let &Details { id, time, score, pinned, .. } = details;
    let file_name = details.source.as_deref().and_then(|source| source.rsplit('/').next());
    let caption = details.note.as_deref().or(details.key.as_deref()).or(file_name);
    let modality = modality.filter(|name| details.modalities.contains(name));
    let modality = modality.or(details.modalities.first());
    let summary = snapshot.summary(id)?;
    let remembered = RememberedOutcome::of(snapshot, &summary);
    let outcome = remembered.map(|remembered| (remembered.action, remembered.outcome));
    let fields = field_texts(&details.fields).take(FIELDS_SHOWN);
    let fields: Vec<_> = fields.map(|(name, text)| (name, shorten(&text))).collect();
    Ok(json!({
        "id": id.to_string(), "time": microseconds(time), "score": score, "pinned": pinned,
        "nights_left": snapshot.nights_left(&summary), "revision": summary.revision,
        "caption": caption.map(shorten), "outcome": outcome,
        "heading": details.orientation.map(heading), "frame": details.frame,
        "fields": fields, "sightings": sightings(&details.fields),
        "is_dream": details.dream.is_some(), "feeling": feeling(snapshot, id),
        "media": details.media_type.as_deref().map(media_kind),
        "sketch": modality.map(|name| sketch(snapshot, id, name)).transpose()?,
    }))
}

fn shorten(text: &str) -> String {
    let mut letters = text.chars();
    let start: String = letters.by_ref().take(CAPTION_CHARACTERS).collect();
    if letters.next().is_some() { start + "…" } else { start }
}

/// How often a merged memory was seen, and when first.
fn sightings(fields: &Fields) -> Option<(i64, i64)> {
    use dormouse::Value::{Integer, Text};
    let (Integer(count), Text(first)) = (fields.get(SEEN_COUNT)?, fields.get(FIRST_SEEN)?) else {
        return None;
    };
    Some((*count, microseconds(first.parse::<Time>().ok()?)))
}

/// Each field's name and its value as text, since JavaScript would round a large integer. The two
/// that hold the sightings are left out.
pub(super) fn field_texts(fields: &Fields) -> impl Iterator<Item = (&str, String)> {
    let hidden: &[&str] = if sightings(fields).is_some() { &[SEEN_COUNT, FIRST_SEEN] } else { &[] };
    fields.iter().filter(|(name, _)| !hidden.contains(name)).map(|(name, value)| match value {
        dormouse::Value::Text(text) => (name, text.clone()),
        value => (name, json!(value).to_string()),
    })
}

/// What the page needs to draw a vector. It knows the built-in encoders by name.
pub(super) fn sketch(snapshot: &Snapshot, id: MemoryId, name: &str) -> dormouse::Result<Value> {
    let modality = snapshot.modality(name)?;
    let values = snapshot.vector(id, name)?.unwrap_or_default();
    let thinned = values.iter().step_by(modality.width.div_ceil(SKETCH_VALUES));
    // A look holds the room's colours but not where things are, which the robot keeps beside it.
    let bearings = Colours::bearings_modality("").encoder;
    let things = snapshot.modalities().iter().find(|other| other.encoder == bearings);
    let things = things.filter(|_| modality.encoder == Look::ENCODER);
    let things = things.map(|other| snapshot.vector(id, &other.name)).transpose()?.flatten();
    let is_hormones = name == EMOTION && has_feelings(snapshot);
    Ok(json!({
        "modality": name, "encoder": if is_hormones { "hormones" } else { &modality.encoder },
        "values": thinned.collect::<Vec<_>>(), "things": things,
    }))
}

pub(super) fn has_feelings(snapshot: &Snapshot) -> bool {
    snapshot.modality(EMOTION).is_ok_and(|modality| modality.width == Hormones::WIDTH)
}

/// From -1 to 1, if the memory has hormones.
pub(super) fn feeling(snapshot: &Snapshot, id: MemoryId) -> Option<f32> {
    let levels: [f32; Hormones::WIDTH] = snapshot.vector(id, EMOTION).ok()??.try_into().ok()?;
    Some(Hormones::from(levels).valence())
}
