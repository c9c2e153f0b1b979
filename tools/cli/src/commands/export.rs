use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use dormouse::{Dreams, Error, Filter, Snapshot};
use dormouse_files::export;
use dormouse_files::text::extension;
use serde_json::json;

use crate::error::store_error;
use crate::open;
use crate::options::Filters;
use crate::save::write_whole;
use crate::terminal::{Output, count, escaped, progress, size};

/// Write a store to a file
///
/// The file's extension chooses the format. A .jsonl file holds the whole store, and importing it
/// gives an equal store. A .csv file has a row for each memory. A .mcap or .parquet file has each
/// memory and dream. A .npy file holds the vectors of one modality, in the order of their ids.
///
/// With a filter, the file holds only the matching memories, and no dreams, steps or states. A
/// damaged memory is left out with a warning. The file appears only once it is complete, and only
/// its owner can read it.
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
    /// Write only this modality to a .csv or .npy file. A .npy file needs it if the memories use
    /// several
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
    let is_damage =
        |error: &anyhow::Error| matches!(store_error(error), Some(Error::Damaged { .. }));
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
        "--modality works only for .csv and .npy files; the other formats hold every modality"
    );
    if let Some(name) = modality {
        snapshot.modality(name)?;
    }
    let without_dreams = args.filters.filter(Dreams::Without)?;
    let chosen = (!args.filters.is_empty()).then_some(&without_dreams);
    let everything = Filter::new().dreams(Dreams::With);
    let mut memories = snapshot.count(&without_dreams)?;
    let dreams = if is_table || chosen.is_some() { 0 } else { snapshot.stats().dreams };
    let filter = chosen.unwrap_or(&everything);
    let bytes = write_whole(&args.store, &args.file, |file| {
        match &*extension {
            "jsonl" | "ndjson" => export::jsonl(snapshot, chosen, file, show)?,
            "mcap" => export::mcap(snapshot, filter, file, show)?,
            "parquet" => super::sync::write_parquet(snapshot, filter, file)?,
            "csv" => memories = export::csv(snapshot, &without_dreams, modality, file, show)?,
            "npy" => memories = export::npy(snapshot, &without_dreams, modality, file, show)?,
            _ => bail!("the name must end in .jsonl, .csv, .mcap, .npy or .parquet"),
        }
        Ok(())
    })?;
    let text = format!(
        "Exported {} and {} to {} ({}).",
        count(memories, "memory"),
        count(dreams, "dream"),
        escaped(&args.file.to_string_lossy()),
        size(bytes),
    );
    output.report(&json!({ "memories": memories, "dreams": dreams, "bytes": bytes }), text)
}
