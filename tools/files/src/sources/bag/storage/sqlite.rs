//! rosbag2's SQLite files, which Humble writes by default.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use dormouse::Time;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::{Channel, Listener, RECORD_BYTES_MAX, Storage};

pub const MAGIC: &[u8] = b"SQLite format 3\0";
/// A query ends after so many bytes of messages, or so many of them.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_MESSAGES: usize = 1024;

pub struct Sqlite {
    connection: Connection,
    /// For the messages after an id. It is made once the topics have been read.
    query: Option<String>,
    last_read: i64,
    last_id: i64,
    /// Whether the recorder finished. If it did not, its last pages may never have reached the disk.
    is_closed: bool,
    is_cut: bool,
}

impl Sqlite {
    pub fn new(path: &Path, is_closed: bool) -> Result<Self> {
        // A reader's lock would make a recorder that is still running fail, unless it keeps a
        // write-ahead log. That log holds the newest messages, and is read only under locks.
        let mut log = path.as_os_str().to_owned();
        log.push("-wal");
        let is_immutable = u8::from(!Path::new(&log).exists());
        let name = percent_encode(path.as_os_str().as_bytes(), NON_ALPHANUMERIC);
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
            | OpenFlags::SQLITE_OPEN_URI
            | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection =
            Connection::open_with_flags(format!("file:{name}?immutable={is_immutable}"), flags)?;
        // Without this, SQLite refuses all of a file that is shorter than its header says.
        let is_short = connection.query_one("PRAGMA schema_version", [], |_| Ok(())).is_err();
        connection.pragma_update(None, "writable_schema", true)?;
        let last_id = connection.query_one("SELECT max(rowid) FROM messages", [], |row| row.get(0));
        Ok(Self {
            last_id: last_id.unwrap_or(i64::MAX),
            connection,
            query: None,
            last_read: i64::MIN,
            is_closed: is_closed && !is_short,
            is_cut: is_short,
        })
    }

    /// Hands over the topics, and returns the query for their messages.
    fn read_topics(&self, listener: &mut dyn Listener) -> Result<String> {
        let sql = "SELECT rowid, name, type, serialization_format FROM topics";
        let mut statement = self.connection.prepare(sql).context("it is not rosbag2's database")?;
        let (mut rows, mut wanted) = (statement.query([])?, Vec::new());
        while let Some(row) = rows.next()? {
            let text = |column| anyhow::Ok(row.get_ref(column)?.as_str()?);
            let (id, topic, type_name, encoding) = (row.get(0)?, text(1)?, text(2)?, text(3)?);
            if listener.channel(Channel { id, topic, type_name, encoding })? {
                wanted.push(id.to_string());
            }
        }
        // By id, which is the order of arrival even where the clock stepped back.
        Ok(format!(
            "SELECT rowid, topic_id, timestamp, CASE WHEN topic_id IN ({}) THEN data ELSE x'' END
             FROM messages WHERE rowid > ? ORDER BY rowid",
            wanted.join(",")
        ))
    }

    fn read_messages(&mut self, listener: &mut dyn Listener) -> Result<bool> {
        let query = match &self.query {
            Some(query) => query,
            None => self.query.insert(self.read_topics(listener)?),
        };
        let mut statement = self.connection.prepare_cached(query)?;
        let (mut rows, mut bytes) = (statement.query([self.last_read])?, 0);
        for _ in 0..BATCH_MESSAGES {
            let Some(row) = rows.next()? else { return Ok(false) };
            let data = row.get_ref(3)?.as_bytes()?;
            let length = data.len();
            ensure!(
                length <= RECORD_BYTES_MAX,
                "a record of {length} bytes is over the limit of {RECORD_BYTES_MAX}"
            );
            self.last_read = row.get(0)?;
            listener.message(row.get(1)?, Time(row.get(2)?), data)?;
            bytes += length;
            if bytes >= BATCH_BYTES {
                break;
            }
        }
        Ok(true)
    }
}

impl Storage for Sqlite {
    fn read(&mut self, listener: &mut dyn Listener) -> Result<bool> {
        self.read_messages(listener).or_else(|error| {
            let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
            if code != Some(ErrorCode::DatabaseCorrupt) {
                return Err(error);
            }
            ensure!(!self.is_closed, "the file is damaged: {error}");
            self.is_cut = true;
            Ok(false)
        })
    }

    fn share(&self) -> f32 {
        self.last_read.max(0) as f32 / self.last_id.max(1) as f32
    }

    fn is_cut(&self) -> bool {
        self.is_cut
    }
}
