//! What the first pass learns of one file.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use dormouse_ros::Clock;
use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_128};

use super::format_2::SleepLines;
use super::growth::Chain;
use super::placeholder::Placeholder;
use crate::Result;
use crate::error::{Context, require};
use crate::sources::{FileKind, Input, MessageRef, Options, Selection};
use crate::text::shown;

/// The part of the `meta` table that belongs to a file: the table's hash, and the first row.
pub type MetaPart = Option<(u128, u64)>;

pub struct CheckedFile<'a> {
    pub input: &'a Input,
    pub fingerprint: u128,
    pub entries: u64,
    /// How many of the entries are memories.
    pub memories: u64,
    /// The modality of a `.npy` file. Such a file is not spooled, since reading it again is
    /// quicker.
    pub npy_modality: Option<String>,
    pub sleep_lines: SleepLines,
    /// In a ROS recording, the message of each entry.
    pub messages: Vec<MessageRef>,
    pub chain: Chain,
    pub placeholders: Vec<Placeholder>,
}

impl<'a> CheckedFile<'a> {
    pub fn new(input: &'a Input) -> Self {
        Self {
            input,
            fingerprint: 0,
            entries: 0,
            memories: 0,
            npy_modality: None,
            sleep_lines: SleepLines::default(),
            messages: Vec::new(),
            chain: Chain::default(),
            placeholders: Vec::new(),
        }
    }
}

/// A hash of a file's content, the lasting names of its modalities, its part of the `meta` table,
/// and the options that change what it imports as. Stores keep these, so the recipe must not
/// change.
pub fn content_fingerprint(
    input: &Input,
    modalities: &BTreeSet<&String>,
    meta: MetaPart,
    options: &Options,
) -> Result<u128> {
    let mut identity = serde_json::to_vec(&(content_hash(&input.path)?, modalities, meta))?;
    // No `..` here, so that whoever adds an option must decide whether it counts.
    let Options {
        columns,
        fill,
        selection: Selection { topics, pose, clock },
        every,
        // These choose or make a modality, and so count through `modalities`.
        modality: _,
        metric: _,
        encoder: _,
        standardize: _,
        // These do not change what a file imports as, if it imports at all.
        skip_bad: _,
        scratch: _,
    } = options;
    let given_options = match input.kind {
        FileKind::Table | FileKind::Columnar if !columns.is_empty() || *fill => {
            serde_json::json!([columns, fill]).to_string()
        }
        FileKind::Bag if !topics.is_empty() || pose.is_some() || every.is_some() => {
            serde_json::json!([topics, pose, every]).to_string()
        }
        _ => String::new(),
    };
    identity.extend(given_options.bytes());
    if input.kind == FileKind::Bag {
        identity.extend(clock_name(*clock).bytes());
    }
    Ok(xxh3_128(&identity))
}

/// A hash of all that decides what a recording's message imports as, besides its bytes and its
/// modality. The options `topics` and `every` only choose messages, so they need not count.
pub fn message_seed(meta: MetaPart, selection: &Selection) -> Result<u64> {
    let Selection { pose, clock, topics: _ } = selection;
    // A topic may be named with or without its first slash.
    let pose = pose.as_deref().map(|topic| topic.trim_start_matches('/'));
    Ok(xxh3_64(&serde_json::to_vec(&(meta, pose, clock_name(*clock)))?))
}

fn clock_name(clock: Option<Clock>) -> &'static str {
    match clock {
        None => "",
        Some(Clock::Stamp) => "stamp",
        Some(Clock::Log) => "log",
    }
}

pub fn content_hash(path: &Path) -> Result<u128> {
    let hash = || {
        require!(path.metadata()?.is_file(), "it is not an ordinary file");
        let mut hasher = Xxh3::new();
        io::copy(&mut BufReader::with_capacity(256 << 10, File::open(path)?), &mut hasher)?;
        Ok(hasher.digest128())
    };
    hash().with_context(|| shown(path))
}
