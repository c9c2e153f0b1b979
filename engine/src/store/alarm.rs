//! Waking a background thread without ever waiting for it.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender};

pub(super) struct Alarm {
    bell: (Sender<()>, Receiver<()>),
    stopped: AtomicBool,
}

impl Alarm {
    pub fn new() -> Self {
        Self { bell: crossbeam_channel::bounded(1), stopped: AtomicBool::new(false) }
    }

    pub fn ring(&self) {
        // A bell that is ringing already needs no more.
        let _ = self.bell.0.try_send(());
    }

    pub fn stop(&self) {
        self.stopped.store(true, SeqCst);
        self.ring();
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(SeqCst)
    }

    /// Waits for a ring or the deadline, and says whether the thread should go on.
    pub fn wait(&self, deadline: Option<Instant>) -> bool {
        match deadline {
            Some(deadline) => drop(self.bell.1.recv_deadline(deadline)),
            None => drop(self.bell.1.recv()),
        }
        !self.is_stopped()
    }
}
