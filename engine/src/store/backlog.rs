//! The recorders' queue, and the order of all writes.
//!
//! Writes take effect in the order in which they were made, so a direct commit first commits all
//! that is queued. On a full disk, or while another process keeps its turn, the queue is stuck, and
//! a direct commit fails with it.
//!
//! The exception is a commit that may free space, such as a forget, which must work on a full disk.
//! Direct or queued, it goes ahead, and then strikes from the earlier writes whatever it would have
//! undone. Say that an update of the key "door" is stuck, and the door's memory is forgotten. The
//! update is dropped, since it would otherwise bring the door back.
//!
//! Sleep goes ahead too. It spares a memory that would fade while a write that could save it, such
//! as a reinforcement, is stuck.

use std::collections::{BTreeSet, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use super::Shared;
use super::alarm::Alarm;
use super::overtaking::{Overtaking, may_overtake};
use super::refusals::{Caller, Refusals};
use crate::catalog::Catalog;
use crate::lock::Mutex;
use crate::select::Selection;
use crate::write::{Command, Missing, PendingLayout};
use crate::{Committed, Error, MemoryId, Operation, Result, Target};

/// An SD card wears by writes, so the control loop's go together.
const COMMIT_PERIOD: Duration = Duration::from_secs(1);

struct Queued {
    commands: Vec<Command<'static>>,
    bytes: usize,
    caller: Caller,
}

impl Queued {
    /// What must take its place if it is refused, so that no step passes for the sequel of another.
    fn ends_for_gap(&self) -> Vec<Command<'static>> {
        let mut ends = Vec::new();
        let mut is_only_ends = true;
        for operation in self.commands.iter().filter_map(Command::operation) {
            is_only_ends &= matches!(operation, Operation::EndEpisode | Operation::EndEpisodeIn(_));
            let stream = match operation {
                Operation::EndEpisode => None,
                Operation::EndEpisodeIn(stream) => Some(*stream),
                _ => match operation.step() {
                    Some(step) => Some(step.stream),
                    None => continue,
                },
            };
            if !ends.contains(&stream) {
                ends.push(stream);
            }
        }
        // Those would only be refused again.
        if is_only_ends {
            ends.clear();
        }
        let end =
            |stream: Option<u32>| stream.map_or(Operation::EndEpisode, Operation::EndEpisodeIn);
        ends.into_iter().map(|stream| Command::undated(end(stream))).collect()
    }
}

/// What has left the inbox but is not committed yet.
#[derive(Default)]
struct Taken {
    queue: VecDeque<Queued>,
    /// So many at the front are known to be unable to go ahead of a stuck write.
    examined: usize,
}

/// All that a control loop touches. Its lock is never held during I/O.
#[derive(Default)]
struct Inbox {
    queue: VecDeque<Queued>,
    /// The layout of the replay log once all that is queued has been committed.
    step_layout: PendingLayout,
    is_closed: bool,
    refusals: Refusals,
    /// Why the last try to commit failed.
    obstacle: Option<String>,
}

pub(super) struct Backlog {
    pub alarm: Alarm,
    inbox: Mutex<Inbox>,
    /// Its lock is held while committing.
    taken: Mutex<Taken>,
    /// Of the inbox and of what is taken.
    bytes: AtomicUsize,
    bytes_max: usize,
}

impl Backlog {
    pub fn new(bytes_max: usize) -> Self {
        let (inbox, taken, bytes) = Default::default();
        Self { alarm: Alarm::new(), inbox, taken, bytes, bytes_max }
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(SeqCst)
    }

    pub fn refused(&self, caller: &Caller) -> usize {
        self.inbox.lock().refusals.count(caller)
    }

    pub fn step_layout(&self) -> PendingLayout {
        self.inbox.lock().step_layout.clone()
    }

    pub fn push(
        &self,
        commands: Vec<Command<'static>>,
        caller: Caller,
        catalog: &Catalog,
    ) -> Result<()> {
        let own = size_of::<Queued>() + commands.capacity() * size_of::<Command<'_>>();
        let bytes = own + commands.iter().map(Command::bytes).sum::<usize>();
        let bytes_max = self.bytes_max;
        crate::limits::check("a recorded write's size in bytes", bytes, bytes_max)?;

        let mut inbox = self.inbox.lock();
        if inbox.is_closed {
            return Err(Error::Closed);
        }
        if self.bytes() + bytes > bytes_max {
            let cause =
                inbox.obstacle.clone().unwrap_or_else(|| "the disk is not keeping up".into());
            return Err(Error::BacklogFull { bytes_max, cause });
        }
        let mut layout = inbox.step_layout.clone();
        let mut operations = commands.iter().filter_map(Command::operation);
        operations.try_for_each(|operation| layout.follow(operation, catalog))?;
        inbox.step_layout = layout;
        let held = self.bytes.fetch_add(bytes, SeqCst);
        inbox.queue.push_back(Queued { commands, bytes, caller });
        drop(inbox);
        if held <= bytes_max / 4 && held + bytes > bytes_max / 4 {
            self.alarm.ring();
        }
        Ok(())
    }

    fn renew_step_layout(&self, taken: &VecDeque<Queued>, catalog: &Catalog) {
        let mut layout = PendingLayout::Stored;
        let mut follow = |queue: &VecDeque<Queued>| {
            let commands = queue.iter().flat_map(|queued| &queued.commands);
            for operation in commands.filter_map(Command::operation) {
                // A step that no longer fits is refused by its commit.
                let _ = layout.follow(operation, catalog);
            }
        };
        follow(taken);
        let mut inbox = self.inbox.lock();
        follow(&inbox.queue);
        inbox.step_layout = layout;
    }

