//! Rows into columns.

use dormouse::{Dream, Memory, Step};
use parquet::data_type::{
    BoolType, ByteArray, ByteArrayType, DoubleType, FloatType, Int32Type, Int64Type,
};
use parquet::errors::Result;

use super::levels::Encoder;
use super::schema::vector_column;
use crate::fields::{self, Column, ColumnType};
use crate::manifest::Manifest;
use crate::row::{
    MemoryEntry, Row, ScoreState, end_name, from_millionths, quaternion_part, split_time,
};
use crate::step_cells;

/// A row of any kind in one shape, so that each column can ask every row for its part.
#[derive(Default)]
pub(super) struct RowParts<'a> {
    kind: &'static str,
    id: Option<u64>,
    score_state: Option<ScoreState>,
    entry: Option<&'a MemoryEntry>,
    memory: Option<&'a Memory>,
    step: Option<&'a Step>,
    number: Option<u64>,
    state_chunk: Option<(u64, &'a [u8])>,
}

impl<'a> RowParts<'a> {
    pub fn of_push() -> Self {
        Self { kind: "push", ..Self::default() }
    }

    pub fn of(row: &'a Row) -> Self {
        let blank = Self::default();
        match *row {
            Row::Memory(ref entry, ref memory) => Self {
                kind: if memory.dream.is_some() { "dream" } else { "memory" },
                id: Some(entry.id),
                score_state: Some(entry.score_state),
                entry: Some(entry),
                memory: Some(memory),
                ..blank
            },
            Row::Score(id, score_state) => {
                Self { kind: "score", id: Some(id), score_state: Some(score_state), ..blank }
            }
            Row::Forgotten(id) => Self { kind: "forgotten", id: Some(id), ..blank },
            Row::Step(number, ref step) => {
                Self { kind: "step", number: Some(number), step: Some(step), ..blank }
            }
            Row::StateChunk { checksum, offset, ref bytes } => Self {
                kind: "state",
                number: Some(offset),
                state_chunk: Some((checksum, bytes)),
                ..blank
            },
        }
    }

    fn dream(&self) -> Option<&'a Dream> {
        self.memory?.dream.as_ref()
    }
}

