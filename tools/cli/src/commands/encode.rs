use std::path::PathBuf;

use anyhow::{Result, ensure};
use dormouse::Dreams;
use dormouse_files::encode::{Request, Tally, encode};
use serde_json::json;

use crate::options::Filters;
use crate::terminal::{Output, count, note, progress, show_notes};
use crate::{import, open};

/// Add a modality to memories that exist, by encoding their pictures
///
/// Their other vectors stay, until `init --drop-modality`. It commits as it goes and passes over
/// memories that have the vector, so run it again after an interruption or for new memories.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse encode robot.mem --encoder google/siglip-base-patch16-224 --modality words
  dormouse encode robot.mem --encoder facebook/dinov2-small --originals ~/trips --since 7d")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// A pretrained model's hub name or folder, or dormouse-look-1 for the built-in encoder
    #[arg(long, value_name = "NAME")]
    encoder: String,
    /// Where the vectors go [default: the modality that has this encoder, or else a new one]
    #[arg(long, value_name = "NAME")]
    modality: Option<String>,
    /// The folder that the memories' sources start from. The files there give better vectors than
    /// the store's thumbnails
    #[arg(long, value_name = "FOLDER")]
    originals: Option<PathBuf>,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    show_notes();
    let originals = args.originals.as_deref();
    if let Some(folder) = originals {
        ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    }
    let request = Request {
        encoder: &args.encoder,
        modality: args.modality.as_deref(),
        filter: args.filters.filter(Dreams::Without)?,
        originals,
        progress: progress::show,
    };
    let (tally, forgotten) = open::writing(&args.store, |store| {
        // An import may be choosing a name for its own new modality.
        let _claim = open::await_claim(store, import::CLAIM)?;
        let evicted = store.snapshot().stats().evicted;
        let tally = encode(store, &request)?;
        open::reindex(store);
        Ok((tally, store.snapshot().stats().evicted - evicted))
    })?;
    let Tally { modality, encoded, from_originals, skipped, failed } = tally;
    if originals.is_some() && from_originals < encoded {
        let missing = count(encoded - from_originals, "memory");
        log::warn!(
            "found no original for {missing}, and used the thumbnails; `list` shows the sources"
        );
    }
    if skipped > 0 {
        note(format_args!("skipped {} with a vector in {modality:?}", count(skipped, "memory")));
    }
    if forgotten > 0 {
        log::warn!("forgot {} to fit the budget", count(forgotten, "memory"));
    }
    let text = format!("Encoded {} into {modality:?}.", count(encoded, "picture"));
    let json = json!({
        "modality": modality, "encoded": encoded, "skipped": skipped, "failed": failed,
        "forgotten": forgotten,
    });
    output.report(&json, text)
}
