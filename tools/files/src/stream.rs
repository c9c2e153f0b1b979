//! JSON Lines that arrive through a pipe, as new memories or as updates.
//!
//! Unlike an import, this keeps no bookmarks and cannot check all of its input first. Each line is
//! checked as it is read, so that an error names the line.

use std::collections::HashSet;
use std::io::Read;
use std::sync::mpsc::{self, Receiver, SyncSender};

use dormouse::{Change, Memory, MemoryId, Operation, Schema, Snapshot, Store, Transaction};

use crate::error::{Context, bail, require};
use crate::json::Lines;
use crate::sources::assign_encoders;
use crate::{Error, Result};

/// How far reading may run ahead of the disk. A memory takes one slot, and one more for each
/// `SLOT_BYTES` of its size.
const QUEUE_SLOTS: usize = 4096;
const SLOT_BYTES: usize = 4096;

/// How [`remember`] stores its lines.
#[derive(Clone, Default)]
pub struct Options {
    /// The encoders that made the vectors, for modalities that name theirs.
    pub encoders: Vec<String>,
    /// Whether a memory of the same thing is reinforced, in place of adding the new one.
    pub unless_known: bool,
}

/// A memory, with the number of its line.
struct Numbered {
    line: u64,
    memory: Memory,
}

/// Stores a memory for each line, and gives their ids to `acknowledge` once they are durable. The
/// lines that arrive during one commit share the next.
///
/// # Errors
/// It stops at the first bad line. The lines before that one stay in the store.
pub fn remember<E: From<Error>>(
    store: &Store,
    input: impl Read + Send + 'static,
    options: Options,
    mut acknowledge: impl FnMut(&[MemoryId]) -> Result<(), E>,
) -> Result<(), E> {
    let Options { encoders, unless_known } = options;
    let (sender, queue) = mpsc::sync_channel(QUEUE_SLOTS);
    let snapshot = store.snapshot();
    let (schema, bytes_max) = (snapshot.schema().clone(), snapshot.settings().batch_bytes());
    // An old snapshot would hold the space of all that is forgotten while the pipe is open.
    drop(snapshot);
    // The thread is not scoped, so that a failed commit does not wait for more input.
    let read = move || read_memories(input, &schema, &encoders, &sender);
    let reader = std::thread::Builder::new().spawn(read).map_err(Error::Io)?;

    while let Some(batch) = next_batch(&queue, bytes_max) {
        match commit(store, &batch, unless_known) {
            Ok(ids) => acknowledge(&ids)?,
            Err(cause) if batch.len() == 1 => {
                return Err(Error::Refused { line: batch[0].line, cause }.into());
            }
            // Commit them one by one, to keep the lines before the one at fault.
            Err(_) => {
                for one in batch.chunks(1) {
                    let ids = commit(store, one, unless_known);
                    acknowledge(
                        &ids.map_err(|cause| Error::Refused { line: one[0].line, cause })?,
                    )?;
                }
            }
        }
    }
    Ok(reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
}

/// Queues each memory, and after a large one some `None`s that take up its further slots.
fn read_memories(
    input: impl Read,
    schema: &Schema,
    encoders: &[String],
    queue: &SyncSender<Option<Numbered>>,
) -> Result<()> {
    let mut lines = Lines::new(input);
    loop {
        let memory = next_memory(&mut lines, schema, encoders);
        let Some(memory) = memory.with_context(|| format!("line {}", lines.number))? else {
            return Ok(());
        };
        let fillers = (0..memory.bytes() / SLOT_BYTES).map(|_| None);
        for slot in [Some(Numbered { line: lines.number, memory })].into_iter().chain(fillers) {
            if queue.send(slot).is_err() {
                // A commit has failed, and the caller has that error.
                return Ok(());
            }
        }
    }
}

fn next_memory(
    lines: &mut Lines<impl Read>,
    schema: &Schema,
    encoders: &[String],
) -> Result<Option<Memory>> {
    let Some(line) = lines.read()? else { return Ok(None) };
    require!(line.id.is_none(), "the store chooses each `id`; name a memory by its `key`");
    let mut memory = line.into_memory()?;
    prepare(&mut memory, schema, encoders)?;
    memory.check(schema)?;
    Ok(Some(memory))
}

/// Waits for one memory, and adds those that are waiting already. `None` at the end of the input.
fn next_batch(queue: &Receiver<Option<Numbered>>, bytes_max: usize) -> Option<Vec<Numbered>> {
    let first = queue.iter().flatten().next()?;
    let mut bytes = first.memory.bytes();
    let mut batch = vec![first];
    while bytes < bytes_max
        && let Some(next) = queue.try_iter().flatten().next()
    {
        bytes += next.memory.bytes();
        batch.push(next);
    }
    Some(batch)
}

fn commit(
    store: &Store,
    batch: &[Numbered],
    unless_known: bool,
) -> dormouse::Result<Vec<MemoryId>> {
    let operation = if unless_known { Operation::RememberUnlessKnown } else { Operation::Remember };
    let mut transaction = store.transaction();
    for Numbered { memory, .. } in batch {
        transaction.push(operation(memory.clone().into()));
    }
    Ok(transaction.commit()?.to_vec())
}

/// Adds an update to the transaction for each line, which has an `id` or a `key` and the parts to
/// set. Returns how many different memories the lines name.
pub fn stage_updates(
    input: impl Read,
    encoders: &[String],
    snapshot: &Snapshot,
    transaction: &mut Transaction,
) -> Result<usize> {
    let mut lines = Lines::new(input);
    let mut ids = HashSet::new();
    loop {
        let update = next_update(&mut lines, encoders, snapshot);
        let Some((id, change)) = update.with_context(|| format!("line {}", lines.number))? else {
            return Ok(ids.len());
        };
        ids.insert(id);
        transaction.update(id, change);
    }
}

fn next_update(
    lines: &mut Lines<impl Read>,
    encoders: &[String],
    snapshot: &Snapshot,
) -> Result<Option<(MemoryId, Change)>> {
    let Some(line) = lines.read()? else { return Ok(None) };
    let (id, mut parts) = (line.id, line.into_memory()?);
    let id = if let Some(id) = id {
        snapshot.summary(MemoryId(id))?.id
    } else if let Some(key) = parts.key.take() {
        snapshot.find(&key)?.ok_or(dormouse::Error::UnknownKey(key))?
    } else {
        bail!("it needs the `id` or the `key` of a memory");
    };
    require!(parts != Memory::new(), "it gives nothing to set");
    prepare(&mut parts, snapshot.schema(), encoders)?;
    let change = Change::from(parts);
    change.check(snapshot.schema())?;
    Ok(Some((id, change)))
}

fn prepare(memory: &mut Memory, schema: &Schema, encoders: &[String]) -> Result<()> {
    require!(memory.dream.is_none(), "dreams are made by `dormouse sleep`");
    assign_encoders(memory, &schema.modalities, encoders)
}
