use std::io;
use std::path::PathBuf;

use anyhow::Result;
use dormouse::MemoryId;
use dormouse_files::Error;
use dormouse_files::stream::{self, Options};

use crate::open;
use crate::terminal::{Output, PipeClosed};

/// Store each JSON line of standard input as a memory, and print its id once it is safe on disk
///
/// A line can have any of "vectors", "key", "time", "place", "orientation", "frame", "fields",
/// "tags", "score", "pinned", "note", "source", "episode" and "payload". An orientation is a
/// quaternion [x, y, z, w] or a heading in radians.
///
/// If the store has a memory with the same key, the line updates that memory. A bad line stops the
/// command, and the lines before it stay in the store.
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  echo '{"vectors":{"visual":[0.6,0.8]},"tags":["kitchen"]}' | dormouse remember robot.mem
  echo '{"place":[2,1.5],"orientation":1.57,"fields":{"room":"hall"}}' | dormouse remember robot.mem
  ./perceive.py | dormouse remember robot.mem --encoder clip-vit-b32"#)]
pub struct Args {
    /// The store's folder, which `init` makes
    store: PathBuf,
    /// Say which encoder made the vectors. A modality that names its encoder needs this. Repeat it
    /// for several
    #[arg(long, value_name = "NAME")]
    encoder: Vec<String>,
    /// If the store has a memory of the same thing, reinforce that one and print its id. `init
    /// --merge-within` sets how near the two must be
    #[arg(long)]
    unless_known: bool,
}

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let options = Options { encoders: args.encoder, unless_known: args.unless_known };
    open::writing(&args.store, |store| {
        let stored = stream::remember(store, io::stdin(), options, |ids| acknowledge(ids, output));
        // After a bad line, the lines before it are in the store and need their index too.
        let has_bad_line = stored.as_ref().is_err_and(|error| {
            matches!(error.downcast_ref(), Some(Error::BadInput(_) | Error::BadOptions(_)))
        });
        if stored.is_ok() || has_bad_line {
            open::reindex(store);
        }
        stored
    })
}

fn acknowledge(ids: &[MemoryId], output: &mut Output) -> Result<()> {
    match ids.iter().try_for_each(|id| output.line(id)).and_then(|()| output.flush()) {
        // To end quietly now would drop the rest of the input.
        Err(error) if error.is::<PipeClosed>() => Ok(()),
        result => result,
    }
}
