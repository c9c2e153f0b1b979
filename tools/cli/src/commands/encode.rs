use std::path::PathBuf;

use anyhow::{Result, ensure};
use dormouse::Dreams;
use dormouse_files::encode::{Encoded, Request, encode};
use dormouse_files::import;
use serde_json::json;

use crate::open;
use crate::options::Filters;
use crate::terminal::{Output, count, note, progress, show_notes};

/// Give stored pictures the vectors of another encoder, in a modality of their own
///
/// The memories keep their other vectors, which `init --drop-modality` can remove. The command
/// commits as it goes, and skips memories that have the vector already. So you can run it again
/// after an interruption, or to encode new memories.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse encode robot.mem --encoder google/siglip-base-patch16-224 --modality words
  dormouse encode robot.mem --encoder facebook/dinov2-small --originals ~/trips --since 7d")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// The encoder to use: a pretrained model's hub name or folder, or dormouse-look-1 for the
    /// built-in one
    #[arg(long, value_name = "NAME")]
    encoder: String,
    /// Put the vectors in this modality [default: the one that has this encoder, or else a new one]
    #[arg(long, value_name = "NAME")]
    modality: Option<String>,
    /// Look for each memory's source file under this folder. The original pictures give better
    /// vectors than the store's thumbnails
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
    let (encoded, forgotten) = open::writing(&args.store, |store| {
        // An import may be choosing a name for its own new modality.
        let _claim = open::await_claim(store, import::CLAIM)?;
        let evicted = store.snapshot().stats().evicted;
        let encoded = encode(store, &request)?;
        open::reindex(store);
        Ok((encoded, store.snapshot().stats().evicted - evicted))
    })?;
    let Encoded { modality, encoded, from_originals, skipped, failed } = encoded;
    if originals.is_some() && from_originals < encoded {
        let missing = count(encoded - from_originals, "memory");
        log::warn!(
            "found no original for {missing}, so the thumbnails were used; `list` shows the \
             source that each memory expects"
        );
    }
    if skipped > 0 {
        note(format_args!(
            "skipped {} that had a vector in {modality:?} already",
            count(skipped, "memory")
        ));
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
