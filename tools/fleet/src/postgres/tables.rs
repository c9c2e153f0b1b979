//! Making the tables, and what must change for values to fit them.

use std::borrow::Cow;

use dormouse::{Metric, Modality};

use super::connection::Connection;
use crate::{Result, names};

/// The widest vector that pgvector's `vector` holds. Wider vectors are kept as `real[]`.
const VECTOR_WIDTH_MAX: usize = 16_000;
/// The widest vector that pgvector's HNSW can index. `halfvec` would reach 4,000, but refuses
/// values past 65,504.
const INDEXED_WIDTH_MAX: usize = 2_000;
/// From 1970 to 2000, where PostgreSQL counts from.
const EPOCH_MICROS: i64 = 946_684_800_000_000;

/// The vectors of all robots whose modality has this name, width and metric.
pub(super) struct VectorTable<'a>(pub &'a Modality);

impl VectorTable<'_> {
    fn short_name(&self) -> String {
        format!("vector_{}_{}_{}", names::identifier(&self.0.name), self.0.width, self.0.metric)
    }

    /// It needs no quoting, as it has only `a-z`, `0-9` and `_`.
    pub fn name(&self) -> String {
        format!("dormouse.{}", self.short_name())
    }

    pub fn is_pgvector(&self) -> bool {
        self.0.width <= VECTOR_WIDTH_MAX
    }

    pub fn create(&self, connection: &Connection) -> Result<()> {
        let (name, width) = (self.name(), self.0.width);
        let kind = if self.is_pgvector() { format!("vector({width})") } else { "real[]".into() };
        let columns =
            format!("robot text, id bigint, vector {kind} NOT NULL, PRIMARY KEY (robot, id)");
        create(connection, &name, &format!("CREATE TABLE {name} ({columns})"))
    }

    /// Called after a push, since building an index is much quicker than adding to one.
    pub fn index(&self, connection: &Connection) -> Result<()> {
        if self.0.width > INDEXED_WIDTH_MAX {
            return Ok(());
        }
        let (table, index) = (self.name(), format!("{}_hnsw", self.short_name()));
        let class = match self.0.metric {
            Metric::Cosine => "vector_cosine_ops",
            Metric::L2 => "vector_l2_ops",
            Metric::Dot => "vector_ip_ops",
        };
        let statement = format!("CREATE INDEX {index} ON {table} USING hnsw (vector {class})");
        create(connection, &format!("dormouse.{index}"), &statement)
    }
}

pub(super) fn create_shared(connection: &Connection) -> Result<()> {
    create(connection, "dormouse.robots", include_str!("tables.sql"))
}

pub(super) fn exists(connection: &Connection, relation: &str) -> Result<bool> {
    // Unlike `to_regclass`, this sees at once what another connection has made.
    let query = "SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace \
        WHERE nspname = 'dormouse' AND relname = split_part($1, '.', 2)::name";
    Ok(connection.execute(query, &[&relation])? > 0)
}

/// Runs `statements` unless the relation exists. So a role that may not create tables can push once
/// they are there. Robots that find it missing at the same time take turns.
fn create(connection: &Connection, relation: &str, statements: &str) -> Result<()> {
    if exists(connection, relation)? {
        return Ok(());
    }
    connection.script("BEGIN ISOLATION LEVEL READ COMMITTED")?;
    connection.execute("SELECT pg_advisory_xact_lock(hashtext($1))", &[&relation])?;
    if !exists(connection, relation)? {
        connection.long_script(statements)?;
    }
    connection.script("COMMIT")
}

/// A `timestamptz`, as the server takes it in a copy.
pub(super) fn timestamp(micros: i64) -> i64 {
    micros - EPOCH_MICROS
}

/// A `vector`, as the server takes it in a copy: the width, 16 unused bits, and the values.
pub(super) fn vector(values: &[f32]) -> Vec<u8> {
    let head = ((values.len() as u32) << 16).to_be_bytes();
    std::iter::once(head).chain(values.iter().map(|value| value.to_be_bytes())).flatten().collect()
}

/// `text` cannot hold NUL, so NUL is written as `␀0`, and `␀` as `␀1`.
pub(super) fn escape(text: &str) -> Cow<'_, str> {
    if text.contains(['\0', '␀']) {
        text.replace('␀', "␀1").replace('\0', "␀0").into()
    } else {
        text.into()
    }
}

pub(super) fn unescape(text: &str) -> String {
    text.replace("␀0", "\0").replace("␀1", "␀")
}
