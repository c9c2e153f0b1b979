//! Writing from a control loop.

use std::sync::Arc;

use super::refusals::{Caller, Identity};
use super::{Store, Transaction};
use crate::{Change, Error, Memory, MemoryId, Result, Step, Target};

/// Queues writes and returns at once, however slow the disk is. Get one from [`Store::recorder`].
///
/// All recorders of a store share one queue. It is committed in order: about once a second, before
/// any direct write, and when the store sleeps or closes. Only then can a write be recalled, and
/// only then does it survive a power cut. On a full disk writes wait in the queue. An operation on
/// a memory that is gone by then is skipped, and a step that is refused by then ends its episode.
///
/// A recorder and its clones are told only of their own refused writes. If a recorder has been
/// dropped, a new one on the same thread is told of its refusals, as long as that one has not
/// written.
///
/// # Errors
/// Each method checks its input at once. It also fails, having queued nothing, with
/// [`Error::BacklogFull`], or if the store takes no writes.
#[derive(Clone)]
pub struct Recorder {
    store: Store,
    identity: Arc<Identity>,
}

#[allow(clippy::missing_errors_doc, reason = "they are the same for all, and stand on the type")]
impl Recorder {
    pub(super) fn new(store: Store) -> Self {
        Self { store, identity: Arc::default() }
    }

    /// Queues a transaction, which is still all or nothing.
    pub fn submit(&self, transaction: Transaction) -> Result<()> {
        let backlog = &self.store.sequencer().backlog;
        if self.store.options().read_only {
            return Err(Error::ReadOnly);
        }
        if backlog.is_closed() {
            return Err(Error::Closed);
        }
        self.store.folder().check_writable()?;
        transaction.check_values()?;
        self.identity.note_write();
        let commands = transaction.into_commands_for(&self.store)?;
        let view = self.store.view();
        backlog.push(commands, self.caller(), &view.contents.catalog)
    }

    /// Queues a memory. It gets its id when it is committed; give it a key to find it by.
    pub fn remember(&self, memory: Memory) -> Result<()> {
        self.submit(self.store.transaction_of(|transaction| transaction.remember(memory)))
    }

    /// Queues a memory, to be [remembered unless it is known](Transaction::remember_unless_known)
    /// when its turn comes.
    pub fn remember_unless_known(&self, memory: Memory) -> Result<()> {
        self.submit(self.store.transaction_of(|queued| queued.remember_unless_known(memory)))
    }

    /// Queues an update.
    pub fn update(&self, target: impl Into<Target>, change: impl Into<Change>) -> Result<()> {
        self.submit(self.store.transaction_of(|transaction| transaction.update(target, change)))
    }

    /// Queues a reinforcement.
    pub fn reinforce(&self, id: MemoryId) -> Result<()> {
        self.submit(self.store.transaction_of(|transaction| transaction.reinforce(id)))
    }

    /// Queues a step, unless it does not fit the layout of the steps that are stored or queued.
    pub fn push_step(&self, step: Step) -> Result<()> {
        self.submit(self.store.transaction_of(|transaction| transaction.push_step(step)))
    }

    /// Waits until all that is queued is durable. Fails if that is not so, or if any write of this
    /// recorder was refused since its last flush, as by the budget.
    pub fn flush(&self) -> Result<()> {
        self.store.sequencer().flush(Some(&self.caller()))
    }

    /// How many of its writes were refused when their turn came, as by a budget that pins have
    /// filled. It never falls and never waits, so a control loop can watch it.
    /// [`flush`](Self::flush) says why.
    pub fn refused(&self) -> usize {
        self.store.sequencer().backlog.refused(&self.caller())
    }

    /// Roughly the bytes that wait to be committed, from all recorders.
    pub fn backlog_bytes(&self) -> usize {
        self.store.sequencer().backlog.bytes()
    }

    fn caller(&self) -> Caller {
        Caller::new(&self.identity)
    }
}
