use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::verify::{damage_json, damage_lines};
use crate::open;
use crate::terminal::{Output, count, escaped};

/// Copy all that is intact in a damaged store into a new one, and list what is lost
///
/// The damaged store is not changed.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dormouse salvage robot.mem saved.mem")]
pub struct Args {
    /// The damaged store's folder
    store: PathBuf,
    /// The folder for the new store, which must be new or empty
    new: PathBuf,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let saved = open::builder().salvage(&args.store, &args.new)?;
    let lost: Vec<_> = saved.lost_memories.iter().map(|id| id.0).collect();
    let json = json!({
        "memories": saved.memories, "steps": saved.steps, "states": saved.states,
        "lost_memories": lost, "lost_steps": saved.lost_steps, "lost_states": saved.lost_states,
        "damage": damage_json(&saved.damage),
    });
    let mut text = damage_lines(&saved.damage);
    if !lost.is_empty() {
        text += &format!("Lost {}: {}.\n", count(lost.len(), "memory"), ranges(&lost));
    }
    if saved.lost_steps > 0 {
        text += &format!("Lost {}.\n", count(saved.lost_steps, "step"));
    }
    for name in &saved.lost_states {
        text += &format!("Lost the newest version of state {name:?}.\n");
    }
    let (memories, steps) = (count(saved.memories, "memory"), count(saved.steps, "step"));
    text += &format!("Saved {memories} and {steps} in {}.", escaped(&args.new.to_string_lossy()));
    output.report(&json, text)
}

/// Such as "3, 7-12".
fn ranges(rising: &[u64]) -> String {
    let runs = rising.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(", ")
}
