use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, SyncSender};

use anyhow::{Context, Result, ensure};
use dormouse::{Memory, MemoryId, Operation, Schema, Store};

use crate::json::Lines;
use crate::open;
use crate::sources::vouch;
use crate::terminal::{Output, PipeClosed};

/// Store each JSON line of standard input, and print its id once it is durable
///
/// A line has any of "vectors", "key", "time", "place", "orientation", "frame", "fields", "tags",
/// "score", "pinned", "note", "source", "episode" and "payload". An orientation is a quaternion
/// [x, y, z, w] or a heading in radians. A key that is in the store updates that memory. A bad line
/// stops the command, and the lines before it stay.
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  echo '{"vectors":{"visual":[0.6,0.8]},"tags":["kitchen"]}' | dormouse remember robot.mem
  echo '{"place":[2,1.5],"orientation":1.57,"fields":{"room":"hall"}}' | dormouse remember robot.mem
  ./perceive.py | dormouse remember robot.mem --encoder clip-vit-b32"#)]
pub struct Args {
    /// The store's folder; `init` makes it
    store: PathBuf,
    /// What made the vectors, for modalities that name their encoder; repeat it for several
    #[arg(long, value_name = "NAME")]
    encoder: Vec<String>,
    /// Where a memory of the same thing is known by `init --merge-within`, reinforce that one and
    /// print its id
    #[arg(long)]
    unless_known: bool,
}

/// A memory, with the number of its line.
type Numbered = (u64, Memory);

/// What reading may be ahead of the disk: so many places, of which a large memory takes several.
const QUEUE_PLACES: usize = 4096;
const PLACE_BYTES: usize = 4096;

pub fn run(args: Args, output: &mut Output) -> Result<()> {
    let operation =
        if args.unless_known { Operation::RememberUnlessKnown } else { Operation::Remember };
    open::writing(&args.store, |store| {
        let (sender, receiver) = mpsc::sync_channel(QUEUE_PLACES);
        let schema = store.snapshot().schema().clone();
        // Not scoped: after a failed commit, nobody should wait for more input.
        let reader =
            std::thread::Builder::new().spawn(move || read(&schema, &args.encoder, &sender))?;
        commit_as_they_come(store, &receiver, operation, output)?;
        open::reindex(store);
        reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn read(schema: &Schema, encoders: &[String], queue: &SyncSender<Option<Numbered>>) -> Result<()> {
    let mut lines = Lines::new(io::stdin().lock());
    loop {
        let memory = next_memory(&mut lines, schema, encoders);
        let Some(memory) = memory.with_context(|| format!("line {}", lines.number))? else {
            return Ok(());
        };
        let more_places = memory.bytes() / PLACE_BYTES;
        queue.send(Some((lines.number, memory)))?;
        for _ in 0..more_places {
            queue.send(None)?;
        }
    }
}

fn next_memory(
    lines: &mut Lines<impl io::Read>,
    schema: &Schema,
    encoders: &[String],
) -> Result<Option<Memory>> {
    let Some(line) = lines.read()? else { return Ok(None) };
    ensure!(line.id.is_none(), "the store chooses each `id`; name a memory by its `key`");
    let mut memory = line.into_memory()?;
    ensure!(memory.dream.is_none(), "dreams are made by `dormouse sleep`");
    vouch(&mut memory, &schema.modalities, encoders)?;
    memory.check(schema)?;
    Ok(Some(memory))
}

/// Waits for one memory, and commits with it those that are waiting already.
fn commit_as_they_come(
    store: &Store,
    queue: &Receiver<Option<Numbered>>,
    operation: fn(Box<Memory>) -> Operation,
    output: &mut Output,
) -> Result<()> {
    let commit = |batch: &[Numbered]| {
        let mut transaction = store.transaction();
        for (_, memory) in batch {
            transaction.push(operation(memory.clone().into()));
        }
        transaction.commit()
    };
    let bytes_max = store.snapshot().settings().batch_bytes();
    while let Some(first) = queue.iter().flatten().next() {
        let (mut bytes, mut batch) = (first.1.bytes(), vec![first]);
        while bytes < bytes_max
            && let Some(next) = queue.try_iter().flatten().next()
        {
            bytes += next.1.bytes();
            batch.push(next);
        }
        match commit(&batch) {
            Ok(ids) => acknowledge(&ids, output)?,
            // One at a time, to keep the lines before the one at fault.
            Err(_) if batch.len() > 1 => {
                for one in batch.chunks(1) {
                    let ids = commit(one).with_context(|| format!("line {}", one[0].0))?;
                    acknowledge(&ids, output)?;
                }
            }
            Err(error) => return Err(error).context(format!("line {}", batch[0].0)),
        }
    }
    Ok(())
}

fn acknowledge(ids: &[MemoryId], output: &mut Output) -> Result<()> {
    match ids.iter().try_for_each(|id| output.line(id)).and_then(|()| output.flush()) {
        // To end quietly now would drop the rest of the input.
        Err(error) if error.is::<PipeClosed>() => Ok(()),
        result => result,
    }
}
