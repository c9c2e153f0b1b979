//! Writing a push. Users' text goes only into parameters and binary copies, apart from the letters
//! and digits that name a column or a table.

use dormouse::Memory;
use tokio_postgres::types::{ToSql, Type};
use xxhash_rust::xxh3::xxh3_64;

use super::columns;
use super::connection::{Connection, Values};
use super::tables::{self, VectorTable, escape};
use crate::Result;
use crate::checksum::step_checksum;
use crate::fields::{self, Column, ColumnType};
use crate::manifest::Manifest;
use crate::outgoing::Outgoing;
use crate::row::{MemoryEntry, Row, end_name, from_millionths, quaternion_part, split_time};
use crate::step_cells;

/// Returns roughly the bytes of the rows, or `None` if another push came first.
pub(super) fn push(
    connection: &Connection,
    robot: &str,
    push: &mut Outgoing<'_>,
) -> Result<Option<u64>> {
    let manifest = &push.plan.manifest.clone();
    let vectors: Vec<_> = manifest.info.schema.modalities.iter().map(VectorTable).collect();
    tables::create_shared(connection)?;
    columns::upgrade(connection)?;
    vectors.iter().try_for_each(|table| table.create(connection))?;
    let usage = push.plan.field_usage(push.snapshot)?;
    let fields = columns::for_fields(connection, &usage)?;
    usage.warn_of_missing(&fields);

    let writer = Writer { connection, robot, manifest, vectors: &vectors, fields: &fields };
    // If the robot loses power now, the server must notice soon. Otherwise it would keep this
    // transaction's locks for hours, and the robot's next push would wait for them.
    connection.script(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL tcp_keepalives_idle = 30; \
        SET LOCAL tcp_keepalives_interval = 10; SET LOCAL tcp_keepalives_count = 3",
    )?;
    if !writer.claim()? {
        connection.script("ROLLBACK")?;
        return Ok(None);
    }
    writer.clear(push.plan.first_step)?;
    let mut bytes = 0;
    push.stream(
        |batch| batch.all(),
        |rows| {
            bytes += rows.iter().map(Row::bytes).sum::<usize>() as u64;
            writer.write(&rows)
        },
    )?;
    let json = push.plan.manifest.to_json();
    connection.execute(
        "UPDATE dormouse.robots SET manifest = $2, checksum = $3, faded = $4, last_pushed = now() \
        WHERE robot = $1",
        &[&robot, &json, &(xxh3_64(json.as_bytes()) as i64), &from_millionths(manifest.faded)],
    )?;
    connection.script("COMMIT")?;
    if let Err(error) = vectors.iter().try_for_each(|table| table.index(connection)) {
        log::warn!("all is pushed, but a table of vectors has no index yet: {error}");
    }
    Ok(Some(bytes + json.len() as u64))
}

struct Writer<'a> {
    connection: &'a Connection,
    robot: &'a str,
    manifest: &'a Manifest,
    vectors: &'a [VectorTable<'a>],
    fields: &'a [Column],
}

