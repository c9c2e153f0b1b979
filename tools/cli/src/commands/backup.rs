use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::open;
use crate::terminal::{Output, count, escaped, size};

/// Copy a store as it is at one moment, even while the robot writes to it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dormouse backup robot.mem /media/usb/monday.mem")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// The folder for the copy, which must be new or empty
    new: PathBuf,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    open::reader(&args.store)?.backup(&args.new)?;
    let copy = open::reader(&args.new)?;
    let (stats, bytes) = (copy.snapshot().stats(), copy.bytes()?);
    let text = format!(
        "Copied {} and {} to {} ({}).",
        count(stats.memories, "memory"),
        count(stats.dreams, "dream"),
        escaped(&args.new.to_string_lossy()),
        size(bytes),
    );
    output.report(
        &json!({ "memories": stats.memories, "dreams": stats.dreams, "bytes": bytes }),
        text,
    )
}
