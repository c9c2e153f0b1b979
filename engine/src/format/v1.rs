//! Format 1, which release 0.1.0 wrote. These structs never change, and are only read.
//!
//! Nothing is converted on disk. Old heads stay in their segments, and old frames in the log until
//! its next checkpoint. Each is turned into today's form as it is read.

use rkyv::{Archive, Deserialize};

use super::head::Stamp;
use super::{Counters, Extent, SegmentEntry, StateEntry, decode};
use crate::End;
use crate::model::{NumberedSchema, Score, Standing};
use crate::{Memory, MemoryId, Payload, Time};
use rkyv::with::Map;

pub(super) const HEAD_MARK: &[u8; 4] = b"\xD0mem";

#[derive(Archive, Deserialize)]
struct Schema {
    modalities: Vec<Modality>,
    /// Score initial and maximum, reinforcement, decay, dream boost and dream share.
    rules: [f64; 6],
    dream_cap_min: u64,
    steps_max: u64,
    bytes_max: Option<u64>,
}

#[derive(Archive, Deserialize)]
struct Modality {
    name: String,
    width: u32,
    metric: u8,
    encoder: String,
}

#[derive(Clone, Copy, Archive, Deserialize)]
struct Place {
    x: f64,
    y: f64,
    z: Option<f64>,
}

#[derive(Archive, Deserialize)]
struct Labels {
    tags: Vec<String>,
    modalities: u64,
    dream: bool,
    keyed: bool,
}

#[derive(Archive, Deserialize)]
struct RowEntry {
    id: MemoryId,
    revision: u64,
    time: Time,
    extent: Extent,
    standing: Standing,
    /// Positions in the delta's `labels` and `places`. Past the end means no place.
    labels: u32,
    place: u32,
}

/// [`End`] on disk.
#[derive(Archive, Deserialize)]
#[rkyv(remote = End)]
enum StoredEnd {
    Terminal,
    Truncated,
}

impl From<StoredEnd> for End {
    fn from(end: StoredEnd) -> Self {
        match end {
            StoredEnd::Terminal => Self::Terminal,
            StoredEnd::Truncated => Self::Truncated,
        }
    }
}

#[derive(Archive, Deserialize)]
struct StepEntry {
    extent: Extent,
    #[rkyv(with = Map<StoredEnd>)]
    end: Option<End>,
}

#[derive(Archive, Deserialize)]
struct Delta {
    counters: Counters,
    schema: Option<Schema>,
    new_segments: Vec<SegmentEntry>,
    forgotten: Vec<MemoryId>,
    labels: Vec<Labels>,
    places: Vec<Place>,
    rows: Vec<RowEntry>,
    keys: Vec<(u64, MemoryId)>,
    standings: Vec<(MemoryId, Standing)>,
    moves: Vec<(MemoryId, Extent)>,
    steps: Vec<(u64, StepEntry)>,
    states: Vec<StateEntry>,
    dropped_segments: Vec<u32>,
}

#[derive(Archive, Deserialize)]
struct Head {
    id: MemoryId,
    revision: u64,
    modalities: u64,
    time: Time,
    score: Score,
    pinned: bool,
    tags: Vec<String>,
    place: Option<Box<Place>>,
    extras: Option<Box<Extras>>,
}

#[derive(Default, Archive, Deserialize)]
struct Extras {
    key: Option<String>,
    note: Option<String>,
    source: Option<String>,
    episode: Option<u64>,
    /// The media type and the length.
    payload: Option<(String, u32)>,
    dream: Option<Box<Dream>>,
}

#[derive(Archive, Deserialize)]
struct Dream {
    sources: Vec<(String, MemoryId)>,
    reaction: f32,
    night: u64,
}

impl From<Place> for crate::Place {
    fn from(Place { x, y, z }: Place) -> Self {
        Self { x, y, z }
    }
}

