//! Mutexes that ignore poisoning. A panic in the writer is dealt with by failing the store's
//! folder, so reading can go on after it.
//!
//! They wrap the standard library's mutex, because `parking_lot` queues the waiters of all locks in
//! one table. A forked child inherits that table without the threads in it, and can then hang on
//! the locks of a store that it opened itself.

use std::sync::{MutexGuard, PoisonError};

#[derive(Default)]
pub(crate) struct Mutex<T>(std::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(value.into())
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A mutex that a thread cannot keep to itself by locking it in a loop: a thread that is waiting
/// goes first.
pub(crate) struct FairMutex<T> {
    next_in_line: Mutex<()>,
    value: Mutex<T>,
}

impl<T> FairMutex<T> {
    pub fn new(value: T) -> Self {
        Self { next_in_line: Mutex::default(), value: Mutex::new(value) }
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        let _place = self.next_in_line.lock();
        self.value.lock()
    }
}
