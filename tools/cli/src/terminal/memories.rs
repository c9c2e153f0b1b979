//! Memories as people read them: many in a table, or one with all its parts.

use anyhow::Result;
use dormouse::{Details, Dream, Fields, Memory, MemoryId, Orientation, Place, Value, Vector};
use dormouse_ask::heading;
use serde::Serialize;

use super::table::CELL_WIDTH_MAX;
use super::{Align, Output, Table, size};

/// [`describe`] shows this many of a vector's values.
const VALUES_SHOWN: usize = 8;

/// A memory's JSON, with its distance from a query or a place.
#[derive(Serialize)]
pub struct WithDistance<T> {
    #[serde(flatten)]
    memory: Details,
    #[serde(skip_serializing_if = "Option::is_none")]
    distance: Option<T>,
}

impl<T> WithDistance<T> {
    pub fn new(memory: Details, distance: Option<T>) -> Self {
        Self { memory, distance }
    }
}

/// What a table shows beside a memory that was searched for.
#[derive(Default)]
pub struct HitColumns {
    /// The number of the query that found it, if there are several.
    pub query: Option<usize>,
    pub distance: Option<f64>,
    /// How long its visit lasted.
    pub visit_seconds: Option<f64>,
    /// The file that its picture was saved in.
    pub picture: Option<String>,
}

/// A row for each memory.
pub struct MemoryTable(Table<18>);

impl MemoryTable {
    pub fn new() -> Self {
        Self(Table::new([
            ("query", Align::Right),
            ("id", Align::Right),
            ("distance", Align::Right),
            ("key", Align::Left),
            ("time", Align::Left),
            ("visit", Align::Right),
            ("score", Align::Right),
            ("pin", Align::Left),
            ("place", Align::Left),
            ("heading", Align::Right),
            ("frame", Align::Left),
            ("episode", Align::Right),
            ("tags", Align::Left),
            ("fields", Align::Left),
            ("dream", Align::Left),
            ("note", Align::Left),
            ("source", Align::Left),
            ("picture", Align::Left),
        ]))
    }

    pub fn row(&mut self, memory: Details, found: HitColumns, output: &mut Output) -> Result<()> {
        let HitColumns { query, distance, visit_seconds, picture } = found;
        let Details {
            id,
            key,
            time,
            place,
            orientation,
            frame,
            fields,
            episode,
            tags,
            note,
            source,
            score,
            pinned,
            dream,
            modalities: _,
            media_type: _,
        } = memory;
        let cells = [
            query.map(|query| query.to_string()),
            Some(id.to_string()),
            distance.map(|distance| format!("{distance:.4}")),
            key,
            Some(format!("{time:.0}")),
            visit_seconds.map(|seconds| format!("{seconds:.0}s")),
            Some(format!("{score:.2}")),
            pinned.then(|| "yes".into()),
            place.map(|place| coordinates(place, |value| format!("{value:.2}"))),
            orientation.map(|orientation| rounded(heading(orientation), 2)),
            frame,
            episode.map(|episode| episode.to_string()),
            Some(tags.join(", ")),
            Some(assignments(&fields).collect::<Vec<_>>().join(" ")),
            dream.as_ref().map(describe_dream),
            note,
            source.map(end_of_path),
            picture.map(end_of_path),
        ];
        self.0.row(cells.map(Option::unwrap_or_default), output)
    }

    pub fn print(&mut self, output: &mut Output) -> Result<()> {
        self.0.print(output)
    }
}

/// A line for each part that the memory has.
pub fn describe(id: MemoryId, memory: &Memory) -> String {
    let Memory {
        vectors,
        key,
        time,
        place,
        orientation,
        frame,
        fields,
        episode,
        tags,
        note,
        source,
        payload,
        score,
        pinned,
        dream,
    } = memory;
    let payload = payload
        .as_ref()
        .map(|payload| format!("{}, {}", payload.media_type, size(payload.bytes.len() as u64)));
    let mut lines = vec![
        ("id", Some(id.to_string())),
        ("key", key.clone()),
        ("time", time.map(|time| time.to_string())),
        ("score", score.map(|score| score.to_string())),
        ("pinned", (*pinned == Some(true)).then(|| "yes".into())),
        ("place", place.map(|place| coordinates(place, |value| value.to_string()))),
        ("heading", orientation.map(describe_heading)),
        ("orientation", orientation.map(|orientation| format!("{:?}", orientation.quaternion()))),
        ("frame", frame.clone()),
        ("episode", episode.map(|episode| episode.to_string())),
        ("tags", tags.as_ref().filter(|tags| !tags.is_empty()).map(|tags| tags.join(", "))),
        ("dream", dream.as_ref().map(describe_dream)),
        ("note", note.clone()),
        ("source", source.clone()),
        ("payload", payload),
    ];
    lines.extend(assignments(fields).map(|field| ("field", Some(field))));
    lines.extend(vectors.iter().map(|vector| ("vector", Some(describe_vector(vector)))));
    super::fields(lines.into_iter().filter_map(|(name, value)| Some((name, value?))))
}

/// As `--set` reads it, so a text is in quotes unless it is a plain word.
pub fn literal(value: &Value) -> String {
    let is_word = |text: &str| {
        text.starts_with(char::is_alphabetic)
            && text.chars().all(|letter| letter.is_alphanumeric() || "_-./".contains(letter))
            && !matches!(text, "true" | "false")
    };
    match value {
        Value::Text(text) if is_word(text) => text.clone(),
        value => serde_json::json!(value).to_string(),
    }
}

fn assignments(fields: &Fields) -> impl Iterator<Item = String> {
    fields.iter().map(|(name, value)| format!("{name}={}", literal(value)))
}

fn coordinates(Place { x, y, z }: Place, format: impl Fn(f64) -> String) -> String {
    [x, y].into_iter().chain(z).map(format).collect::<Vec<_>>().join(", ")
}

/// A table cuts the end off a long cell, but the end of a path is what names the file.
fn end_of_path(path: String) -> String {
    let excess = path.chars().count().saturating_sub(CELL_WIDTH_MAX);
    if excess == 0 { path } else { "…".chars().chain(path.chars().skip(excess + 1)).collect() }
}

fn describe_heading(orientation: Orientation) -> String {
    let radians = heading(orientation);
    format!("{} rad, {}°", rounded(radians, 4), rounded(radians.to_degrees(), 1))
}

/// A number that rounds to zero gets no minus sign.
fn rounded(number: f64, decimals: usize) -> String {
    let is_zero = number.abs() < 0.5 / 10f64.powi(decimals as i32);
    format!("{:.decimals$}", if is_zero { 0.0 } else { number })
}

fn describe_dream(dream: &Dream) -> String {
    let sources: Vec<_> =
        dream.sources.iter().map(|(name, id)| format!("{name} of {id}")).collect();
    format!("{}; reaction {:.2}", sources.join(", "), dream.reaction)
}

fn describe_vector(Vector { modality, values, .. }: &Vector) -> String {
    let (first, rest) = values.split_at(values.len().min(VALUES_SHOWN));
    if rest.is_empty() {
        return format!("{modality} {first:?}");
    }
    format!("{modality} {first:?} and {} more", rest.len())
}
