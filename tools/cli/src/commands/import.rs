use std::path::PathBuf;

use anyhow::Result;
use dormouse::{Error, Metric, Snapshot};
use serde_json::json;

use crate::import::{self, Plan, Request, Tally};
use crate::reading::Reading;
use crate::sources::Options;
use crate::terminal::{Output, count, note, progress, show_notes};
use crate::{open, sources};

/// Up to this, one recall that scans the store is as quick as one that loads its index.
const SCANNED_VALUES_MAX: usize = 16_000_000;
const MANY_MEMORIES: usize = 20_000;

/// Add the memories in files: photos, sounds, tables, ROS recordings, arrays, or folders of them
///
/// It reads JPEG, PNG, WebP and TIFF; WAV, FLAC, MP3 and Ogg Vorbis; CSV, TUM trajectories, .npy,
/// .npz and JSON Lines; ROS recordings as .mcap, .db3 and .bag; and EuRoC and TUM RGB-D folders.
/// Parquet needs the Cargo feature `fleet`.
///
/// Pictures go to `visual`, sounds to `audio`, and tables and scans to `sensory`. All input is
/// checked first, so bad input changes nothing. The store and its modalities are made if they are
/// missing. Running the same import again, after a cut or by mistake, adds each row once.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse import robot.mem photos/ sounds/ log.csv
  dormouse import robot.mem photos/ --encoder timm/resnet18.a1_in1k
  dormouse import robot.mem rosbag2_2026_01_31/ --topic /scan --every 1s
  dormouse import robot.mem log.csv --column battery=ignore --column speed=field
  dormouse import robot.mem frames/ --meta poses.csv
  dormouse import robot.mem MH_01_easy/
  dormouse import robot.mem scans.npy --modality laser --meta poses.csv
  dormouse import copy.mem robot.jsonl")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// Files or folders; ids rise in the order of files and rows
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Where the vectors go [default: by the kind of file]
    #[arg(long, value_name = "NAME")]
    modality: Option<String>,
    /// A table with one row per memory, and any of key, time, x, y, z, qx, qy, qz, qw, yaw, frame,
    /// episode, tags, score, pinned, note and source. Other columns become fields. A TUM trajectory serves too
    #[arg(long, value_name = "CSV")]
    meta: Option<PathBuf>,
    /// A new modality's metric: cosine, l2 or dot [default: its encoder's; for .npy, cosine if all
    /// rows have length 1]
    #[arg(long)]
    metric: Option<Metric>,
    /// Add files anew that have been imported before
    #[arg(long)]
    again: bool,
    /// Scale each column of a table to a spread of 1; the new modality keeps the scales
    #[arg(long)]
    standardize: bool,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let Args { store, files, modality, meta, metric, again, standardize, reading } = args;
    show_notes();
    let files = sources::files(&files, meta.as_deref())?;
    let scratch = Some(import::working_folder(&store));
    let options = Options { modality, metric, standardize, scratch, ..reading.options() };
    let request = Request { store, files, meta, options, again, progress: progress::show };
    let Tally { added, updated, skipped, forgotten } = import(&request)?;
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

/// Makes the store if there is none, once all input has proved sound.
fn import(request: &Request) -> Result<Tally> {
    let existing = match open::builder().open(&request.store) {
        Err(Error::NotAStore { .. }) => None,
        opened => Some(opened?),
    };
    let first_plan = existing.is_none().then(|| Plan::check(request, None)).transpose()?;
    let store = existing.map_or_else(|| open::builder().create(true).open(&request.store), Ok)?;
    open::closing(store, |store| {
        let _claim = open::await_claim(store, import::CLAIM)?;
        let snapshot = store.snapshot();
        // Another import may have made the store meanwhile.
        let is_new = snapshot.modalities().is_empty() && snapshot.state_names().next().is_none();
        let first_plan = first_plan.filter(|_| is_new);
        let plan = first_plan.map_or_else(move || Plan::check(request, Some(snapshot)), Ok)?;
        let tally = plan.load(store)?;
        if !can_wait_for_indexes(request, &store.snapshot()) {
            open::reindex(store);
        } else if tally.added >= MANY_MEMORIES {
            note("before thousands of queries, `dormouse compact` makes recall much quicker");
        }
        Ok(tally)
    })
}

/// An index takes longer to build than recordings take to read, and the next sleep builds it anyway.
/// Ready-made vectors come to be searched in bulk, so they get theirs now.
fn can_wait_for_indexes(request: &Request, store: &Snapshot) -> bool {
    let is_vectors = |file: &sources::Input| {
        matches!(&*sources::extension(&file.path), "npy" | "jsonl" | "ndjson")
    };
    let width = store.modalities().iter().map(|modality| modality.width).max().unwrap_or(0);
    !request.files.iter().any(is_vectors) && store.stats().memories * width <= SCANNED_VALUES_MAX
}
