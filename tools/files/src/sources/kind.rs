//! The kinds of file that are read, which their names tell apart.

use std::path::Path;

use crate::table::cell::PICTURE_EXTENSIONS;
use crate::text::extension;

#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    Photo,
    Sound,
    /// A table in text, such as CSV.
    Table,
    /// A table of typed columns: `.npz` or Parquet.
    Columnar,
    /// A ROS recording.
    Bag,
    Npy,
    JsonLines,
}

const EXTENSIONS: &[(FileKind, &[&str])] = &[
    (FileKind::Photo, PICTURE_EXTENSIONS),
    (FileKind::Sound, &["wav", "flac", "mp3", "ogg", "oga"]),
    (FileKind::Table, &["csv", "tsv", "data", "tum"]),
    (FileKind::Bag, &["mcap", "db3", "bag"]),
    (FileKind::Columnar, &["npz"]),
    #[cfg(feature = "parquet")]
    (FileKind::Columnar, &["parquet"]),
    (FileKind::Npy, &["npy"]),
    (FileKind::JsonLines, &["jsonl", "ndjson"]),
];

impl FileKind {
    pub fn of(path: &Path) -> Option<Self> {
        let extension = extension(path);
        // rosbag2 adds `.zstd` to what it compresses, and ROS 1 adds `.active` until a bag is
        // finished.
        if matches!(&*extension, "zstd" | "zst" | "active") {
            return Self::of(&path.with_extension("")).filter(|kind| *kind == Self::Bag);
        }
        EXTENSIONS.iter().find(|(_, names)| names.contains(&&*extension)).map(|(kind, _)| *kind)
    }

    pub fn all_extensions() -> Vec<&'static str> {
        EXTENSIONS.iter().flat_map(|(_, names)| *names).copied().collect()
    }
}
