use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use dormouse::json::WithId;
use dormouse::{Memory, MemoryId, Place};

use crate::terminal::{Output, fields, size};
use crate::open;

/// Show one memory, whole
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse show robot.mem 42 --json
  dormouse show robot.mem --key front-door --payload door.jpg")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// The memory's id
    #[arg(required_unless_present = "key")]
    id: Option<u64>,
    /// Find it by its key instead
    #[arg(long, conflicts_with = "id")]
    key: Option<String>,
    /// Write its picture or sound to this file, or to standard output for `-`
    #[arg(long, value_name = "FILE")]
    payload: Option<PathBuf>,
}

/// The readable form shows so many of a vector's values.
const VALUES_SHOWN: usize = 8;

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let snapshot = open::reader(&args.store)?.snapshot();
    let id = match &args.key {
        Some(key) => snapshot.find(key)?.with_context(|| format!("no memory has key {key:?}"))?,
        None => MemoryId(args.id.unwrap_or_default()),
    };
    let memory = snapshot.memory(id)?;
    if let Some(path) = &args.payload {
        let payload = memory.payload.as_ref();
        let bytes = &payload.with_context(|| format!("memory {id} has no payload"))?.bytes;
        if path == Path::new("-") {
            ensure!(!std::io::stdout().is_terminal(), "a payload would garble the terminal");
            return output.bytes(bytes);
        }
        crate::save::write_whole(&args.store, path, |file| Ok(file.write_all(bytes)?))?;
    }
    let text = describe(id, &memory);
    output.report(&WithId(id, &memory), text)
}

fn describe(id: MemoryId, memory: &Memory) -> String {
    let place = |Place { x, y, z }| match z {
        Some(z) => format!("{x}, {y}, {z}"),
        None => format!("{x}, {y}"),
    };
    let payload = memory.payload.as_ref();
    let mut lines = vec![
        ("id", Some(id.to_string())),
        ("key", memory.key.clone()),
        ("time", memory.time.map(|time| time.to_string())),
        ("score", memory.score.map(|score| score.to_string())),
        ("pinned", (memory.pinned == Some(true)).then(|| "yes".into())),
        ("place", memory.place.map(place)),
        ("episode", memory.episode.map(|episode| episode.to_string())),
        ("tags", memory.tags.as_ref().filter(|tags| !tags.is_empty()).map(|tags| tags.join(", "))),
        ("dream", memory.dream.as_ref().map(super::list::describe)),
        ("note", memory.note.clone()),
        ("source", memory.source.clone()),
        (
            "payload",
            payload.map(|it| format!("{}, {}", it.media_type, size(it.bytes.len() as u64))),
        ),
    ];
    for vector in &memory.vectors {
        let (name, width) = (&vector.modality, vector.values.len());
        let first = &vector.values[..width.min(VALUES_SHOWN)];
        let rest = (width > first.len()).then(|| format!(" and {} more", width - first.len()));
        lines.push(("vector", Some(format!("{name} {first:?}{}", rest.unwrap_or_default()))));
    }
    fields(lines.into_iter().filter_map(|(name, value)| Some((name, value?))))
}