impl Schema {
    fn upgrade(self) -> Option<NumberedSchema> {
        let Self { modalities, rules, dream_cap_min, steps_max, bytes_max } = self;
        let [score_initial, score_max, reinforcement, decay, dream_boost, dream_share] = rules;
        let settings = crate::Settings {
            score_initial,
            score_max,
            reinforcement,
            decay,
            dream_boost,
            dream_share,
            dream_cap_min,
            steps_max,
            bytes_max,
            ..crate::Settings::default()
        };
        let mut schema = crate::Schema { modalities: Vec::new(), settings };
        for Modality { name, width, metric, encoder } in modalities {
            let metric = *super::schema::METRICS.get(usize::from(metric))?;
            schema.modalities.push(crate::Modality {
                name,
                width: width as usize,
                metric,
                encoder,
            });
        }
        schema.check().is_ok().then(|| NumberedSchema::new(schema))
    }
}

pub(crate) fn schema(bytes: &[u8]) -> Option<NumberedSchema> {
    decode::<Schema>(bytes)?.upgrade()
}

/// Decodes a delta. Format 1 kept episodes and fields only in the heads, so the rows are marked as
/// incomplete.
pub(crate) fn delta(bytes: &[u8]) -> Option<super::Delta> {
    let old: Delta = decode(bytes)?;
    let mut delta = super::Delta {
        counters: old.counters,
        new_segments: old.new_segments,
        forgotten: old.forgotten,
        keys: old.keys,
        standings: old.standings,
        moves: old.moves,
        states: old.states,
        dropped_segments: old.dropped_segments,
        ..super::Delta::default()
    };
    for (number, StepEntry { extent, end }) in old.steps {
        delta.steps.push(number, super::StepEntry { extent, end, ..Default::default() });
    }
    if let Some(schema) = old.schema {
        delta.schema = Some(super::schema::encode(&schema.upgrade()?));
    }
    for Labels { tags, modalities, dream, keyed } in old.labels {
        let rest =
            super::Labels { is_incomplete: true, is_rewritten: keyed, ..super::Labels::default() };
        delta.labels.push(super::Labels { tags, modalities, dream, keyed, ..rest });
    }
    for RowEntry { id, revision, time, extent, standing, labels, place } in old.rows {
        let value_bytes = 0;
        delta.rows.push(super::RowEntry {
            id,
            revision,
            time,
            extent,
            standing,
            labels,
            value_bytes,
        });
        if let Some(&place) = old.places.get(place as usize) {
            delta.set_place(id, Some(place.into()));
        }
    }
    Some(delta)
}

pub(super) fn head(bytes: &[u8]) -> Option<(Stamp, Memory)> {
    let Head { id, revision, modalities, time, score, pinned, tags, place, extras } =
        decode(bytes)?;
    let Extras { key, note, source, episode, payload, dream } =
        extras.map(|extras| *extras).unwrap_or_default();
    let payload_bytes = payload.as_ref().map_or(0, |(_, bytes)| *bytes);
    let (updated, is_amendment) = (revision, false);
    let stamp = Stamp {
        id,
        revision,
        updated,
        modalities,
        payload_bytes,
        time,
        score,
        pinned,
        is_amendment,
    };
    let mut memory = Memory {
        key,
        note,
        source,
        episode,
        tags: Some(tags),
        place: place.map(|place| (*place).into()),
        payload: payload.map(|(media_type, _)| Payload { media_type, bytes: Vec::new() }),
        dream: dream.map(|dream| {
            let Dream { sources, reaction, night } = *dream;
            crate::Dream { sources, reaction, night }
        }),
        ..Memory::default()
    };
    memory.upgrade_from_format_1();
    Some((stamp, memory))
}

impl Memory {
    /// Completes a memory that release 0.1.0 wrote, exported or pushed. That had no fields, so its
    /// brain wrote notes such as `action 2, outcome -0.750`. Such a note stays, and gives the
    /// fields `action` and `outcome`. A store does this by itself for the memories that it holds.
    pub fn upgrade_from_format_1(&mut self) {
        let parse = |note: &str| {
            let (action, outcome) = note.strip_prefix("action ")?.split_once(", outcome ")?;
            let outcome = outcome.parse().ok().filter(|outcome: &f64| outcome.is_finite())?;
            Some((action.parse::<u16>().ok()?, outcome))
        };
        if let Some((action, outcome)) = self.note.as_deref().and_then(parse) {
            self.fields.insert("action", i64::from(action));
            self.fields.insert("outcome", outcome);
        }
    }
}
