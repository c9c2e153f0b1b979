//! A *card* is one memory as a model reads it. It is bounded in size, gives a pose to navigate to,
//! and leaves out the parts that the memory lacks.

use dormouse::{Details, MemoryId, Orientation, Snapshot, Time, if_sound};
use dormouse_ask::heading;
use serde_json::{Map, Value, json};

use crate::Result;
use crate::limits::{first_that_fit, shortened};

/// The most bytes for each of a memory's texts, for its tags and for its fields, in a list.
const BRIEF_BYTES: usize = 600;
/// The same for a memory that is shown alone.
const FULL_BYTES: usize = 5000;

const RUN_FRAME_CAUTION: &str = "This frame is the odometry of one run. The place is valid only in \
    that run, under the name before the @, and not after the robot has restarted.";

/// The card of a memory in a list. Returns `None` if the memory is damaged.
pub fn brief(snapshot: &Snapshot, id: MemoryId) -> Result<Option<Value>> {
    if_sound(snapshot.details(id))?.map(|memory| card(&memory, BRIEF_BYTES)).transpose()
}

/// The card of a memory that is shown alone.
pub fn full(memory: &Details) -> Result<Value> {
    let mut card = card(memory, FULL_BYTES)?;
    card["score"] = json!(rounded(memory.score));
    card["modalities"] =
        json!(first_that_fit(memory.modalities.iter().map(|name| json!(name)), BRIEF_BYTES));
    Ok(card)
}

fn card(memory: &Details, part_bytes_max: usize) -> Result<Value> {
    let mut is_cut = false;
    let [key, note, source] = [&memory.key, &memory.note, &memory.source].map(|text| {
        let short = text.as_deref().map(|text| shortened(text, part_bytes_max));
        is_cut |= short != *text;
        short
    });
    let tags = first_that_fit(memory.tags.iter().map(|tag| json!(tag)), part_bytes_max);
    let fields = fields_that_fit(memory, part_bytes_max);
    is_cut |= tags.len() < memory.tags.len() || fields.len() < memory.fields.len();

    let heading = memory.orientation.map(heading);
    let goal = heading.map(Orientation::from_yaw).transpose()?;
    let is_of_one_run = memory.frame.as_ref().is_some_and(|frame| frame.contains('@'));
    let mut card = json!({
        "id": memory.id,
        "time": memory.time,
        "age_seconds": (Time::now().seconds() - memory.time.seconds()).round() as i64,
        "frame": memory.frame,
        "frame_caution": is_of_one_run.then_some(RUN_FRAME_CAUTION),
        "place": memory.place,
        "heading": heading.map(rounded),
        "goal_orientation": goal.map(|goal| goal.quaternion().map(rounded)),
        "orientation": memory.orientation.map(|stored| stored.quaternion().map(rounded)),
        "note": note,
        "tags": (!tags.is_empty()).then_some(tags),
        "fields": (!fields.is_empty()).then_some(fields),
        "key": key,
        "source": source,
        "episode": memory.episode,
        "payload": memory.media_type,
        "pinned": memory.pinned.then_some(true),
        "dream": memory.dream.is_some().then_some(true),
        "truncated": is_cut.then_some(true),
    });
    if let Some(parts) = card.as_object_mut() {
        parts.retain(|_, value| !value.is_null());
    }
    Ok(card)
}

/// A field that is too long is left out, and the shorter ones after it are still given.
fn fields_that_fit(memory: &Details, mut bytes_left: usize) -> Map<String, Value> {
    let mut fields = Map::new();
    for (name, value) in memory.fields.iter() {
        if let Some(left) = bytes_left.checked_sub(json!([name, value]).to_string().len()) {
            bytes_left = left;
            fields.insert(name.into(), json!(value));
        }
    }
    fields
}

/// To six decimals, since further digits only cost tokens.
pub fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}
