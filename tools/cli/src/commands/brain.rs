use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use dormouse::Store;
use dormouse_brain::Checkpoint;
use dormouse_brain::network::Weights;
use indicatif::HumanCount;
use serde_json::json;

use crate::open;
use crate::save::write_whole;
use crate::terminal::{Output, fields, note};

/// Show the brain in a store, or exchange its weights with PyTorch
///
/// Weights are exchanged as a safetensors file. Its names match a PyTorch module that has the
/// members `lstm = nn.LSTM(…)` and `head = nn.Linear(…)`. The checksum that is shown covers the
/// weights.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse brain robot.mem --json
  dormouse brain robot.mem --export brain.safetensors")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// Write the weights to this file
    #[arg(long, value_name = "FILE", group = "job")]
    export: Option<PathBuf>,
    /// Replace the weights with those in this file, which must have the same shape
    #[arg(long, value_name = "FILE", group = "job")]
    import: Option<PathBuf>,
    /// Remove the brain for good. The memories and the replay log stay
    #[arg(long, group = "job")]
    discard: bool,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    if args.discard {
        open::writing(&args.store, |store| {
            // A brain that cannot be read can be discarded too, and is the usual reason to do so.
            let has_none = matches!(Checkpoint::read(&store.snapshot()), Ok(None));
            ensure!(!has_none, "{} has no brain to discard", store.path().display());
            Ok(Checkpoint::discard(store)?)
        })?;
        return output.report(&json!({ "discarded": true }), "The store has no brain now.");
    }
    if let Some(file) = &args.import {
        let read = || anyhow::Ok(Weights::from_safetensors(&std::fs::read(file)?)?);
        let weights = read().with_context(|| file.display().to_string())?;
        open::writing(&args.store, |store| Ok(Checkpoint::import(store, weights)?))?;
    }
    let checkpoint = read(&open::reader(&args.store)?)?;
    if let Some(file) = &args.export {
        write_whole(&args.store, file, |file| {
            Ok(file.write_all(&checkpoint.weights().to_safetensors())?)
        })?;
        note(format_args!("wrote {}", file.display()));
    }
    report(&checkpoint, output)
}

fn read(store: &Store) -> Result<Checkpoint> {
    let path = store.path().display();
    Checkpoint::read(&store.snapshot())?
        .with_context(|| format!("{path} has no brain yet; `dormouse run` makes one"))
}

fn report(checkpoint: &Checkpoint, output: &mut Output) -> Result<()> {
    let (shape, ticks, updates) =
        (checkpoint.weights().shape(), checkpoint.ticks(), checkpoint.updates());
    // As text, since many readers of JSON would round 64 bits.
    let checksum = format!("{:016x}", checkpoint.weights().checksum());
    let json = json!({
        "parameters": shape.parameters(), "ticks": ticks, "updates": updates, "checksum": checksum,
        "inputs": shape.inputs, "hidden": shape.hidden, "layers": shape.layers,
        "actions": shape.outputs, "fallback": checkpoint.fallback(),
    });
    let text = fields([
        ("network", shape.to_string()),
        ("parameters", HumanCount(shape.parameters() as u64).to_string()),
        ("ticks", HumanCount(ticks).to_string()),
        ("updates", HumanCount(updates).to_string()),
        ("checksum", checksum),
    ]);
    output.report(&json, text)
}
