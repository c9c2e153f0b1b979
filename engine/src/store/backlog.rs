//! The recorders' queue, as a control loop sees it. Nothing here waits for the disk.
//!
//! Recorders push into an inbox, and the [`Sequencer`](super::sequencer::Sequencer) takes the
//! writes out and commits them. They count against the queue's limit until they are committed or
//! refused.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::refusals::{Caller, Refusals};
use super::wakeup::Wakeup;
use crate::catalog::Catalog;
use crate::lock::Mutex;
use crate::write::{Command, PendingLayout};
use crate::{Error, Operation, Result};

/// The committing thread is woken early once the queue is one part in this many full.
const EARLY_WAKING_PARTS: usize = 4;

/// One recorded transaction.
pub(super) struct Queued {
    pub commands: Vec<Command<'static>>,
    pub bytes: usize,
    pub caller: Caller,
}

impl Queued {
    /// The commands that must take this transaction's place if it is refused: an end for each
    /// episode in which it leaves a gap. Otherwise the step after the gap would pass for the sequel
    /// of the one before.
    pub fn ends_for_gap(&self) -> Vec<Command<'static>> {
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
        // If it held nothing but ends of episodes, those would only be refused again.
        if is_only_ends {
            ends.clear();
        }
        let end =
            |stream: Option<u32>| stream.map_or(Operation::EndEpisode, Operation::EndEpisodeIn);
        ends.into_iter().map(|stream| Command::undated(end(stream))).collect()
    }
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
    /// Wakes the committing thread.
    pub wakeup: Wakeup,
    inbox: Mutex<Inbox>,
    /// The size of all writes that are not committed yet, whether or not they have left the inbox.
    bytes: AtomicUsize,
    bytes_max: usize,
}

impl Backlog {
    pub fn new(bytes_max: usize) -> Self {
        Self {
            wakeup: Wakeup::new(),
            inbox: Mutex::default(),
            bytes: AtomicUsize::new(0),
            bytes_max,
        }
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

    /// Queues a transaction, unless the queue is full or closed, or a step in it does not fit.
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
        let threshold = bytes_max / EARLY_WAKING_PARTS;
        if held <= threshold && held + bytes > threshold {
            self.wakeup.notify();
        }
        Ok(())
    }

    /// Works out the queue's layout of steps again. `taken` are the writes that have left the
    /// inbox.
    pub fn renew_step_layout(&self, taken: &VecDeque<Queued>, catalog: &Catalog) {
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

    /// Takes all writes out of the inbox, oldest first.
    pub fn take_arrivals(&self) -> VecDeque<Queued> {
        std::mem::take(&mut self.inbox.lock().queue)
    }

    /// Frees the room of writes that have been committed or refused.
    pub fn release(&self, bytes: usize) {
        self.bytes.fetch_sub(bytes, SeqCst);
    }

    /// Notes why the queue is stuck, for the error of a recorder that finds it full.
    pub fn note_obstacle(&self, error: &Error) {
        let obstacle = error.to_string();
        self.inbox.lock().obstacle = Some(obstacle);
    }

    /// Notes that all writes that were taken out have been dealt with.
    pub fn note_drained(&self) {
        let mut inbox = self.inbox.lock();
        inbox.obstacle = None;
        if inbox.queue.is_empty() {
            inbox.step_layout = PendingLayout::Stored;
        }
    }

    /// Keeps the error of a refused write for its caller's next flush.
    pub fn note_refusal(&self, caller: &Caller, error: Error) {
        let message = error.to_string();
        let is_first = self.inbox.lock().refusals.add(caller, error);
        if is_first {
            log::error!("a recorded write was refused: {message}");
        }
    }

    /// Fails with the caller's first refusal that has not been reported, or with `None` anybody's.
    pub fn report_refusal(&self, caller: Option<&Caller>) -> Result<()> {
        self.inbox.lock().refusals.take(caller).map_or(Ok(()), Err)
    }

    pub fn is_closed(&self) -> bool {
        self.wakeup.is_stopped()
    }

    /// Refuses all further writes, and ends the thread.
    pub fn close(&self) {
        self.inbox.lock().is_closed = true;
        self.wakeup.stop();
    }
}
