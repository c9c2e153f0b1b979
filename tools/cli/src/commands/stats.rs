use std::path::PathBuf;

use anyhow::Result;
use dormouse::{Dreams, Filter, Store};
use indicatif::HumanCount;
use serde_json::json;

use crate::import::user_states;
use crate::open;
use crate::terminal::{Align, Output, Table, fields, size};

/// Show what a store holds, its modalities and its settings
///
/// `evicted` counts the memories that a budget has ever removed. `damaged` counts the records that
/// are known to be damaged and are set aside; `verify` also finds those that nothing has read yet.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dormouse stats robot.mem --json")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    report(&open::reader(&args.store)?, output)
}

pub(super) fn report(store: &Store, output: &mut Output) -> Result<()> {
    let snapshot = store.snapshot();
    let (stats, bytes, modalities) = (snapshot.stats(), store.bytes()?, snapshot.modalities());
    let (mut pinned, mut vectors) = (0, vec![0; modalities.len()]);
    for memory in snapshot.list(&Filter::new().dreams(Dreams::Without))? {
        pinned += usize::from(memory.pinned);
        for (position, count) in vectors.iter_mut().enumerate() {
            *count += usize::from(memory.has_modality(position));
        }
    }
    let states: Vec<_> = user_states(&snapshot).collect();
    let settings = json!(snapshot.settings());
    if output.is_json {
        let modalities = modalities.iter().zip(&vectors).map(|(modality, memories)| {
            let mut fields = json!(modality);
            fields["memories"] = json!(memories);
            fields
        });
        return output.json(&json!({
            "memories": stats.memories, "dreams": stats.dreams, "sleeps": stats.sleeps,
            "bytes": bytes, "pinned": pinned, "steps": stats.steps, "states": states,
            "last_id": stats.last_id.0, "modalities": modalities.collect::<Vec<_>>(),
            "settings": settings, "evicted": stats.evicted, "damaged": stats.damaged,
        }));
    }

    let number = |count: usize| HumanCount(count as u64).to_string();
    let budget = snapshot.settings().bytes_max.map(|most| format!(" of {}", size(most)));
    output.line(fields([
        ("memories", number(stats.memories)),
        ("pinned", number(pinned)),
        ("dreams", number(stats.dreams)),
        ("evicted", number(stats.evicted as usize)),
        ("damaged", number(stats.damaged)),
        ("sleeps", number(stats.sleeps as usize)),
        ("steps", number(stats.steps)),
        ("states", if states.is_empty() { "none".into() } else { states.join(", ") }),
        ("size", size(bytes) + &budget.unwrap_or_default()),
    ]))?;
    let rules = settings.as_object().into_iter().flatten().filter(|(name, _)| *name != "bytes_max");
    let rules: Vec<_> = rules.map(|(name, value)| (name.replace('_', "-"), value)).collect();
    let rules = fields(rules.iter().map(|(name, value)| (&**name, value.to_string())));
    output.line(format_args!("\n{rules}{}", if modalities.is_empty() { "" } else { "\n" }))?;

    let mut table = Table::new([
        ("modality", Align::Left),
        ("width", Align::Right),
        ("metric", Align::Left),
        ("memories", Align::Right),
        ("encoder", Align::Left),
    ]);
    for (modality, memories) in modalities.iter().zip(vectors) {
        let (width, metric) = (modality.width.to_string(), modality.metric.to_string());
        let (name, encoder) = (modality.name.clone(), modality.encoder.clone());
        table.row([name, width, metric, number(memories), encoder], output)?;
    }
    table.print(output)
}
