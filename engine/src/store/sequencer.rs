//! Committing all of a process's writes in the order in which they were made.
//!
//! A direct commit first commits all that the recorders have queued. On a full disk, or while
//! another process keeps its turn, the queue is stuck, and a direct commit fails with it.
//!
//! The exception is a commit that may free space, such as a forget, which must work on a full disk.
//! Direct or queued, it [overtakes](super::overtaking) the stuck writes, and then strikes from them
//! whatever it would have undone. Say that a memory with the key "door" is stuck in the queue, and
//! the stored door is forgotten. The queued one is dropped, since it would bring the door back.
//!
//! Sleep goes ahead too. It spares a memory that would fade while a write that could save it, such
//! as a reinforcement, is stuck.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::backlog::{Backlog, Queued};
use super::connection::Connection;
use super::indexing::IndexRunner;
use super::overtaking::{Overtaking, may_overtake};
use super::refusals::Caller;
use crate::lock::Mutex;
use crate::select::Selection;
use crate::write::{Command, OnMissing, Writer};
use crate::{Committed, Error, MemoryId, Operation, Result, Target};

/// How often the queue is committed. Each commit wears an SD card, so recorded writes share one.
const COMMIT_PERIOD: Duration = Duration::from_secs(1);

pub(super) struct Sequencer {
    pub backlog: Backlog,
    /// Its lock is held while the queue is committed, which keeps the order.
    taken: Mutex<Taken>,
    connection: Arc<Connection>,
    index_runner: Arc<IndexRunner>,
}

/// What has left the inbox but is not committed yet.
#[derive(Default)]
struct Taken {
    queue: VecDeque<Queued>,
    /// How many writes at the front are known to be unable to overtake a stuck one.
    examined: usize,
}

impl Sequencer {
    pub fn new(
        connection: Arc<Connection>,
        index_runner: Arc<IndexRunner>,
        backlog_bytes_max: usize,
    ) -> Self {
        Self {
            backlog: Backlog::new(backlog_bytes_max),
            taken: Mutex::default(),
            connection,
            index_runner,
        }
    }

    /// The committing thread's work, until the backlog is closed.
    pub fn run_in_background(&self) {
        let mut next = Instant::now() + COMMIT_PERIOD;
        while self.backlog.wakeup.wait(Some(next)) {
            next = Instant::now() + COMMIT_PERIOD;
            self.commit_backlog_if_room();
            // Do not wait for another writer's turn. Any other error will show at the next write.
            let _ = self.connection.refresh(Duration::ZERO);
        }
    }

    /// Commits the backlog. Then it reports the caller's first refusal, or with `None` anybody's.
    pub fn flush(&self, caller: Option<&Caller>) -> Result<()> {
        self.commit_backlog()?;
        self.backlog.report_refusal(caller)
    }

    /// Commits the backlog, or leaves it waiting if the disk is full. This is for a sleep or a
    /// compaction, which may make the room, and for a backup, which holds only what is durable. The
    /// recorders learn of the full disk from their next flush, or when the backlog fills.
    pub fn commit_backlog_if_room(&self) {
        let _ = self.commit_backlog();
    }

    /// Commits the backlog. It fails only if some is left waiting, since refusals go to the
    /// recorders.
    pub fn commit_backlog(&self) -> Result<()> {
        self.commit_queue(&mut self.taken.lock())
    }

    /// The memories that a stuck write would reinforce, pin or update.
    pub fn awaited_memories(&self) -> Result<BTreeSet<MemoryId>> {
        let (taken, view) = (self.taken.lock(), self.connection.view());
        let mut awaited = BTreeSet::new();
        let commands = taken.queue.iter().flat_map(|queued| &queued.commands);
        for operation in commands.filter_map(Command::operation) {
            let key = match operation {
                Operation::Update { target: Target::Key(key), .. } => Some(key),
                _ => operation.memory().and_then(|memory| memory.key.as_ref()),
            };
            awaited.extend(key.map_or(Ok(None), |key| view.contents.find(key))?);
            match operation {
                Operation::Reinforce(id) | Operation::Pin(id) => awaited.extend([id]),
                Operation::Update { target: Target::Ids(ids), .. } => awaited.extend(ids),
                // Only an update of the score or pin counts here. Sparing every memory that any
                // filter passes could keep sleep from freeing the disk.
                Operation::Update { target: Target::Filter(filter), change }
                    if change.set.score.is_some() || change.set.pinned == Some(true) =>
                {
                    // A filter that is refused now saves nothing.
                    let selection = Selection::new(&view.contents.catalog, &view.contents, filter);
                    awaited.extend(selection.and_then(|found| found.ids()).unwrap_or_default());
                }
                _ => {}
            }
        }
        Ok(awaited)
    }

