use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use clap::ArgGroup;
use dormouse::{Dreams, MemoryId, Snapshot};
use serde_json::json;

use crate::open;
use crate::options::Filters;
use crate::terminal::{Output, count, note};

/// Remove memories, by id or by filter
///
/// With both, it removes those of the ids that pass the filter. Pinned memories go too, and so do
/// the dreams that were made from them. Their bytes leave the disk with the next `sleep` or
/// `compact`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse forget robot.mem 42 43
  dormouse forget robot.mem --tag bedroom --until 2026-01-31 --dry-run")]
#[command(override_usage = "dormouse forget [OPTIONS] <STORE> <ID... | FILTER...>")]
#[command(group(ArgGroup::new("which").required(true).multiple(true)
    .args(["ids", "dreams", "since", "until", "near", "tag"])))]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// The memories' ids
    #[arg(value_name = "ID")]
    ids: Vec<u64>,
    /// Tell what would go, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    filters: Filters,
    /// Dreams alone
    #[arg(long)]
    dreams: bool,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    args.filters.refuse_missing_unit()?;
    let ids = match args.dry_run {
        true => args.choose(&open::reader(&args.store)?.snapshot())?,
        false => open::writing(&args.store, |store| {
            let ids = args.choose(&store.snapshot())?;
            let mut transaction = store.transaction();
            ids.iter().fold(&mut transaction, |all, id| all.forget(*id));
            transaction.commit()?;
            Ok(ids)
        })?,
    };
    let verb = if args.dry_run { "Would forget" } else { "Forgot" };
    let text =
        format!("{verb} {}.", count(ids.len(), if args.dreams { "dream" } else { "memory" }));
    let ids: Vec<_> = ids.iter().map(|id| id.0).collect();
    output.report(&json!({ "forgotten": ids.len(), "ids": ids, "dry_run": args.dry_run }), text)
}

impl Args {
    fn choose(&self, snapshot: &Snapshot) -> Result<Vec<MemoryId>> {
        let named: BTreeSet<_> = self.ids.iter().copied().map(MemoryId).collect();
        named.iter().try_for_each(|id| snapshot.summary(*id).map(drop))?;
        let filter = self.filters.filter(match (self.dreams, named.is_empty()) {
            (true, _) => Dreams::Only,
            (false, true) => Dreams::Without,
            (false, false) => Dreams::With,
        });
        let chosen =
            snapshot.list(&filter)?.filter(|it| named.is_empty() || named.contains(&it.id));
        let (ids, pins): (Vec<_>, Vec<_>) = chosen.map(|it| (it.id, it.pinned)).unzip();
        let pinned = pins.into_iter().filter(|pinned| *pinned).count();
        if pinned > 0 {
            note(format_args!("this takes in {}", count(pinned, "pinned memory")));
        }
        Ok(ids)
    }
}
