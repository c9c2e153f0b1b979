//! Telling each caller which of its own queued writes were refused.
//!
//! A caller is a [`Recorder`](super::Recorder) with its clones. A recorder may be dropped before
//! its write is refused, as in `store.recorder().remember(..)`. Its refusals then pass to the
//! thread that made the writes. On that thread, only a recorder that has never written is told of
//! them, since any other would take them for its own. The first such recorder to ask adopts them,
//! so that its count does not fall when it starts to write.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::thread::{self, ThreadId};

use crate::Error;

/// What a recorder shares with its clones. Its address tells them from all other recorders.
#[derive(Default)]
pub(super) struct Identity {
    has_written: AtomicBool,
}

impl Identity {
    pub fn note_write(&self) {
        self.has_written.store(true, Relaxed);
    }
}

/// Who queued a write, or asks what became of it.
#[derive(Clone)]
pub(super) struct Caller {
    recorder: Weak<Identity>,
    thread: ThreadId,
}

impl Caller {
    pub fn new(recorder: &Arc<Identity>) -> Self {
        Self { recorder: Arc::downgrade(recorder), thread: thread::current().id() }
    }

    fn is_dropped(&self) -> bool {
        self.recorder.strong_count() == 0
    }

    /// Whether this caller is told of the refusals of `writer`.
    fn answers_for(&self, writer: &Self) -> bool {
        let has_written = self.recorder.upgrade().is_some_and(|own| own.has_written.load(Relaxed));
        self.recorder.ptr_eq(&writer.recorder)
            || (!has_written && writer.is_dropped() && writer.thread == self.thread)
    }
}

/// The refusals of one caller.
struct Account {
    caller: Caller,
    count: usize,
    /// The first refusal that has not been reported.
    error: Option<Error>,
}

#[derive(Default)]
pub(super) struct Refusals(Vec<Account>);

impl Refusals {
    /// Counts a refusal, and returns whether it is the first since the caller's last flush.
    pub fn add(&mut self, caller: &Caller, error: Error) -> bool {
        // Dropped recorders share their thread's account, so that there are few accounts.
        let is_same = |account: &Account| {
            caller.answers_for(&account.caller) && account.caller.answers_for(caller)
        };
        let at = self.0.iter().position(is_same).unwrap_or_else(|| {
            self.0.push(Account { caller: caller.clone(), count: 0, error: None });
            self.0.len() - 1
        });
        let account = &mut self.0[at];
        account.count += 1;
        let is_first = account.error.is_none();
        account.error.get_or_insert(error);
        is_first
    }

    /// How many of the caller's writes were ever refused, with those that it adopts now.
    pub fn count(&mut self, caller: &Caller) -> usize {
        let mut count = 0;
        for account in self.0.iter_mut().filter(|account| caller.answers_for(&account.caller)) {
            account.caller.recorder = caller.recorder.clone();
            count += account.count;
        }
        count
    }

    /// Takes the caller's unreported refusals, or with `None` everybody's, and returns the first.
    pub fn take(&mut self, caller: Option<&Caller>) -> Option<Error> {
        let mut first = None;
        for account in &mut self.0 {
            if caller.is_none_or(|caller| caller.answers_for(&account.caller)) {
                first = first.or(account.error.take());
            }
        }
        first
    }
}