    /// Commits the commands after all writes that were made before them.
    pub fn commit_in_order(
        &self,
        commands: &[Command<'_>],
        on_missing: OnMissing,
    ) -> Result<Committed> {
        let mut taken = self.taken.lock();
        let Err(obstacle) = self.commit_queue(&mut taken) else {
            drop(taken);
            return self.commit(commands.iter(), on_missing);
        };
        if matches!(obstacle, Error::Busy { .. }) || !commands.iter().all(may_overtake) {
            return Err(obstacle);
        }
        // Striking from a stuck write may leave only commands that can overtake.
        taken.examined = 0;
        let committed = self.overtake(taken.queue.make_contiguous(), commands, on_missing)?;
        // It may have struck the steps that gave the queue its layout.
        self.backlog.renew_step_layout(&taken.queue, &self.connection.view().contents.catalog);
        Ok(committed)
    }

    /// Commits the commands ahead of the `stuck` writes, and strikes from those what they overrule.
    fn overtake(
        &self,
        stuck: &mut [Queued],
        commands: &[Command<'_>],
        on_missing: OnMissing,
    ) -> Result<Committed> {
        let mut overtaking = Overtaking::new(commands, &self.connection.view().contents)?;
        let committed = self.commit(commands.iter(), on_missing)?;
        for queued in stuck {
            overtaking.overrule(&mut queued.commands);
        }
        Ok(committed)
    }

    /// Commits those of a stuck queue that may go ahead, and says whether any did. One that fails
    /// keeps its place.
    fn overtake_within(&self, queue: &mut [Queued], examined: &mut usize) -> bool {
        let mut has_overtaken = false;
        let first = std::mem::replace(examined, queue.len()).max(1);
        for at in first..queue.len() {
            let (stuck, rest) = queue.split_at_mut(at);
            let commands = &mut rest[0].commands;
            if commands.is_empty() || !commands.iter().all(may_overtake) {
                continue;
            }
            if self.overtake(stuck, commands, OnMissing::Skip).is_ok() {
                commands.clear();
                *examined = 0;
                has_overtaken = true;
            } else {
                *examined = at.min(*examined);
            }
        }
        has_overtaken
    }

    /// Commits the queue in as few commits as it can. It fails only if some is left waiting.
    fn commit_queue(&self, taken: &mut Taken) -> Result<()> {
        let backlog = &self.backlog;
        let Taken { queue, examined } = taken;
        queue.append(&mut backlog.take_arrivals());
        let mut together = queue.len();
        while !queue.is_empty() {
            together = together.min(queue.len());
            let commands = queue.iter().take(together).flat_map(|queued| &queued.commands);
            match self.commit(commands, OnMissing::Skip) {
                Ok(_) => {}
                Err(error @ Error::Busy { .. }) => {
                    backlog.note_obstacle(&error);
                    return Err(error);
                }
                // Halve the batch until the transaction at fault is alone, so that it fails no
                // other.
                Err(_) if together > 1 => {
                    together /= 2;
                    continue;
                }
                Err(error @ Error::DiskFull { .. }) => {
                    backlog.note_obstacle(&error);
                    if self.overtake_within(queue.make_contiguous(), examined) {
                        // That may have made the room.
                        continue;
                    }
                    return Err(error);
                }
                Err(error) => {
                    let caller = queue[0].caller.clone();
                    backlog.note_refusal(&caller, error);
                    let commands = queue[0].ends_for_gap();
                    if !commands.is_empty() {
                        queue.insert(1, Queued { commands, bytes: 0, caller });
                    }
                }
            }
            let done = queue.drain(..together).map(|queued| queued.bytes).sum();
            backlog.release(done);
            *examined = examined.saturating_sub(together);
            together *= 2;
        }
        backlog.note_drained();
        Ok(())
    }

    /// Commits the commands now, whatever is queued.
    pub fn commit<'a>(
        &self,
        mut commands: impl Iterator<Item = &'a Command<'a>> + Clone,
        on_missing: OnMissing,
    ) -> Result<Committed> {
        self.commit_with(&mut |writer| {
            if !self.connection.view().indexes.are_in_ram()
                && commands.clone().any(Command::searches)
            {
                writer.load_indexes()?;
            }
            writer.commit(&mut commands, on_missing)
        })
    }

    /// Runs `commit` in a turn, whatever is queued, and tells the indexing how much has changed.
    pub fn commit_with(
        &self,
        commit: &mut dyn FnMut(&mut Writer) -> Result<Committed>,
    ) -> Result<Committed> {
        let rows = || self.connection.view().contents.catalog.rows.len();
        let rows_before = rows();
        let committed = self.connection.write(commit)?;
        let removed = rows_before.saturating_sub(rows());
        self.index_runner.note_changes(committed.remembered.len() + committed.updated + removed);
        Ok(committed)
    }
}
