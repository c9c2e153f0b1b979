use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use dormouse::{Dreams, Error, Filter, Snapshot};
use dormouse_files::export;
use serde_json::json;

use crate::open;
use crate::options::Filters;
use crate::save::write_whole;
use crate::sources::extension;
use crate::terminal::{Output, count, plain, progress, size};

/// Write a store to a file
///
/// A .jsonl file holds all of it, and imports into an equal store. A .csv file has a row for each
/// memory, and a .mcap file a JSON message for each memory and dream. A .npy file holds the vectors
/// of one modality, by rising id as in `list`. The file appears whole or not at all, and only
/// its owner can read it. A damaged record is named and left out. With a filter, the file holds
/// only the memories that pass, and no dreams, steps or states.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse export robot.mem robot.jsonl
  dormouse export robot.mem memories.csv
  dormouse export robot.mem hall.jsonl --where \"room = 'hall'\" --frame floor1
  dormouse export robot.mem views.npy --modality visual")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// The file to write: .jsonl, .csv, .mcap, .npy or .parquet
    file: PathBuf,
    /// The only modality in a .csv or .npy file [default for .npy: the only one in use]
    #[arg(long, value_name = "NAME")]
    modality: Option<String>,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let snapshot = open::reader(&args.store)?.snapshot();
    if snapshot.stats().damaged > 0 {
        return write(&args, &snapshot.without_damaged_memories()?, output);
    }
    let is_damage = |error: &anyhow::Error| {
        error.chain().any(|cause| matches!(cause.downcast_ref(), Some(Error::Damaged { .. })))
    };
    match write(&args, &snapshot, output) {
        Err(error) if is_damage(&error) => {
            write(&args, &snapshot.without_damaged_memories()?, output)
        }
        written => written,
    }
}

fn write(args: &Args, snapshot: &Snapshot, output: &mut Output) -> Result<()> {
    let (modality, show) = (args.modality.as_deref(), progress::show);
    let extension = extension(&args.file);
    let is_table = matches!(&*extension, "csv" | "npy");
    ensure!(
        is_table || modality.is_none(),
        "this export is whole; --modality is for .csv and .npy"
    );
    modality.iter().try_for_each(|name| snapshot.modality(name).map(drop))?;
    let facts = args.filters.filter(Dreams::Without)?;
    let chosen = (!args.filters.is_empty()).then_some(&facts);
    let everything = Filter::new().dreams(Dreams::With);
    let mut memories = snapshot.count(&facts)?;
    let dreams = if is_table || chosen.is_some() { 0 } else { snapshot.stats().dreams };
    let bytes = write_whole(&args.store, &args.file, |file| match &*extension {
        "jsonl" | "ndjson" => export::jsonl(snapshot, chosen, file, show),
        "mcap" => export::mcap(snapshot, chosen.unwrap_or(&everything), file, show),
        "parquet" => super::sync::write_parquet(snapshot, chosen.unwrap_or(&everything), file),
        "csv" => export::csv(snapshot, &facts, modality, file, show).map(|rows| memories = rows),
        "npy" => export::npy(snapshot, &facts, modality, file, show).map(|rows| memories = rows),
        _ => bail!("the name must end in .jsonl, .csv, .mcap, .npy or .parquet"),
    })?;
    let text = format!(
        "Exported {} and {} to {} ({}).",
        count(memories, "memory"),
        count(dreams, "dream"),
        plain(&args.file.to_string_lossy()),
        size(bytes),
    );
    output.report(&json!({ "memories": memories, "dreams": dreams, "bytes": bytes }), text)
}
