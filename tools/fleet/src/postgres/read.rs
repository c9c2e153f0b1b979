//! Reading a robot's rows.

use dormouse::{Dream, Memory, MemoryId, Payload, Place};

use super::columns::has_format_2;
use super::connection::{Connection, RowCursor};
use super::tables::{VectorTable, unescape};
use crate::checksum::step_checksum;
use crate::destination::Head;
use crate::row::{
    MemoryEntry, Row, ScoreState, end_named, join_quaternion, join_time, key_hash, millionths,
};
use crate::step_cells::StepCells;
use crate::{Error, Result, fields};

type Take<'a> = dyn FnMut(Row) -> Result<()> + 'a;

const ENTRY: &str = "id, key, score, pinned, dreamt, faded, revision, checksum";

fn text(row: &mut RowCursor<'_>) -> Result<Option<String>> {
    Ok(row.take::<Option<&str>>()?.map(unescape))
}

fn texts(row: &mut RowCursor<'_>) -> Result<Vec<String>> {
    Ok(row.take::<Option<Vec<&str>>>()?.into_iter().flatten().map(unescape).collect())
}

fn number(row: &mut RowCursor<'_>) -> Result<u64> {
    Ok(row.take::<i64>()? as u64)
}

fn entry(row: &mut RowCursor<'_>) -> Result<(MemoryEntry, Option<String>)> {
    let (id, key) = (number(row)?, text(row)?);
    let score_state = ScoreState::new(
        row.take()?,
        row.take()?,
        row.take::<i32>()? as u8,
        millionths(row.take()?),
    );
    let (revision, checksum) = (number(row)?, number(row)?);
    Ok((MemoryEntry { id, revision, checksum, key: key_hash(key.as_deref()), score_state }, key))
}

pub(super) fn entries(
    connection: &Connection,
    robot: &str,
    mut take: impl FnMut(MemoryEntry) -> Result<()>,
) -> Result<()> {
    let query = format!("SELECT {ENTRY} FROM dormouse.pushed WHERE robot = $1 ORDER BY id");
    connection.query(&query, &[&robot], |mut row| take(entry(&mut row)?.0))
}

pub(super) fn memories(connection: &Connection, head: &Head, take: &mut Take<'_>) -> Result<()> {
    let modalities = &head.manifest.info.schema.modalities;
    let vectors = modalities.iter().map(|modality| {
        let table = VectorTable(modality).name();
        format!(", (SELECT vector::real[] FROM {table} WHERE robot = p.robot AND id = p.id)")
    });
    // A pull needs no right to change the tables, so it reads those of format 1 as they are.
    let newer = if has_format_2(connection)? {
        "qx, qy, qz, qw, frame, fields::text"
    } else {
        "NULL::float8, NULL::float8, NULL::float8, NULL::float8, NULL::text, NULL::text"
    };
    let query = format!(
        "SELECT {ENTRY}, (extract(epoch FROM time) * 1000000)::bigint, time_nanos, x, y, z, episode, \
            tags, note, source, media_type, payload, reaction, night, dream_modalities, dream_sources, \
            {newer}{} \
        FROM dormouse.pushed p WHERE robot = $1 ORDER BY id",
        vectors.collect::<String>()
    );
    connection.query(&query, &[&head.robot], |mut row| {
        let (row, mut memory) = (&mut row, Memory::new());
        let entry;
        (entry, memory.key) = self::entry(row)?;
        memory.time = Some(join_time(row.take()?, row.take()?));
        let (x, y, z): (Option<f64>, _, _) = (row.take()?, row.take()?, row.take()?);
        memory.place = x.zip(y).map(|(x, y)| Place { x, y, z });
        memory.episode = row.take::<Option<i64>>()?.map(|episode| episode as u64);
        (memory.tags, memory.note, memory.source) = (Some(texts(row)?), text(row)?, text(row)?);
        memory.payload =
            text(row)?.zip(row.take()?).map(|(media_type, bytes)| Payload { media_type, bytes });
        let dream = row.take::<Option<f32>>()?.zip(row.take::<Option<i64>>()?);
        let (names, ids) = (texts(row)?, row.take::<Option<Vec<i64>>>()?.unwrap_or_default());
        let sources =
            names.into_iter().zip(ids.into_iter().map(|id| MemoryId(id as u64))).collect();
        memory.dream =
            dream.map(|(reaction, night)| Dream { sources, reaction, night: night as u64 });
        memory.orientation = join_quaternion([row.take()?, row.take()?, row.take()?, row.take()?]);
        memory.frame = text(row)?;
        match row.take()? {
            Some(json) => memory.fields = fields::from_json(json, unescape),
            None => memory.upgrade_from_format_1(),
        }
        for modality in modalities {
            if let Some(values) = row.take::<Option<Vec<f32>>>()? {
                memory = memory.vector(&modality.name, values);
            }
        }
        take(Row::Memory(entry, memory))
    })
}

pub(super) fn steps(connection: &Connection, robot: &str, take: &mut Take<'_>) -> Result<()> {
    let newer = if has_format_2(connection)? {
        "step_stream, step_arrays"
    } else {
        "NULL::int8, NULL::bytea"
    };
    let query = format!(
        "SELECT number, observation, action, reward, ending, {newer}, checksum \
        FROM dormouse.steps WHERE robot = $1 ORDER BY number"
    );
    connection.query(&query, &[&robot], |mut row| {
        let position = number(&mut row)?;
        let cells = StepCells {
            observation: row.take()?,
            action: row.take()?,
            reward: row.take()?,
            end: row.take::<Option<_>>()?.and_then(end_named),
            stream: row.take()?,
            arrays: row.take()?,
        };
        let step = cells.into_step()?;
        if number(&mut row)? != step_checksum(position, &step) {
            return Err(Error::Damaged(format!("step {position} fails its checksum")));
        }
        take(Row::Step(position, step))
    })
}

pub(super) fn state_chunks(
    connection: &Connection,
    robot: &str,
    take: &mut Take<'_>,
) -> Result<()> {
    let query = "SELECT checksum, start, bytes FROM dormouse.states WHERE robot = $1 ORDER BY 1, 2";
    connection.query(query, &[&robot], |mut row| {
        take(Row::StateChunk {
            checksum: number(&mut row)?,
            offset: number(&mut row)?,
            bytes: row.take()?,
        })
    })
}
