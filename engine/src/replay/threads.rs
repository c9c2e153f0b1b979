//! Deciding whether other threads should help to fill a batch.
//!
//! On a free core a helper nearly halves the time. On a busy machine it may wait milliseconds for a
//! core, and the caller then waits for it. So batches are timed. After one that was slower with
//! help, the caller fills the next few alone, and their number backs off exponentially.

use std::time::Duration;

use crate::parallel::cores;

/// More threads than this would only wait for RAM.
const THREADS_MAX: usize = 4;
/// Copying this many bytes takes a few times as long as starting a thread.
const BYTES_PER_THREAD: usize = 3 << 19;
/// The bounds of the back-off.
const SOLO_BATCHES_MIN: u32 = 2;
const SOLO_BATCHES_MAX: u32 = 512;

#[derive(Clone, Copy, Debug)]
pub(super) struct ThreadTuner {
    /// The caller's thread counts too.
    pub threads_max: usize,
    /// The speed of the last batch that the caller filled alone.
    seconds_per_byte_alone: f64,
    /// How many more batches the caller fills alone.
    solo_batches: u32,
    /// How many it will fill alone the next time that help slows a batch down.
    next_solo_batches: u32,
}

impl ThreadTuner {
    pub fn new() -> Self {
        let threads_max = cores().min(THREADS_MAX);
        Self {
            threads_max,
            seconds_per_byte_alone: 0.0,
            solo_batches: SOLO_BATCHES_MIN,
            next_solo_batches: SOLO_BATCHES_MIN,
        }
    }

    /// How many threads should fill a batch that takes as long as copying `bytes`.
    pub fn threads_for(&self, bytes: usize) -> usize {
        if self.solo_batches > 0 { 1 } else { (bytes / BYTES_PER_THREAD + 1).min(self.threads_max) }
    }

    /// Learns from a batch that was filled as [`threads_for`](Self::threads_for) said.
    pub fn record(&mut self, bytes: usize, taken: Duration) {
        let seconds_per_byte = taken.as_secs_f64() / bytes.max(1) as f64;
        if self.threads_for(bytes) == 1 {
            self.seconds_per_byte_alone = seconds_per_byte;
            self.solo_batches = self.solo_batches.saturating_sub(1);
        } else if seconds_per_byte > self.seconds_per_byte_alone {
            self.solo_batches = self.next_solo_batches;
            self.next_solo_batches = (4 * self.next_solo_batches).min(SOLO_BATCHES_MAX);
        } else {
            self.next_solo_batches = (self.next_solo_batches / 2).max(SOLO_BATCHES_MIN);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn helpers_are_used_only_while_they_help() {
        let (mut tuner, bytes) = (ThreadTuner { threads_max: 2, ..ThreadTuner::new() }, 10 << 20);
        let mut batches_with_help = |micros_with_help| {
            let is_helped = |_: &u32| {
                let is_helped = tuner.threads_for(bytes) > 1;
                let micros = if is_helped { micros_with_help } else { 600 };
                tuner.record(bytes, Duration::from_micros(micros));
                is_helped
            };
            (0..2000).filter(is_helped).count()
        };
        assert!(batches_with_help(350) > 1990);
        assert!(batches_with_help(6000) < 10);
        assert!(batches_with_help(350) > 1480);
    }
}
