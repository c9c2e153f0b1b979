//! One file that is to be read.

use std::path::PathBuf;
use std::sync::Arc;

use dormouse::Time;

use super::dataset::Sensor;
use super::kind::FileKind;
use crate::table;
use crate::text::shown;

/// A file to read. [`files`](super::files) makes them.
#[derive(Clone)]
pub struct Input {
    /// Where it is.
    pub path: PathBuf,
    /// The source of its memories: its path from the folder that the user named, or else its name.
    pub(super) name: String,
    pub(crate) kind: FileKind,
    /// The sensor that it comes from, if it belongs to a data set.
    pub(super) sensor: Option<Arc<Sensor>>,
    /// When a picture was taken, if its data set lists that.
    pub(super) taken: Option<Time>,
}

impl Input {
    /// Puts a position from `Source::position` into words, such as "log.csv, line 7".
    pub(super) fn describe_position(&self, position: Option<u64>) -> String {
        let path = shown(&self.path);
        let Some(position) = position else { return path.to_string() };
        match self.kind {
            FileKind::Photo | FileKind::Sound => path.to_string(),
            FileKind::Table => format!("{path}, line {}", table::line_at(&self.path, position)),
            FileKind::Bag => format!("{path}, message {position}"),
            FileKind::Npy | FileKind::Columnar => {
                format!("{path}, row {position} (counting from 0)")
            }
            FileKind::JsonLines => format!("{path}, line {position}"),
        }
    }
}