pub(super) fn encode(
    rows: &[RowParts<'_>],
    push: &Manifest,
    fields: &[Column],
    out: &mut Encoder<'_>,
) -> Result<()> {
    macro_rules! columns {
        ($($shape:ident $kind:ident $name:expr => |$row:pat_param| $cell:expr;)*) => {
            $(out.$shape::<$kind>($name, rows.iter().map(|$row| $cell))?;)*
        };
    }
    let text = |text: &str| ByteArray::from(text);
    let fixed = |text: &'static str| ByteArray::from(bytes::Bytes::from_static(text.as_bytes()));
    columns! {
        values ByteArrayType "kind" => |row| Some(fixed(row.kind));
        values Int64Type "id" => |row| Some(row.id? as i64);
        values ByteArrayType "key" => |row| row.memory?.key.as_deref().map(text);
        values DoubleType "score" => |row| Some(row.score_state?.score(push.faded));
        values BoolType "pinned" => |row| Some(row.score_state?.pinned());
        values Int32Type "dreamt" => |row| Some(row.score_state?.dreamt().into());
        values Int64Type "revision" => |row| Some(row.entry?.revision as i64);
        values Int64Type "checksum" => |row| {
            Some(row.entry.map(|entry| entry.checksum).or(row.state_chunk.map(|(checksum, _)| checksum))? as i64)
        };
        values Int64Type "push" => |_| Some(push.push as i64);
        values Int64Type "base" => |_| Some(push.base as i64);
        values DoubleType "faded" => |_| Some(from_millionths(push.faded));
        values Int64Type "time" => |row| Some(split_time(row.memory?).0);
        values Int32Type "time_nanos" => |row| Some(split_time(row.memory?).1);
        values DoubleType "x" => |row| Some(row.memory?.place?.x);
        values DoubleType "y" => |row| Some(row.memory?.place?.y);
        values DoubleType "z" => |row| row.memory?.place?.z;
        values Int64Type "episode" => |row| Some(row.memory?.episode? as i64);
        lists ByteArrayType "tags" => |row| Some(row.memory?.tags.iter().flatten().map(|tag| text(tag)));
        values ByteArrayType "note" => |row| row.memory?.note.as_deref().map(text);
        values ByteArrayType "source" => |row| row.memory?.source.as_deref().map(text);
        values ByteArrayType "media_type" => |row| {
            Some(text(&row.memory?.payload.as_ref()?.media_type))
        };
        values ByteArrayType "payload" => |row| {
            let payload = || Some(&row.memory?.payload.as_ref()?.bytes[..]);
            row.state_chunk.map(|state_chunk| state_chunk.1).or_else(payload).map(ByteArray::from)
        };
        values FloatType "reaction" => |row| Some(row.dream()?.reaction);
        values Int64Type "night" => |row| Some(row.dream()?.night as i64);
        lists ByteArrayType "dream_modalities" => |row| {
            Some(row.dream()?.sources.iter().map(|(modality, _)| text(modality)))
        };
        lists Int64Type "dream_sources" => |row| {
            Some(row.dream()?.sources.iter().map(|(_, id)| id.0 as i64))
        };
        values Int64Type "number" => |row| Some(row.number? as i64);
    }
    out.vectors("observation", rows.iter().map(|row| row.step.map(step_cells::observation)))?;
    columns! {
        values Int64Type "action" => |row| row.step.map(step_cells::action);
        values FloatType "reward" => |row| Some(row.step?.reward);
        values ByteArrayType "ending" => |row| Some(fixed(end_name(row.step?.end?)));
        values DoubleType "qx" => |row| quaternion_part(row.memory?, 0);
        values DoubleType "qy" => |row| quaternion_part(row.memory?, 1);
        values DoubleType "qz" => |row| quaternion_part(row.memory?, 2);
        values DoubleType "qw" => |row| quaternion_part(row.memory?, 3);
        values ByteArrayType "frame" => |row| row.memory?.frame.as_deref().map(text);
        values ByteArrayType "fields" => |row| {
            let all = Some(&row.memory?.fields).filter(|all| !all.is_empty())?;
            Some(fields::to_json(all, str::to_owned).into_bytes().into())
        };
        values Int64Type "step_stream" => |row| Some(row.step?.stream.into());
        values ByteArrayType "step_arrays" => |row| step_cells::arrays(row.step?).map(ByteArray::from);
    }
    for modality in &push.info.schema.modalities {
        let vectors = rows.iter().map(|row| row.memory?.values(&modality.name));
        out.vectors(&vector_column(modality), vectors)?;
    }
    fields.iter().try_for_each(|column| encode_field(rows, column, out))
}

fn encode_field(rows: &[RowParts<'_>], column: &Column, out: &mut Encoder<'_>) -> Result<()> {
    let (name, rows) = (&column.name, rows.iter().map(|row| row.memory));
    match column.holds {
        ColumnType::Boolean => out.values::<BoolType>(name, rows.map(|row| column.boolean(row?))),
        ColumnType::Number => out.values::<DoubleType>(name, rows.map(|row| column.number(row?))),
        ColumnType::Integer => out.values::<Int64Type>(name, rows.map(|row| column.integer(row?))),
        ColumnType::Text => {
            out.values::<ByteArrayType>(name, rows.map(|row| Some(column.text(row?)?.into())))
        }
        ColumnType::List => {
            let text = |text: &String| ByteArray::from(text.as_str());
            out.lists::<ByteArrayType>(
                name,
                rows.map(|row| Some(column.list(row?)?.iter().map(text))),
            )
        }
    }
}
