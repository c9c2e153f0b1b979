//! Waking or stopping a background thread, without ever waiting for it.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender};

pub(super) struct Wakeup {
    sender: Sender<()>,
    receiver: Receiver<()>,
    stopped: AtomicBool,
}

impl Wakeup {
    pub fn new() -> Self {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        Self { sender, receiver, stopped: AtomicBool::new(false) }
    }

    pub fn notify(&self) {
        // If the channel is full, the thread is going to wake anyway.
        let _ = self.sender.try_send(());
    }

    pub fn stop(&self) {
        self.stopped.store(true, SeqCst);
        self.notify();
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(SeqCst)
    }

    /// Waits for a notification or the deadline, and returns whether the thread should go on.
    pub fn wait(&self, deadline: Option<Instant>) -> bool {
        match deadline {
            Some(deadline) => drop(self.receiver.recv_deadline(deadline)),
            None => drop(self.receiver.recv()),
        }
        !self.is_stopped()
    }
}
