use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};
use dormouse::{Attribute, Change, Memory, Snapshot, Transaction, Transform, Value};
use dormouse_files::stream;
use serde_json::json;

use crate::error::wrong_usage;
use crate::open;
use crate::options::{Selection, assignment, attribute, numbers};
use crate::terminal::{Output, count};

/// Change memories by id, by key or by filter
///
/// All changes happen in one transaction, and the parts that you do not name stay as they are. If
/// you give ids or keys and also a filter, only those that match the filter are changed.
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  dormouse update robot.mem 42 --set room=hall --set confidence=0.9 --unset note
  dormouse update robot.mem --where "confidence < 0.5" --add-tag doubtful --dry-run
  dormouse update robot.mem --frame odom --move -2,0.5,1.57 --to-frame map
  echo '{"id":42,"place":[2,1.5],"orientation":0.3}' | dormouse update robot.mem --stdin"#)]
#[command(
    override_usage = "dormouse update [OPTIONS] <STORE> <ID... | --key KEY | FILTER...> <CHANGE...>
       dormouse update [OPTIONS] <STORE> --stdin"
)]
pub struct Args {
    /// The store's folder
    store: PathBuf,
    /// Read the changes from standard input as JSON Lines. Each line has an "id" or a "key", and
    /// the parts to set
    #[arg(long)]
    stdin: bool,
    /// Say which encoder made the vectors in those lines. A modality that names its encoder needs
    /// this
    #[arg(long, value_name = "NAME", requires = "stdin")]
    encoder: Vec<String>,
    /// Show how many memories would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    changes: Changes,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Changes")]
struct Changes {
    /// Set a field, or the key, time, place, orientation, frame, episode, tags, note, source, score
    /// or pinned. A field's value can be true, false, a number, ["a","list"] or a text. With its
    /// quotes, "12" is a text
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(Attribute, Value)>,
    /// Remove a field, or a part such as the note, the place or the payload
    #[arg(long, value_name = "NAME", value_parser = attribute)]
    unset: Vec<Attribute>,
    /// Add this tag to the memories that lack it
    #[arg(long, value_name = "TAG")]
    add_tag: Vec<String>,
    /// Remove this tag
    #[arg(long, value_name = "TAG")]
    remove_tag: Vec<String>,
    /// Turn the poses by DYAW radians about their frame's origin, and then shift them by DX and DY
    /// metres
    #[arg(long = "move", value_name = "DX,DY,DYAW", value_parser = planar, allow_hyphen_values = true)]
    transform: Option<Transform>,
    /// Put the memories in this coordinate frame. Their coordinates change only if you also pass
    /// --move
    #[arg(long, value_name = "NAME")]
    to_frame: Option<String>,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let change = args.changes.change().map_err(wrong_usage)?;
    args.check_usage(&change)?;
    let store = open::until_exit(open::builder().read_only(args.dry_run), &args.store)?;
    let updated = open::closing(store, |store| {
        let mut transaction = store.transaction();
        let updated = args.stage(change, &store.snapshot(), &mut transaction)?;
        if args.dry_run {
            transaction.dry_run()?;
        } else {
            transaction.commit()?;
        }
        Ok(updated)
    })?;
    let verb = if args.dry_run { "Would update" } else { "Updated" };
    let text = format!("{verb} {}.", count(updated, args.selection.noun()));
    output.report(&json!({ "updated": updated, "dry_run": args.dry_run }), text)
}

impl Args {
    fn check_usage(&self, change: &Change) -> Result<()> {
        let has_change = *change != Change::new();
        let problem = if self.stdin {
            if !has_change && self.selection.is_empty() {
                return Ok(());
            }
            "--stdin takes no ids, keys, filters or changes, because each line gives its own"
        } else {
            if has_change {
                return self.selection.check();
            }
            "say what to change, with --set, --unset, --add-tag, --remove-tag, --move or --to-frame"
        };
        Err(wrong_usage(anyhow!(problem)))
    }

    /// Returns how many memories the transaction updates.
    fn stage(
        &self,
        change: Change,
        snapshot: &Snapshot,
        transaction: &mut Transaction,
    ) -> Result<usize> {
        if self.stdin {
            let lines = std::io::stdin().lock();
            return Ok(stream::stage_updates(lines, &self.encoder, snapshot, transaction)?);
        }
        let ids = self.selection.ids(snapshot)?;
        let updated = ids.len();
        transaction.update(ids, change);
        Ok(updated)
    }
}

impl Changes {
    fn change(&self) -> Result<Change> {
        let mut set = Memory::new();
        for (attribute, value) in &self.set {
            set.set(attribute.clone(), value.clone())?;
        }
        if let Some(frame) = &self.to_frame {
            ensure!(set.frame.is_none(), "give the frame by --to-frame or by --set, not by both");
            set.frame = Some(frame.clone());
        }
        Ok(Change {
            unset: self.unset.clone(),
            set,
            remove_tags: self.remove_tag.clone(),
            add_tags: self.add_tag.clone(),
            transform: self.transform,
        })
    }
}

fn planar(text: &str) -> Result<Transform> {
    let [x, y, yaw] = numbers(text)?[..] else {
        bail!("write it as DX,DY,DYAW in metres and radians, such as -2,0.5,1.57");
    };
    Ok(Transform::planar(x, y, yaw)?)
}
