use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::open;
use crate::terminal::{Output, size};

/// Free the space of forgotten memories and rebuild the indexes. Unlike `sleep`, it lowers no score
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dormouse compact robot.mem")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let (before, after) = open::writing(&args.store, |store| {
        let before = store.bytes()?;
        store.compact()?;
        Ok((before, store.bytes()?))
    })?;
    let text = format!("Compacted from {} to {}.", size(before), size(after));
    output.report(&json!({ "bytes_before": before, "bytes": after }), text)
}
