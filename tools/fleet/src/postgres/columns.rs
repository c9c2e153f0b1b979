//! Adding columns to `dormouse.pushed`, and to the view `dormouse.memories` that shows them.

use tokio_postgres::types::Type;

use super::connection::Connection;
use super::tables::exists;
use crate::fields::{Column, ColumnType, FieldUsage, claim_among};
use crate::{Error, Result};

/// A view can only grow at its end, so these keep their order, and fields follow in theirs.
const VIEW_COLUMNS: &str = "robot, id, \
    CASE WHEN night IS NULL THEN 'memory' ELSE 'dream' END AS kind, key, \
    CASE WHEN pinned THEN score ELSE round((score + p.faded - r.faded) * 1e6) / 1e6 END AS score, \
    pinned, time, x, y, z, episode, tags, note, source, media_type, payload, \
    reaction, night, dream_modalities, dream_sources, qx, qy, qz, qw, frame, fields";

pub(super) fn has_format_2(connection: &Connection) -> Result<bool> {
    exists(connection, "dormouse.fields")
}

/// Brings tables of format 1 up to date.
pub(super) fn upgrade(connection: &Connection) -> Result<()> {
    if has_format_2(connection)? {
        return Ok(());
    }
    alter(connection, "upgrading the tables", || {
        if has_format_2(connection)? {
            return Ok(());
        }
        connection.script(include_str!("format_2.sql"))?;
        replace_view(connection, &[])
    })
}

/// The columns for these fields. Any that are missing are added.
pub(super) fn for_fields(connection: &Connection, usage: &FieldUsage<'_>) -> Result<Vec<Column>> {
    if usage.is_empty() {
        return Ok(Vec::new());
    }
    let mut all = existing(connection)?;
    let count = all.len();
    let chosen = usage.choose(|wanted| Ok(claim_among(&mut all, wanted)))?;
    let Some(first_new) = all.get(count) else { return Ok(chosen) };
    alter(connection, &format!("adding a column for the field {:?}", first_new.field), || {
        // Another robot may have taken a name meanwhile.
        let mut all = existing(connection)?;
        let count = all.len();
        let chosen = usage.choose(|wanted| Ok(claim_among(&mut all, wanted)))?;
        for (position, column) in all.iter().enumerate().skip(count) {
            add(connection, column, position as i32)?;
        }
        replace_view(connection, &all)?;
        Ok(chosen)
    })
}

/// The quotes let a column be called like a keyword.
pub(super) fn quoted(column: &Column) -> String {
    format!("\"{}\"", column.name.replace('"', "\"\""))
}

pub(super) fn sql_type(column: &Column) -> Type {
    match column.holds {
        ColumnType::Boolean => Type::BOOL,
        ColumnType::Number => Type::FLOAT8,
        ColumnType::Integer => Type::INT8,
        ColumnType::Text => Type::TEXT,
        ColumnType::List => Type::TEXT_ARRAY,
    }
}

fn existing(connection: &Connection) -> Result<Vec<Column>> {
    let mut columns = Vec::new();
    let query = "SELECT name, field, type FROM dormouse.fields ORDER BY position";
    connection.query(query, &[], |mut row| {
        let (name, field, given): (String, String, &str) = (row.take()?, row.take()?, row.take()?);
        let holds = ColumnType::ALL.into_iter().find(|holds| holds.name() == given);
        let holds = holds.ok_or_else(|| Error::Damaged(format!("column {name:?} has no type")))?;
        columns.push(Column { name, field, holds });
        Ok(())
    })?;
    Ok(columns)
}

fn add(connection: &Connection, column: &Column, position: i32) -> Result<()> {
    let sql_type = sql_type(column);
    connection.script(&format!("ALTER TABLE dormouse.pushed ADD {} {sql_type}", quoted(column)))?;
    let record = "INSERT INTO dormouse.fields VALUES ($1, $2, $3, $4)";
    let Column { name, field, holds } = column;
    connection.execute(record, &[name, field, &holds.name(), &position]).map(drop)
}

fn replace_view(connection: &Connection, fields: &[Column]) -> Result<()> {
    // Replacing a view would reset options such as `security_invoker`.
    let mut options = String::new();
    let query = "SELECT 'WITH (' || array_to_string(reloptions, ', ') || ')' FROM pg_class \
        WHERE oid = to_regclass('dormouse.memories') AND reloptions IS NOT NULL";
    connection.query(query, &[], |mut row| row.take().map(|found| options = found))?;
    let fields: String = fields.iter().map(|column| format!(", p.{}", quoted(column))).collect();
    connection.script(&format!(
        "CREATE OR REPLACE VIEW dormouse.memories {options} AS SELECT {VIEW_COLUMNS}{fields} \
        FROM dormouse.pushed p JOIN dormouse.robots r USING (robot)"
    ))
}

/// Runs `change` in a transaction. Robots take turns at this.
fn alter<T>(connection: &Connection, what: &str, change: impl FnOnce() -> Result<T>) -> Result<T> {
    // This `ALTER` changes nothing, and is there to lock the view before the table. Queries take
    // the locks in that order, so the other order could deadlock.
    let begin = "BEGIN ISOLATION LEVEL READ COMMITTED; \
        SELECT pg_advisory_xact_lock(hashtext('dormouse.fields')); \
        ALTER VIEW IF EXISTS dormouse.memories ALTER id DROP DEFAULT";
    let changed = connection.script(begin).and_then(|()| change());
    let changed = changed.map_err(|error| Error::Destination(format!("{what}: {error}")))?;
    connection.script("COMMIT")?;
    Ok(changed)
}
