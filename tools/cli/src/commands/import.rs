use std::path::PathBuf;

use anyhow::Result;
use dormouse::{Error, Metric};
use dormouse_files::import::{self, Imported, Plan, Request};
use dormouse_files::sources::{self, Options};
use serde_json::json;

use crate::open;
use crate::options::Reading;
use crate::terminal::{Output, count, note, progress, show_notes};

/// From this many new memories on, the user is told that an index would help.
const MANY_MEMORIES: usize = 20_000;

/// Add memories from photos, sounds, tables, ROS recordings, arrays, or folders of them
///
/// It reads JPEG, PNG, WebP and TIFF; WAV, FLAC, MP3 and Ogg Vorbis; CSV, TUM trajectories, .npy,
/// .npz and JSON Lines; ROS recordings as .mcap, .db3 and .bag; and EuRoC and TUM RGB-D folders.
/// Parquet needs a build with the Cargo feature `fleet`.
///
/// Pictures go to the modality `visual`, sounds to `audio`, and tables and scans to `sensory`. The
/// store and its modalities are made if they are missing.
///
/// All input is checked first, so bad input changes nothing. It is safe to run an import again, for
/// example after a power cut: it adds only what is missing.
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
    /// The files or folders to import. Memories get their ids in the order of the files and their
    /// rows
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Put the vectors in this modality [default: it depends on the kind of file]
    #[arg(long, value_name = "NAME")]
    modality: Option<String>,
    /// Describe the memories with this table, which has one row for each. Its columns can be key,
    /// time, x, y, z, qx, qy, qz, qw, yaw, frame, episode, tags, score, pinned, note and source.
    /// Other columns become fields. A TUM trajectory works too
    #[arg(long, value_name = "CSV")]
    meta: Option<PathBuf>,
    /// The metric for a new modality: cosine, l2 or dot [default: the encoder's own. For ready-made
    /// vectors, cosine if they all have length 1, and otherwise l2]
    #[arg(long)]
    metric: Option<Metric>,
    /// Import the files again, even if they have been imported before
    #[arg(long)]
    again: bool,
    /// Scale each column of a table to a standard deviation of 1. The new modality keeps the
    /// scales, and applies them to later tables and queries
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
    let Imported { added, updated, skipped, forgotten } = import(&request)?;
    if skipped > 0 {
        note(format_args!(
            "skipped {} that an earlier import added, even if they have been forgotten since; \
             pass --again to import whole files again",
            count(skipped, "row"),
        ));
    }
    if forgotten > 0 {
        log::warn!("forgot {} to fit the budget", count(forgotten, "memory"));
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
fn import(request: &Request) -> Result<Imported> {
    let existing = match open::builder().open(&request.store) {
        Err(Error::NotAStore { .. }) => None,
        opened => Some(opened?),
    };
    let (store, first_plan) = match existing {
        Some(store) => (store, None),
        None => {
            let plan = Plan::check(request, None)?;
            (open::builder().create(true).open(&request.store)?, Some(plan))
        }
    };
    open::closing(store, |store| {
        let _claim = open::await_claim(store, import::CLAIM)?;
        let snapshot = store.snapshot();
        // Another import may have made the store meanwhile.
        let is_new = snapshot.modalities().is_empty() && snapshot.state_names().next().is_none();
        // An old snapshot would hold the space of the memories that the import evicts.
        drop(snapshot);
        let plan = match first_plan.filter(|_| is_new) {
            Some(plan) => plan,
            None => Plan::check(request, Some(store.snapshot()))?,
        };
        let imported = plan.load(store)?;
        if request.wants_indexes(&store.snapshot()) {
            open::reindex(store);
        } else if imported.added >= MANY_MEMORIES {
            note(
                "if you plan thousands of queries, run `dormouse compact` first; it builds the \
                 index",
            );
        }
        Ok(imported)
    })
}
