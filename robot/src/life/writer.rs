//! Writing to the store from the control loop.

use dormouse::{Recorder, Store, Transaction};

use crate::Result;

/// In real time a tick must not wait for the disk, so writes are queued. In a simulation a write
/// must become visible at the same tick in every run, so it is committed at once.
pub(super) struct Writer {
    recorder: Recorder,
    is_realtime: bool,
}

impl Writer {
    pub fn new(store: &Store, is_realtime: bool) -> Self {
        Self { recorder: store.recorder(), is_realtime }
    }

    /// Returns false if the queue was full, and the write was dropped.
    pub fn write(&self, transaction: Transaction) -> Result<bool> {
        if !self.is_realtime {
            transaction.commit()?;
            return Ok(true);
        }
        match self.recorder.submit(transaction) {
            Ok(()) => Ok(true),
            // A slow disk is no reason to stop the robot.
            Err(error @ dormouse::Error::BacklogFull { .. }) => {
                log::warn!("a memory or the map was not saved: {error}");
                Ok(false)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Returns once all that is queued is durable.
    pub fn flush(&self) -> Result<()> {
        Ok(self.recorder.flush()?)
    }
}
