use std::path::PathBuf;

use anyhow::Result;
use dormouse::{Filter, Store};
use dormouse_ask::Census;
use dormouse_files::import::user_states;
use indicatif::HumanCount;
use serde_json::json;

use crate::open;
use crate::terminal::{Align, Output, Table, fields, merge_distances, size};

/// Show what a store holds, its settings, and its modalities, frames and fields
///
/// `evicted` counts all the memories that have been removed because the budget was full. `damaged`
/// counts the records that are known to be damaged. `verify` also finds damage in records that
/// nothing has read yet.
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
    let everything = Filter::new();
    let Census { pinned, vectors, frames, field_uses } = Census::take(&snapshot, &everything)?;
    let states: Vec<_> = user_states(&snapshot).collect();
    let settings = json!(snapshot.settings());
    if output.is_json {
        let modalities = modalities.iter().zip(&vectors).map(|(modality, memories)| {
            let mut fields = json!(modality);
            fields["memories"] = json!(memories);
            fields
        });
        let frames =
            frames.iter().map(|(name, memories)| json!({ "name": name, "memories": memories }));
        let fields = field_uses.iter().map(|(name, used)| {
            json!({ "name": name, "kinds": used.kind_names(), "memories": used.memories })
        });
        return output.json(&json!({
            "memories": stats.memories, "dreams": stats.dreams, "sleeps": stats.sleeps,
            "bytes": bytes, "pinned": pinned, "steps": stats.steps, "states": states,
            "last_id": stats.last_id.0, "modalities": modalities.collect::<Vec<_>>(),
            "settings": settings, "evicted": stats.evicted, "damaged": stats.damaged,
            "frames": frames.collect::<Vec<_>>(), "fields": fields.collect::<Vec<_>>(),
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
    let show = |name: &str, value: &serde_json::Value| match name {
        "merge_within" => merge_distances(&snapshot.settings().merge_within),
        _ => value.to_string(),
    };
    let rules: Vec<_> =
        rules.map(|(name, value)| (name.replace('_', "-"), show(name, value))).collect();
    let rules = fields(rules.iter().map(|(name, value)| (&**name, value.clone())));
    output.line(format_args!("\n{rules}"))?;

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
    table.print_apart(output)?;

    let mut table = Table::new([("frame", Align::Left), ("memories", Align::Right)]);
    for (name, memories) in frames {
        table.row([name.unwrap_or("(none)").into(), number(memories)], output)?;
    }
    table.print_apart(output)?;

    let mut table =
        Table::new([("field", Align::Left), ("kinds", Align::Left), ("memories", Align::Right)]);
    for (name, used) in field_uses {
        table.row([name.into(), used.kind_names().join(", "), number(used.memories)], output)?;
    }
    table.print_apart(output)
}
