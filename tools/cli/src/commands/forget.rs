use std::path::PathBuf;

use anyhow::{Result, anyhow};
use dormouse::{MemoryId, Snapshot};
use serde_json::json;

use crate::error::wrong_usage;
use crate::open;
use crate::options::Selection;
use crate::terminal::{Output, count, note};

/// Remove memories by id, by key or by filter, or clear the replay log
///
/// If you give ids or keys and also a filter, only those that match the filter are removed. Pinned
/// memories are removed too, and so are the dreams that were made from the removed memories. Their
/// bytes leave the disk at the next `sleep` or `compact`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse forget robot.mem 42 43
  dormouse forget robot.mem --tag bedroom --until 2026-01-31 --dry-run
  dormouse forget robot.mem --where \"confidence < 0.2 and not pinned\"
  dormouse forget robot.mem --steps")]
#[command(override_usage = "dormouse forget [OPTIONS] <STORE> <ID... | --key KEY | FILTER...>
       dormouse forget [OPTIONS] <STORE> --steps")]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// Show what would be removed, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Remove all the steps of the replay log, and no memories
    #[arg(long)]
    steps: bool,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    if args.steps {
        return args.forget_steps(output);
    }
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
    let text = format!("{} {}.", args.verb(), count(ids.len(), args.selection.noun()));
    let ids: Vec<_> = ids.iter().map(|id| id.0).collect();
    output.report(&json!({ "forgotten": ids.len(), "ids": ids, "dry_run": args.dry_run }), text)
}

impl Args {
    fn forget_steps(&self, output: &mut Output) -> Result<()> {
        if !self.selection.is_empty() {
            return Err(wrong_usage(anyhow!(
                "--steps removes the whole replay log, so it takes no ids, keys or filters"
            )));
        }
        let store = open::builder().read_only(self.dry_run).open(&self.store)?;
        let steps = open::closing(store, |store| {
            let steps = store.snapshot().stats().steps;
            if !self.dry_run {
                let mut transaction = store.transaction();
                transaction.clear_steps();
                transaction.commit()?;
            }
            Ok(steps)
        })?;
        let text = format!("{} {}.", self.verb(), count(steps, "step"));
        output.report(&json!({ "forgotten_steps": steps, "dry_run": self.dry_run }), text)
    }

    fn verb(&self) -> &'static str {
        if self.dry_run { "Would forget" } else { "Forgot" }
    }

    fn choose(&self, snapshot: &Snapshot) -> Result<Vec<MemoryId>> {
        let ids = self.selection.ids(snapshot)?;
        let is_pinned = |id: &&MemoryId| snapshot.summary(**id).is_ok_and(|memory| memory.pinned);
        let pinned = ids.iter().filter(is_pinned).count();
        if pinned > 0 {
            note(format_args!("this includes {}", count(pinned, "pinned memory")));
        }
        Ok(ids)
    }
}
