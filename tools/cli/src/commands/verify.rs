use std::path::PathBuf;

use anyhow::{Result, bail};
use dormouse::Damage;
use serde_json::{Value, json};

use crate::open;
use crate::terminal::{Output, count, escaped, size};

/// Read every byte of a store, and list what is damaged
///
/// The exit code is 1 if there is damage. It writes nothing, and works while a robot writes to the
/// store.
#[derive(clap::Args)]
#[command(after_help = "Example:
  dormouse verify robot.mem || dormouse salvage robot.mem saved.mem")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let found = open::builder().verify(&args.store)?;
    let is_sound = found.damage.is_empty();
    let json = json!({
        "ok": is_sound, "files": found.files, "bytes": found.bytes, "memories": found.memories,
        "damage": damage_json(&found.damage),
    });
    let text = format!(
        "{}{}: read {} in {}, and found {} intact.",
        damage_lines(&found.damage),
        if is_sound { "Intact" } else { "Damaged" },
        size(found.bytes),
        count(found.files, "file"),
        count(found.memories, "memory"),
    );
    // A closed pipe must not hide the verdict.
    let printed = output.report(&json, text);
    if let Some(first) = found.damage.first() {
        let faults = count(found.damage.len(), "fault");
        bail!("the store is damaged and has {faults}; the first is in {first}");
    }
    printed
}

pub(super) fn damage_json(damage: &[Damage]) -> Value {
    damage
        .iter()
        .map(|fault| json!({ "file": fault.path.to_string_lossy(), "what": fault.what }))
        .collect()
}

pub(super) fn damage_lines(damage: &[Damage]) -> String {
    damage.iter().map(|damage| format!("{}\n", escaped(&damage.to_string()))).collect()
}
