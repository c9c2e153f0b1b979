//! Reading a plan's rows from the store, on all cores and a batch at a time.
//!
//! The rows are cut into tasks, which the threads take in turn. Each waits once it is a batch
//! ahead, so the order is kept and RAM holds about three batches for each thread.

use std::iter::Peekable;
use std::ops::Range;

use dormouse::{MemoryId, Snapshot, Step};

use super::plan::{Plan, read_version};
use crate::Result;
use crate::checksum::memory_checksum;
use crate::progress::Progress;
use crate::row::{MemoryEntry, Row, key_hash, read_step};

/// A batch becomes one row group, or one round of statements.
const BATCH_BYTES: usize = 16 << 20;
const STATE_CHUNK_BYTES: usize = 1 << 20;
/// More threads would only wait for the destination.
const THREADS_MAX: usize = 8;

pub(crate) struct Outgoing<'a> {
    pub snapshot: &'a Snapshot,
    pub plan: Plan,
    /// A rough upper bound on the push's size, from which an upload chooses the size of its parts.
    pub bytes_max: u64,
    pub progress: &'a Progress,
}

enum Task<'a> {
    Memories(&'a [usize]),
    Scores(&'a [usize]),
    Forgotten(&'a [u64]),
    Steps(Range<u64>),
    Version(u64, &'a (String, usize)),
    CopiedVersion(u64, &'a [u8]),
}

type Rows<'a> = Box<dyn Iterator<Item = Result<Row>> + 'a>;

/// The next rows of a task, which are read as they are asked for.
pub(crate) struct Batch<'a> {
    rows: Peekable<Rows<'a>>,
    bytes: usize,
    /// The checksum and the key's hash of each memory so far.
    hashes: Vec<(u64, u32)>,
}

impl Batch<'_> {
    /// Replaces `run` with the next rows, of about `bytes` in all. Returns false at the batch's
    /// end.
    pub fn refill(&mut self, run: &mut Vec<Row>, bytes: usize) -> Result<bool> {
        let (end, mut count) = (BATCH_BYTES.min(self.bytes + bytes), 0);
        while self.bytes < end
            && let Some(row) = self.rows.next().transpose()?
        {
            if let Row::Memory(entry, _) = &row {
                self.hashes.push((entry.checksum, entry.key));
            }
            self.bytes += row.bytes();
            // Each new row takes the RAM that an old one has just freed, which is quickest.
            match run.get_mut(count) {
                Some(old) => *old = row,
                None => run.push(row),
            }
            count += 1;
        }
        run.truncate(count);
        Ok(count > 0)
    }

    #[cfg(feature = "postgres")]
    pub fn all(&mut self) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.refill(&mut rows, BATCH_BYTES).map(|_| rows)
    }
}

/// What a thread hands over: a batch with its hashes, or `None` at the end of a task.
type Encoded<T> = Option<(T, Vec<(u64, u32)>)>;

impl Outgoing<'_> {
    /// Has `encode` turn each batch into what `send` gets, in order, and then finishes the plan.
    pub fn stream<T: Send>(
        &mut self,
        encode: impl Fn(&mut Batch<'_>) -> Result<T> + Sync,
        mut send: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let tasks = self.tasks()?;
        let mut hashes = Vec::with_capacity(self.plan.written.len());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = cores.min(THREADS_MAX).min(tasks.len());
        std::thread::scope(|scope| {
            let (this, tasks, encode) = (&*self, &tasks, &encode);
            let start = |first| {
                let (sender, receiver) = std::sync::mpsc::sync_channel(2);
                scope.spawn(move || {
                    for task in tasks.iter().skip(first).step_by(threads) {
                        match this.run(task, encode, |batch| sender.send(Ok(batch)).is_ok()) {
                            Ok(true) => {}
                            Ok(false) => return,
                            Err(error) => {
                                _ = sender.send(Err(error));
                                return;
                            }
                        }
                    }
                });
                receiver
            };
            let workers: Vec<_> = (0..threads).map(start).collect();
            for (done, worker) in workers.iter().cycle().take(tasks.len()).enumerate() {
                (this.progress)("sending", done as f32 / tasks.len() as f32);
                for batch in worker {
                    let Some((encoded, of_batch)) = batch? else { break };
                    hashes.extend(of_batch);
                    send(encoded)?;
                }
            }
            Result::<()>::Ok(())
        })?;
        self.plan.finish(hashes);
        Ok(())
    }

    /// Cuts the rows into tasks of about one batch each. A task with payloads may take several.
    fn tasks(&self) -> Result<Vec<Task<'_>>> {
        let (plan, steps) = (&self.plan, self.plan.steps());
        // How many rows make a batch, if each has so many floats.
        let rows = |values: usize| (BATCH_BYTES / (4 * values + 2 * size_of::<Row>())).max(1);
        let widths = self.snapshot.modalities().iter().map(|modality| modality.width);
        let mut tasks = Vec::new();
        tasks.extend(plan.written.chunks(rows(widths.sum())).map(Task::Memories));
        tasks.extend(plan.rescored.chunks(rows(0)).map(Task::Scores));
        tasks.extend(plan.forgotten.chunks(rows(0)).map(Task::Forgotten));
        if let Some(first) = steps.clone().find(|number| plan.manifest.has_step(*number)) {
            let count = rows(self.step(first)?.bytes() / size_of::<f32>());
            let firsts = steps.clone().step_by(count);
            tasks.extend(
                firsts.map(|first| Task::Steps(first..steps.end.min(first + count as u64))),
            );
        }
        tasks.extend(plan.versions.iter().map(|(checksum, name)| Task::Version(*checksum, name)));
        let copies = plan.copies.versions.iter();
        tasks.extend(copies.map(|(checksum, bytes)| Task::CopiedVersion(*checksum, bytes)));
        Ok(tasks)
    }

    fn step(&self, number: u64) -> Result<Step> {
        match self.plan.copies.steps.get(&number) {
            Some(copy) => Ok(copy.clone()),
            None => Ok(read_step(self.snapshot, number)?),
        }
    }

    /// Encodes a task's batches and hands them over. Returns false if the receiver has gone.
    fn run<T>(
        &self,
        task: &Task<'_>,
        encode: impl Fn(&mut Batch<'_>) -> Result<T>,
        hand_over: impl Fn(Encoded<T>) -> bool,
    ) -> Result<bool> {
        let mut batch = Batch { rows: self.rows(task)?.peekable(), bytes: 0, hashes: Vec::new() };
        while batch.rows.peek().is_some() {
            batch.bytes = 0;
            if !hand_over(Some((encode(&mut batch)?, std::mem::take(&mut batch.hashes)))) {
                return Ok(false);
            }
        }
        Ok(hand_over(None))
    }

    fn rows<'a>(&'a self, task: &Task<'a>) -> Result<Rows<'a>> {
        let entries = |positions: &'a [usize]| positions.iter().map(|at| self.plan.entries[*at]);
        Ok(match *task {
            Task::Memories(positions) => {
                let memories =
                    self.snapshot.memories(entries(positions).map(|entry| MemoryId(entry.id)));
                Box::new(entries(positions).zip(memories).map(|(entry, memory)| {
                    let memory = match self.plan.copies.memories.get(&entry.id) {
                        Some(copy) => copy.clone(),
                        None => memory?,
                    };
                    let checksum = memory_checksum(entry.id, &memory);
                    let key = key_hash(memory.key.as_deref());
                    Ok(Row::Memory(MemoryEntry { checksum, key, ..entry }, memory))
                }))
            }
            Task::Scores(positions) => Box::new(
                entries(positions).map(|entry| Ok(Row::Score(entry.id, entry.score_state))),
            ),
            Task::Forgotten(ids) => Box::new(ids.iter().map(|id| Ok(Row::Forgotten(*id)))),
            Task::Steps(ref numbers) => {
                let sent = numbers.clone().filter(|number| self.plan.manifest.has_step(*number));
                Box::new(sent.map(|number| self.step(number).map(|step| Row::Step(number, step))))
            }
            Task::Version(checksum, (name, age)) => {
                state_chunks(checksum, read_version(self.snapshot, name, *age)?.unwrap_or_default())
            }
            Task::CopiedVersion(checksum, bytes) => state_chunks(checksum, bytes.to_vec()),
        })
    }
}

fn state_chunks(checksum: u64, version: Vec<u8>) -> Rows<'static> {
    Box::new((0..version.len()).step_by(STATE_CHUNK_BYTES).map(move |start| {
        let bytes = version[start..version.len().min(start + STATE_CHUNK_BYTES)].to_vec();
        Ok(Row::StateChunk { checksum, offset: start as u64, bytes })
    }))
}
