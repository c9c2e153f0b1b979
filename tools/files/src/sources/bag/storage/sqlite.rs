//! rosbag2's SQLite files, which Humble writes by default.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use dormouse::Time;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::record::{Channel, Listener, Storage, check_record_length};
use crate::error::{Context, require};
use crate::{Error, Result};

pub const MAGIC: &[u8] = b"SQLite format 3\0";
/// A query ends after this many bytes of messages, or this many of them.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_MESSAGES: usize = 1024;

pub struct Sqlite {
    connection: Connection,
    /// The SQL that selects the messages after an id. It is made once the topics have been read.
    query: Option<String>,
    /// The id of the last message that has been read, and of the last in the file.
    last_read: i64,
    last_id: i64,
    /// Whether the recorder finished. If it did not, its last pages may never have reached the
    /// disk.
    is_closed: bool,
    is_cut: bool,
}

/// Keeps SQLite's own errors apart, since one of them tells of a cut.
#[derive(Debug, thiserror::Error)]
enum ReadError {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Other(#[from] Error),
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
    fn read_topics(&self, listener: &mut dyn Listener) -> Result<String, ReadError> {
        let sql = "SELECT rowid, name, type, serialization_format FROM topics";
        let mut statement = self.connection.prepare(sql)?;
        let (mut rows, mut wanted) = (statement.query([])?, Vec::new());
        while let Some(row) = rows.next()? {
            let text = |column| Ok::<_, rusqlite::Error>(row.get_ref(column)?.as_str()?);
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

    fn read_messages(&mut self, listener: &mut dyn Listener) -> Result<bool, ReadError> {
        let query = match &self.query {
            Some(query) => query,
            None => self.query.insert(self.read_topics(listener)?),
        };
        let mut statement = self.connection.prepare_cached(query)?;
        let (mut rows, mut bytes) = (statement.query([self.last_read])?, 0);
        for _ in 0..BATCH_MESSAGES {
            let Some(row) = rows.next()? else { return Ok(false) };
            let data = row.get_ref(3)?.as_bytes().map_err(rusqlite::Error::from)?;
            check_record_length(data.len())?;
            self.last_read = row.get(0)?;
            listener.message(row.get(1)?, Time(row.get(2)?), data)?;
            bytes += data.len();
            if bytes >= BATCH_BYTES {
                break;
            }
        }
        Ok(true)
    }
}

impl Storage for Sqlite {
    fn read(&mut self, listener: &mut dyn Listener) -> Result<bool> {
        let error = match self.read_messages(listener) {
            Ok(has_more) => return Ok(has_more),
            Err(ReadError::Other(error)) => return Err(error),
            Err(ReadError::Sqlite(error)) => error,
        };
        if error.sqlite_error_code() == Some(ErrorCode::DatabaseCorrupt) {
            require!(!self.is_closed, "the file is damaged: {error}");
            self.is_cut = true;
            Ok(false)
        } else if self.query.is_none() {
            Err(error).context("it is not rosbag2's database")
        } else {
            Err(error.into())
        }
    }

    fn progress(&self) -> f32 {
        self.last_read.max(0) as f32 / self.last_id.max(1) as f32
    }

    fn is_cut(&self) -> bool {
        self.is_cut
    }
}
