//! Columns into rows. A cell that is wrongly null reads as a default, which then fails a checksum.

use dormouse::{Dream, Memory, MemoryId, Payload, Place};
use parquet::data_type::{
    BoolType, ByteArray, ByteArrayType, DoubleType, FloatType, Int32Type, Int64Type,
};
use parquet::errors::{ParquetError, Result};

use super::levels::Decoder;
use super::schema::vector_column;
use crate::fields;
use crate::manifest::Manifest;
use crate::row::{
    EntryChange, MemoryEntry, Row, ScoreState, end_named, join_quaternion, join_time, key_hash,
};
use crate::step_cells::StepCells;

/// Binds each column's name to a function that gives its next cell. So `values DoubleType x y;`
/// makes `x()` and `y()`. Each must be called once for every row, or the columns fall out of step.
macro_rules! columns {
    ($decoder:ident: $($shape:ident $kind:ident $($name:ident)+;)*) => {
        $($(let mut $name = $decoder.$shape::<$kind>(stringify!($name))?;)+)*
    };
}

fn text(bytes: ByteArray) -> String {
    String::from_utf8_lossy(bytes.data()).into()
}

/// The first columns of each row: its kind, its entry and its key.
fn entry_columns(
    group: &Decoder<'_>,
    push: &Manifest,
) -> Result<impl Iterator<Item = (ByteArray, MemoryEntry, Option<String>)>> {
    columns! { group:
        values ByteArrayType kind key;
        values Int64Type id revision checksum;
        values DoubleType score;
        values BoolType pinned;
        values Int32Type dreamt;
    }
    Ok(std::iter::from_fn(move || {
        let (score, pinned) = (score().unwrap_or_default(), pinned().unwrap_or_default());
        let key = key().map(text);
        let entry = MemoryEntry {
            id: id().unwrap_or_default() as u64,
            revision: revision().unwrap_or_default() as u64,
            checksum: checksum().unwrap_or_default() as u64,
            key: key_hash(key.as_deref()),
            score_state: ScoreState::new(
                score,
                pinned,
                dreamt().unwrap_or_default() as u8,
                push.faded,
            ),
        };
        Some((kind()?, entry, key))
    }))
}

pub(super) fn changes(group: &Decoder<'_>, push: &Manifest) -> Result<Vec<EntryChange>> {
    let changes = entry_columns(group, push)?.filter_map(|(kind, entry, _)| match kind.data() {
        b"memory" | b"dream" => Some(EntryChange::Memory(entry)),
        b"score" => Some(EntryChange::Score(entry.id, entry.score_state)),
        b"forgotten" => Some(EntryChange::Forgotten(entry.id)),
        _ => None,
    });
    Ok(changes.collect())
}

/// The memories, steps and chunks of states.
pub(super) fn rows(group: &Decoder<'_>, push: &Manifest) -> Result<Vec<Row>> {
    columns! { group:
        values Int64Type time episode night number action;
        values Int32Type time_nanos;
        values DoubleType x y z;
        values FloatType reaction reward;
        values ByteArrayType note source media_type payload ending;
        lists ByteArrayType tags dream_modalities;
        lists Int64Type dream_sources;
        lists FloatType observation;
        newer_values DoubleType qx qy qz qw;
        newer_values ByteArrayType frame fields step_arrays;
        newer_values Int64Type step_stream;
    }
    let mut vectors = Vec::new();
    for modality in &push.info.schema.modalities {
        vectors.push((&modality.name, group.lists::<FloatType>(&vector_column(modality))?));
    }
    let rows = entry_columns(group, push)?.filter_map(|(kind, entry, key)| {
        let bytes = payload().map(|bytes| bytes.data().to_vec()).unwrap_or_default();
        let number = number().unwrap_or_default() as u64;
        let arrays = step_arrays();
        let step = StepCells {
            observation: observation().unwrap_or_default(),
            action: action().unwrap_or_default(),
            reward: reward().unwrap_or_default(),
            end: ending().and_then(|name| end_named(&text(name))),
            stream: step_stream(),
            arrays: arrays.as_ref().map(ByteArray::data),
        };
        let mut memory = Memory::new();
        for (modality, next) in &mut vectors {
            if let Some(values) = next() {
                memory = memory.vector(*modality, values);
            }
        }
        memory.key = key;
        memory.time = time().zip(time_nanos()).map(|(micros, nanos)| join_time(micros, nanos));
        let z = z();
        memory.place = x().zip(y()).map(|(x, y)| Place { x, y, z });
        memory.episode = episode().map(|episode| episode as u64);
        memory.tags = tags().map(|tags| tags.into_iter().map(text).collect());
        (memory.note, memory.source) = (note().map(text), source().map(text));
        memory.orientation = join_quaternion([qx(), qy(), qz(), qw()]);
        memory.frame = frame().map(text);
        if let Some(json) = fields() {
            memory.fields = fields::from_json(&text(json), str::to_owned);
        }
        if push.format == 1 {
            memory.upgrade_from_format_1();
        }
        let names = dream_modalities().unwrap_or_default().into_iter().map(text);
        let ids = dream_sources().unwrap_or_default().into_iter().map(|id| MemoryId(id as u64));
        memory.dream = reaction().zip(night()).map(|(reaction, night)| Dream {
            sources: names.zip(ids).collect(),
            reaction,
            night: night as u64,
        });
        let media_type = media_type().map(text);
        match kind.data() {
            b"memory" | b"dream" => {
                memory.payload = media_type.map(|media_type| Payload { media_type, bytes });
                Some(Ok(Row::Memory(entry, memory)))
            }
            b"step" => {
                let step =
                    step.into_step().map_err(|error| ParquetError::General(error.to_string()));
                Some(step.map(|step| Row::Step(number, step)))
            }
            b"state" => {
                Some(Ok(Row::StateChunk { checksum: entry.checksum, offset: number, bytes }))
            }
            _ => None,
        }
    });
    rows.collect()
}
