//! Deciding whether other threads should help to fill a batch.
//!
//! On a free core a helper nearly halves the time. On a busy machine it may wait milliseconds for a
//! core, and the caller then waits for it. So batches are timed, and after one that was slower with
//! help the caller works alone for a while, which is longer each time that this happens.

use std::time::Duration;

use crate::index::cores;

/// More threads than this would only wait for RAM.
const THREADS_MAX: usize = 4;
/// Copying so many bytes takes a few times as long as starting a thread.
const BYTES_PER_THREAD: usize = 3 << 19;
/// The shortest and the longest pause, in batches.
const PAUSE_MIN: u32 = 2;
const PAUSE_MAX: u32 = 512;

#[derive(Clone, Copy, Debug)]
pub(super) struct Helpers {
    /// The caller's thread counts too.
    pub threads_max: usize,
    /// Of the last batch that the caller filled alone.
    seconds_per_byte_alone: f64,
    /// So many more batches are filled alone.
    pause: u32,
    next_pause: u32,
}

impl Helpers {
    pub fn new() -> Self {
        let threads_max = cores().min(THREADS_MAX);
        Self { threads_max, seconds_per_byte_alone: 0.0, pause: PAUSE_MIN, next_pause: PAUSE_MIN }
    }

    /// How many threads should fill a batch that takes as long as copying so many bytes.
    pub fn threads_for(&self, bytes: usize) -> usize {
        if self.pause > 0 { 1 } else { (bytes / BYTES_PER_THREAD + 1).min(self.threads_max) }
    }

    /// Learns from a batch that was filled as [`threads_for`](Self::threads_for) said.
    pub fn note(&mut self, bytes: usize, taken: Duration) {
        let seconds_per_byte = taken.as_secs_f64() / bytes.max(1) as f64;
        if self.threads_for(bytes) == 1 {
            self.seconds_per_byte_alone = seconds_per_byte;
            self.pause = self.pause.saturating_sub(1);
        } else if seconds_per_byte > self.seconds_per_byte_alone {
            self.pause = self.next_pause;
            self.next_pause = (4 * self.next_pause).min(PAUSE_MAX);
        } else {
            self.next_pause = (self.next_pause / 2).max(PAUSE_MIN);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn helpers_are_used_only_while_they_help() {
        let (mut helpers, bytes) = (Helpers { threads_max: 2, ..Helpers::new() }, 10 << 20);
        let mut batches_with_help = |micros_with_help| {
            let is_helped = |_: &u32| {
                let is_helped = helpers.threads_for(bytes) > 1;
                let micros = if is_helped { micros_with_help } else { 600 };
                helpers.note(bytes, Duration::from_micros(micros));
                is_helped
            };
            (0..2000).filter(is_helped).count()
        };
        assert!(batches_with_help(350) > 1990);
        assert!(batches_with_help(6000) < 10);
        assert!(batches_with_help(350) > 1480);
    }
}