    /// Refuses all further writes, and ends the thread.
    pub fn close(&self) {
        self.inbox.lock().is_closed = true;
        self.alarm.stop();
    }
}

impl Shared {
    pub(super) fn commit_in_background(&self) {
        let mut next = Instant::now() + COMMIT_PERIOD;
        while self.backlog.alarm.wait(Some(next)) {
            next = Instant::now() + COMMIT_PERIOD;
            self.commit_backlog_if_room();
            // Another writer's turn is no reason to wait, and a write would meet any other fault.
            let _ = self.refresh(Duration::ZERO);
        }
    }

    /// Commits the backlog, and reports the caller's first refusal, or with `None` anybody's.
    pub(super) fn flush(&self, caller: Option<&Caller>) -> Result<()> {
        self.commit_backlog()?;
        self.backlog.inbox.lock().refusals.take(caller).map_or(Ok(()), Err)
    }

    /// Commits the backlog, or leaves it waiting on a full disk. That must not stop a sleep or a
    /// compaction, which may make the room, nor a backup, which holds only what is durable. The
    /// recorders hear of it from their next flush, or when the backlog fills.
    pub(crate) fn commit_backlog_if_room(&self) {
        let _ = self.commit_backlog();
    }

    /// Fails only if some is left waiting.
    pub(super) fn commit_backlog(&self) -> Result<()> {
        self.commit_queue(&mut self.backlog.taken.lock())
    }

    /// The memories that a stuck write would reinforce, pin or update.
    pub(super) fn awaited_memories(&self) -> Result<BTreeSet<MemoryId>> {
        let (taken, view) = (self.backlog.taken.lock(), self.latest.get());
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
                // Sparing all that any update is for could keep sleep from freeing the disk.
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
    pub(super) fn commit_in_order(
        &self,
        commands: &[Command<'_>],
        missing: Missing,
    ) -> Result<Committed> {
        let mut taken = self.backlog.taken.lock();
        let Err(obstacle) = self.commit_queue(&mut taken) else {
            drop(taken);
            return self.commit(commands.iter(), missing);
        };
        if matches!(obstacle, Error::Busy { .. }) || !commands.iter().all(may_overtake) {
            return Err(obstacle);
        }
        // What is left of a write that it strikes from may be able to go ahead.
        taken.examined = 0;
        let committed = self.overtake(taken.queue.make_contiguous(), commands, missing)?;
        // It may have struck the steps that gave the queue its layout.
        self.backlog.renew_step_layout(&taken.queue, &self.latest.get().contents.catalog);
        Ok(committed)
    }

    fn overtake(
        &self,
        stuck: &mut [Queued],
        commands: &[Command<'_>],
        missing: Missing,
    ) -> Result<Committed> {
        let mut overtaking = Overtaking::new(commands, &self.latest.get().contents)?;
        let committed = self.commit(commands.iter(), missing)?;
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
            if self.overtake(stuck, commands, Missing::Skip).is_ok() {
                commands.clear();
                *examined = 0;
                has_overtaken = true;
            } else {
                *examined = at.min(*examined);
            }
        }
        has_overtaken
    }

    /// Fails only if some is left waiting.
    fn commit_queue(&self, taken: &mut Taken) -> Result<()> {
        let (backlog, Taken { queue, examined }) = (&self.backlog, taken);
        let mut arrived = std::mem::take(&mut backlog.inbox.lock().queue);
        queue.append(&mut arrived);
        let mut together = queue.len();
        while !queue.is_empty() {
            together = together.min(queue.len());
            let commands = queue.iter().take(together).flat_map(|queued| &queued.commands);
            match self.commit(commands, Missing::Skip) {
                Ok(_) => {}
                Err(error @ Error::Busy { .. }) => {
                    backlog.inbox.lock().obstacle = Some(error.to_string());
                    return Err(error);
                }
                // Halving finds the one at fault, which must not take the others with it.
                Err(_) if together > 1 => {
                    together /= 2;
                    continue;
                }
                Err(error @ Error::DiskFull { .. }) => {
                    backlog.inbox.lock().obstacle = Some(error.to_string());
                    if self.overtake_within(queue.make_contiguous(), examined) {
                        // That may have made the room.
                        continue;
                    }
                    return Err(error);
                }
                Err(error) => {
                    let (caller, message) = (queue[0].caller.clone(), error.to_string());
                    let is_first = backlog.inbox.lock().refusals.add(&caller, error);
                    if is_first {
                        log::error!("a recorded write was refused: {message}");
                    }
                    let commands = queue[0].ends_for_gap();
                    if !commands.is_empty() {
                        queue.insert(1, Queued { commands, bytes: 0, caller });
                    }
                }
            }
            let done = queue.drain(..together).map(|queued| queued.bytes).sum();
            backlog.bytes.fetch_sub(done, SeqCst);
            *examined = examined.saturating_sub(together);
            together *= 2;
        }
        let mut inbox = backlog.inbox.lock();
        inbox.obstacle = None;
        if inbox.queue.is_empty() {
            inbox.step_layout = PendingLayout::Stored;
        }
        Ok(())
    }
}
