//! Users' names, as they stand in paths, columns and tables.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Error, Result};

/// The folders beside the robots' own, in a fleet of files.
pub(crate) const STORES_FOLDER: &str = "_stores";
pub(crate) const FIELDS_FOLDER: &str = "_fields";

/// Escaping can triple a name's length, and that must still fit in a folder's name.
const ROBOT_BYTES_MAX: usize = 80;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
/// With a width, a metric and a suffix, this stays within PostgreSQL's 63 bytes.
const IDENTIFIER_BYTES_MAX: usize = 32;

pub(crate) fn check_robot(name: &str) -> Result<()> {
    // Readers take a partition of one of these names for no value.
    let is_null = name.eq_ignore_ascii_case("null") || name == "__HIVE_DEFAULT_PARTITION__";
    if (1..=ROBOT_BYTES_MAX).contains(&name.len()) && !name.contains(char::is_control) && !is_null {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "{name:?} cannot name a robot: use 1 to {ROBOT_BYTES_MAX} bytes without control \
         characters, and not \"null\""
    )))
}

/// Such as `robot-3fa94c01d2e7`, since every store of a fleet may be called `robot.mem`.
pub(crate) fn default_robot(store: &Path, identity: u64) -> String {
    let stem = store.file_stem().unwrap_or_default().to_string_lossy();
    let stem: String = stem.chars().filter(|letter| !letter.is_control()).take(16).collect();
    format!("{stem}-{:012x}", identity >> 16)
}

/// A robot's folder, as Hive names partitions.
pub(crate) fn partition(robot: &str) -> String {
    format!("robot={}", utf8_percent_encode(robot, ESCAPED))
}

pub(crate) fn robot_of_partition(folder: &str) -> Option<String> {
    Some(percent_decode_str(folder.strip_prefix("robot=")?).decode_utf8().ok()?.into())
}

/// A modality's name in `a-z`, `0-9` and `_`. One that had to change ends in a hash of what it was.
pub(crate) fn identifier(name: &str) -> String {
    let fold = |letter: char| {
        if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { '_' }
    };
    let folded: String = name.chars().map(fold).take(IDENTIFIER_BYTES_MAX).collect();
    if folded == name {
        return folded;
    }
    format!("{folded:.23}_{:08x}", xxh3_64(name.as_bytes()) as u32)
}
