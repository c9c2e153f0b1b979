//! Other stores as subjects of `powercut.py`: `powercut-peers sled|redb|sqlite setup|run|check`.
//!
//! Each is in its most durable setting. Transaction `n` writes the rows `3n` to `3n + 2`.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;

use redb::{ReadableDatabase, ReadableTable};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Rows = BTreeMap<u64, Vec<u8>>;

const ROWS_PER_TRANSACTION: u64 = 3;
const LOST: u8 = 3;
const TORN: u8 = 4;
const UNOPENABLE: u8 = 5;
const TABLE: redb::TableDefinition<u64, &[u8]> = redb::TableDefinition::new("rows");

enum Peer {
    Sled(sled::Db),
    Redb(redb::Database),
    Sqlite(rusqlite::Connection),
}

impl Peer {
    fn open(name: &str, path: &Path) -> Result<Self> {
        Ok(match name {
            "sled" => Self::Sled(sled::open(path)?),
            "redb" => Self::Redb(redb::Database::create(path)?),
            "sqlite" => {
                let connection = rusqlite::Connection::open(path)?;
                connection.execute_batch(
                    "PRAGMA journal_mode=WAL; PRAGMA synchronous=EXTRA;
                     CREATE TABLE IF NOT EXISTS rows(key INTEGER PRIMARY KEY, value BLOB)",
                )?;
                Self::Sqlite(connection)
            }
            _ => return Err(format!("unknown peer {name}").into()),
        })
    }

    fn commit(&mut self, rows: &Rows) -> Result<()> {
        match self {
            Self::Sled(db) => {
                let mut batch = sled::Batch::default();
                rows.iter().for_each(|(key, value)| batch.insert(&key.to_be_bytes(), &value[..]));
                db.apply_batch(batch)?;
                db.flush()?;
            }
            Self::Redb(db) => {
                let mut transaction = db.begin_write()?;
                transaction.set_durability(redb::Durability::Immediate)?;
                transaction.set_two_phase_commit(true);
                let mut table = transaction.open_table(TABLE)?;
                rows.iter().try_for_each(|(key, value)| table.insert(key, &value[..]).map(drop))?;
                drop(table);
                transaction.commit()?;
            }
            Self::Sqlite(connection) => {
                let transaction = connection.transaction()?;
                for row in rows {
                    transaction.execute("INSERT OR REPLACE INTO rows VALUES (?, ?)", row)?;
                }
                transaction.commit()?;
            }
        }
        Ok(())
    }

    fn read(&self) -> Result<Rows> {
        match self {
            Self::Sled(db) => (db.iter())
                .map(|row| {
                    let (key, value) = row?;
                    Ok((u64::from_be_bytes(key[..].try_into()?), value.to_vec()))
                })
                .collect(),
            Self::Redb(db) => (db.begin_read()?.open_table(TABLE)?.iter()?)
                .map(|row| Ok(row.map(|(key, value)| (key.value(), value.value().to_vec()))?))
                .collect(),
            Self::Sqlite(connection) => Ok(connection
                .prepare("SELECT key, value FROM rows")?
                .query_map([], |row| row.try_into())?
                .collect::<rusqlite::Result<_>>()?),
        }
    }
}

fn transaction(number: u64) -> Rows {
    let keys = number * ROWS_PER_TRANSACTION..(number + 1) * ROWS_PER_TRANSACTION;
    keys.map(|key| (key, key.to_le_bytes().repeat(16 + key as usize % 7 * 64))).collect()
}

fn check(rows: &Rows, acknowledged: &str) -> Result<u8> {
    let is_whole = |number| transaction(number).iter().all(|row| rows.get(row.0) == Some(row.1));
    if !rows.keys().all(|key| is_whole(key / ROWS_PER_TRANSACTION)) {
        return Ok(TORN);
    }
    let numbers =
        acknowledged.lines().map(str::parse).collect::<std::result::Result<Vec<_>, _>>()?;
    Ok(if numbers.into_iter().all(is_whole) { 0 } else { LOST })
}

fn main() -> Result<ExitCode> {
    let [_, name, action] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: powercut-peers sled|redb|sqlite setup|run|check".into());
    };
    let peer = Peer::open(name, &Path::new(&std::env::var("DIR")?).join("store"));
    match action.as_str() {
        "setup" => peer?.commit(&transaction(0))?,
        "run" => {
            let mut peer = peer?;
            let last = peer.read()?.last_key_value().map_or(0, |(key, _)| *key);
            for number in last / ROWS_PER_TRANSACTION + 1.. {
                peer.commit(&transaction(number))?;
                println!("{number}");
            }
        }
        _ => {
            let rows = peer.and_then(|peer| peer.read()).inspect_err(|error| eprintln!("{error}"));
            let acknowledged = std::fs::read_to_string(std::env::var("ACKS")?)?;
            return Ok(rows.map_or(Ok(UNOPENABLE), |rows| check(&rows, &acknowledged))?.into());
        }
    }
    Ok(ExitCode::SUCCESS)
}
