use std::path::PathBuf;

use anyhow::Result;
use dormouse::{MemoryId, Snapshot};
use serde_json::json;

use crate::open;
use crate::options::Selection;
use crate::terminal::{Output, count, note};

/// Remove memories, by id, by key or by filter
///
/// With ids or keys and a filter, it removes those of them that pass. Pinned memories go too, and
/// so do the dreams that were made from them. Their bytes leave the disk with the next `sleep` or
/// `compact`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse forget robot.mem 42 43
  dormouse forget robot.mem --tag bedroom --until 2026-01-31 --dry-run
  dormouse forget robot.mem --where \"confidence < 0.2 and not pinned\"")]
#[command(override_usage = "dormouse forget [OPTIONS] <STORE> <ID... | --key KEY | FILTER...>")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// Tell what would go, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    args.selection.check()?;
    let ids = if args.dry_run {
        args.choose(&open::reader(&args.store)?.snapshot())?
    } else {
        open::writing(&args.store, |store| {
            let ids = args.choose(&store.snapshot())?;
            let mut transaction = store.transaction();
            for id in &ids {
                transaction.forget(*id);
            }
            // Another writer may have removed some of them since.
            transaction.skip_missing();
            transaction.commit()?;
            Ok(ids)
        })?
    };
    let verb = if args.dry_run { "Would forget" } else { "Forgot" };
    let text = format!("{verb} {}.", count(ids.len(), args.selection.noun()));
    let ids: Vec<_> = ids.iter().map(|id| id.0).collect();
    output.report(&json!({ "forgotten": ids.len(), "ids": ids, "dry_run": args.dry_run }), text)
}

impl Args {
    fn choose(&self, snapshot: &Snapshot) -> Result<Vec<MemoryId>> {
        let ids = self.selection.ids(snapshot)?;
        let is_pinned = |id: &&MemoryId| snapshot.summary(**id).is_ok_and(|memory| memory.pinned);
        let pinned = ids.iter().filter(is_pinned).count();
        if pinned > 0 {
            note(format_args!("this takes in {}", count(pinned, "pinned memory")));
        }
        Ok(ids)
    }
}
