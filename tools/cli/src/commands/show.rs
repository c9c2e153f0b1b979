use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use dormouse::MemoryId;
use dormouse::json::WithId;

use crate::open;
use crate::terminal::{Output, memories};

/// Show all the parts of one memory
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
    /// Find the memory by its key, in place of an id
    #[arg(long, conflicts_with = "id")]
    key: Option<String>,
    /// Write the memory's picture or sound to this file, or to standard output if the file is `-`
    #[arg(long, value_name = "FILE")]
    payload: Option<PathBuf>,
}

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
    let text = memories::describe(id, &memory);
    output.report(&WithId(id, &memory), text)
}
