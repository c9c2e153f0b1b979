use std::path::PathBuf;

use anyhow::Result;
use dormouse::Metric;
use serde_json::json;

use crate::import::{Request, Tally, import};
use crate::sources;
use crate::terminal::{Output, count, note};

/// Add the memories in files: .npy, JSON Lines, an export, or folders of them
///
/// All input is checked first, so bad input changes nothing. The store and its modalities are made
/// if they are missing. Running the same import again, after a cut or by mistake, adds each row once.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse import robot.mem scans.npy --modality laser --meta poses.csv
  dormouse import robot.mem views/ --modality visual --metric cosine --encoder clip-vit-b32
  dormouse import copy.mem robot.jsonl")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// Files or folders; ids rise in the order of files and rows
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Where a .npy file's rows go [default: the only one of their width, or else `sensory`]
    #[arg(long, value_name = "NAME")]
    modality: Option<String>,
    /// A table with one row per memory, and any of key,time,x,y,z,tags,score,pinned,note
    #[arg(long, value_name = "CSV")]
    meta: Option<PathBuf>,
    /// A new modality's metric: cosine or l2 [default: cosine if all rows have length 1, else l2]
    #[arg(long)]
    metric: Option<Metric>,
    /// What made the vectors; a modality that names its encoder takes no others
    #[arg(long, value_name = "NAME")]
    encoder: Option<String>,
    /// Add files anew that have been imported before
    #[arg(long)]
    again: bool,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let Args { store, files, modality, meta, metric, encoder, again } = args;
    let files = sources::files(&files, meta.as_deref())?;
    let request = Request { files, meta, modality, metric, encoder, again };
    let Tally { added, updated, skipped, forgotten } = import(&store, &request)?;
    if skipped > 0 {
        note(format_args!(
            "skipped {} imported before; any that were forgotten since stay forgotten, and \
             --again adds a whole file anew",
            count(skipped, "row"),
        ));
    }
    if forgotten > 0 {
        log::warn!("forgot {} of the lowest scores to fit the budget", count(forgotten, "memory"));
    }
    let files = request.files.len();
    let updates = (updated > 0).then(|| format!(", and updated {updated} by key"));
    let (memories, from) = (count(added, "memory"), count(files, "file"));
    let json = json!({
        "imported": added, "updated": updated, "skipped": skipped, "forgotten": forgotten,
        "files": files,
    });
    output.report(&json, format!("Imported {memories} from {from}{}.", updates.unwrap_or_default()))
}