impl Writer<'_> {
    /// Takes the push's number, if it is the next. Another push of the robot then waits for this one.
    fn claim(&self) -> Result<bool> {
        let statement = match self.manifest.push {
            1 => {
                "INSERT INTO dormouse.robots (robot, store, push) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"
            }
            _ => {
                "UPDATE dormouse.robots SET push = $3 WHERE robot = $1 AND store = $2 AND push = $3::bigint - 1"
            }
        };
        let (store, push) = (self.manifest.store as i64, self.manifest.push as i64);
        Ok(self.connection.execute(statement, &[&self.robot, &store, &push])? == 1)
    }

    /// Removes the steps and states that the store no longer has or sends again, and for a whole
    /// push all memories. Single memories are removed with each batch.
    fn clear(&self, first_step: u64) -> Result<()> {
        let (connection, robot, info) = (self.connection, &self.robot, &self.manifest.info);
        if self.manifest.is_whole() {
            let tables = self.memory_tables().chain(["dormouse.states".into()]);
            for table in tables.chain(self.former_vector_tables()?) {
                connection.execute(&format!("DELETE FROM {table} WHERE robot = $1"), &[robot])?;
            }
        }
        let (kept, sent) = (info.steps.start as i64, first_step as i64);
        let steps = "DELETE FROM dormouse.steps WHERE robot = $1 AND (number < $2 OR number >= $3)";
        connection.execute(steps, &[robot, &kept, &sent])?;
        let versions: Vec<_> = info.versions().map(|checksum| checksum as i64).collect();
        let states = "DELETE FROM dormouse.states WHERE robot = $1 AND checksum <> ALL ($2)";
        connection.execute(states, &[robot, &versions]).map(drop)
    }

    /// The tables of the modalities that have been renamed or dropped since the last push.
    fn former_vector_tables(&self) -> Result<Vec<String>> {
        let mut former = Vec::new();
        let query = "SELECT manifest FROM dormouse.robots WHERE robot = $1 AND manifest <> ''";
        self.connection.query(query, &[&self.robot], |mut row| {
            former = Manifest::from_json(row.take()?)?.info.schema.modalities;
            Ok(())
        })?;
        former.retain(|modality| !self.manifest.info.schema.modalities.contains(modality));
        Ok(former.iter().map(|modality| VectorTable(modality).name()).collect())
    }

    fn memory_tables(&self) -> impl Iterator<Item = String> {
        self.vectors.iter().map(VectorTable::name).chain(["dormouse.pushed".into()])
    }

    fn write(&self, rows: &[Row]) -> Result<()> {
        self.remove(rows)?;
        self.memories(rows)?;
        self.vectors.iter().try_for_each(|table| self.vectors(table, rows))?;
        self.scores(rows)?;
        self.steps(rows)?;
        self.state_chunks(rows)
    }

    /// Removes the memories that are forgotten, and any older versions of those that are sent.
    fn remove(&self, rows: &[Row]) -> Result<()> {
        let ids = rows.iter().filter_map(|row| match row {
            Row::Forgotten(id) | Row::Memory(MemoryEntry { id, .. }, _) => Some(*id as i64),
            _ => None,
        });
        let ids: Vec<_> = ids.collect();
        if ids.is_empty() || self.manifest.is_whole() {
            return Ok(());
        }
        for table in self.memory_tables() {
            let statement = format!("DELETE FROM {table} WHERE robot = $1 AND id = ANY ($2)");
            self.connection.execute(&statement, &[&self.robot, &ids])?;
        }
        Ok(())
    }

    fn memories(&self, rows: &[Row]) -> Result<()> {
        let faded = self.manifest.faded;
        let names: String =
            self.fields.iter().map(|column| format!(", {}", columns::quoted(column))).collect();
        let types = self.fields.iter().map(columns::sql_type);
        // Keeps each column's type, name and value on one line, so that the three lists cannot
        // differ.
        macro_rules! copy {
            (|$entry:ident, $memory:ident| $($kind:ident $name:ident = $value:expr,)*) => {
                self.connection.copy(
                    &format!("dormouse.pushed (robot{}{names})", concat!($(", ", stringify!($name)),*)),
                    &Vec::from_iter([Type::TEXT, $(Type::$kind),*].into_iter().chain(types)),
                    memories(rows),
                    |($entry, $memory), add| {
                        let cells = self.fields.iter().map(|column| field_cell(column, $memory));
                        let cells = Vec::from_iter(cells);
                        let own: &Values<'_> = &[&self.robot, $(&$value),*];
                        add(&Vec::from_iter(own.iter().copied().chain(cells.iter().map(|cell| &**cell))))
                    },
                )
            };
        }
        copy! { |entry, memory|
            INT8 id = entry.id as i64,
            TEXT key = memory.key.as_deref().map(escape),
            FLOAT8 score = entry.score_state.score(faded),
            BOOL pinned = entry.score_state.pinned(),
            INT4 dreamt = i32::from(entry.score_state.dreamt()),
            FLOAT8 faded = from_millionths(faded),
            INT8 revision = entry.revision as i64,
            INT8 checksum = entry.checksum as i64,
            INT8 time = tables::timestamp(split_time(memory).0),
            INT4 time_nanos = split_time(memory).1,
            FLOAT8 x = memory.place.map(|place| place.x),
            FLOAT8 y = memory.place.map(|place| place.y),
            FLOAT8 z = memory.place.and_then(|place| place.z),
            INT8 episode = memory.episode.map(|episode| episode as i64),
            TEXT_ARRAY tags = Vec::from_iter(memory.tags.iter().flatten().map(|tag| escape(tag))),
            TEXT note = memory.note.as_deref().map(escape),
            TEXT source = memory.source.as_deref().map(escape),
            TEXT media_type = memory.payload.as_ref().map(|payload| escape(&payload.media_type)),
            BYTEA payload = memory.payload.as_ref().map(|payload| &payload.bytes),
            FLOAT4 reaction = memory.dream.as_ref().map(|dream| dream.reaction),
            INT8 night = memory.dream.as_ref().map(|dream| dream.night as i64),
            TEXT_ARRAY dream_modalities = memory.dream.as_ref().map(|dream| {
                Vec::from_iter(dream.sources.iter().map(|(modality, _)| escape(modality)))
            }),
            INT8_ARRAY dream_sources = memory.dream.as_ref().map(|dream| {
                Vec::from_iter(dream.sources.iter().map(|(_, id)| id.0 as i64))
            }),
            FLOAT8 qx = quaternion_part(memory, 0),
            FLOAT8 qy = quaternion_part(memory, 1),
            FLOAT8 qz = quaternion_part(memory, 2),
            FLOAT8 qw = quaternion_part(memory, 3),
            TEXT frame = memory.frame.as_deref().map(escape),
            TEXT fields = fields::to_json(&memory.fields, |text| escape(text).into()),
        }
    }

    fn vectors(&self, table: &VectorTable<'_>, rows: &[Row]) -> Result<()> {
        let vectors = memories(rows)
            .filter_map(|(entry, memory)| Some((entry.id as i64, memory.values(&table.0.name)?)));
        let kind = if table.is_pgvector() { Type::BYTEA } else { Type::FLOAT4_ARRAY };
        let columns = format!("{} (robot, id, vector)", table.name());
        self.connection.copy(
            &columns,
            &[Type::TEXT, Type::INT8, kind],
            vectors,
            |(id, values), add| {
                if table.is_pgvector() {
                    add(&[&self.robot, &id, &tables::vector(values)])
                } else {
                    add(&[&self.robot, &id, &values])
                }
            },
        )
    }

    fn scores(&self, rows: &[Row]) -> Result<()> {
        let faded = self.manifest.faded;
        let columns = rows.iter().filter_map(|row| match *row {
            Row::Score(id, state) => {
                Some((id as i64, state.score(faded), state.pinned(), i32::from(state.dreamt())))
            }
            _ => None,
        });
        let (ids, scores, pins, dreamt): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = columns.collect();
        if ids.is_empty() {
            return Ok(());
        }
        let statement = "UPDATE dormouse.pushed p \
            SET faded = $2, score = new.score, pinned = new.pinned, dreamt = new.dreamt \
            FROM unnest($3::bigint[], $4::float8[], $5::boolean[], $6::integer[]) \
                AS new (id, score, pinned, dreamt) \
            WHERE robot = $1 AND p.id = new.id";
        let faded = from_millionths(faded);
        self.connection
            .execute(statement, &[&self.robot, &faded, &ids, &scores, &pins, &dreamt])
            .map(drop)
    }

    fn steps(&self, rows: &[Row]) -> Result<()> {
        let steps = rows.iter().filter_map(|row| match row {
            Row::Step(number, step) => Some((*number, step)),
            _ => None,
        });
        self.connection.copy(
            "dormouse.steps (robot, number, observation, action, reward, ending, checksum, \
                step_stream, step_arrays)",
            &[
                Type::TEXT,
                Type::INT8,
                Type::FLOAT4_ARRAY,
                Type::INT8,
                Type::FLOAT4,
                Type::TEXT,
                Type::INT8,
                Type::INT8,
                Type::BYTEA,
            ],
            steps,
            |(number, step), add| {
                let (action, ending) = (step_cells::action(step), step.end.map(end_name));
                let (checksum, number) = (step_checksum(number, step) as i64, number as i64);
                add(&[
                    &self.robot,
                    &number,
                    &step_cells::observation(step),
                    &action,
                    &step.reward,
                    &ending,
                    &checksum,
                    &i64::from(step.stream),
                    &step_cells::arrays(step),
                ])
            },
        )
    }

    fn state_chunks(&self, rows: &[Row]) -> Result<()> {
        let state_chunks = rows.iter().filter_map(|row| match row {
            Row::StateChunk { checksum, offset, bytes } => {
                Some((*checksum as i64, *offset as i64, bytes))
            }
            _ => None,
        });
        self.connection.copy(
            "dormouse.states (robot, checksum, start, bytes)",
            &[Type::TEXT, Type::INT8, Type::INT8, Type::BYTEA],
            state_chunks,
            |(checksum, start, bytes), add| add(&[&self.robot, &checksum, &start, bytes]),
        )
    }
}

fn field_cell<'a>(column: &Column, memory: &'a Memory) -> Box<dyn ToSql + Sync + 'a> {
    let escape_all = |texts: &'a [String]| Vec::from_iter(texts.iter().map(|text| escape(text)));
    match column.holds {
        ColumnType::Boolean => Box::new(column.boolean(memory)),
        ColumnType::Number => Box::new(column.number(memory)),
        ColumnType::Integer => Box::new(column.integer(memory)),
        ColumnType::Text => Box::new(column.text(memory).map(escape)),
        ColumnType::List => Box::new(column.list(memory).map(escape_all)),
    }
}

fn memories(rows: &[Row]) -> impl Iterator<Item = (&MemoryEntry, &Memory)> {
    rows.iter().filter_map(|row| match row {
        Row::Memory(entry, memory) => Some((entry, memory)),
        _ => None,
    })
}
