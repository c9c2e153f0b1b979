//! Pressing the robot's buttons, and startling it, from afar.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use super::Readings;
use crate::drivers::Press;

/// The peak of a bang, as a share of the microphone's full scale.
const BANG_PEAK: f32 = 0.9;
/// The share of a tick that a bang takes to fall to a third.
const BANG_FADING: f32 = 0.2;

/// Reaches a [`Body`](super::Body) on any board from any thread, and never makes it wait.
///
/// What it sends is felt at the next tick, just as if a sensor had caught it. Like a real press,
/// one made during NREM is lost.
#[derive(Clone, Debug, Default)]
pub struct Remote {
    pending: Arc<Pending>,
    deadline: Option<Instant>,
}

/// For each signal, when it expires, in microseconds from `start`. Zero if none is waiting.
#[derive(Debug)]
struct Pending {
    start: Instant,
    good: AtomicU64,
    bad: AtomicU64,
    bang: AtomicU64,
}

impl Default for Pending {
    fn default() -> Self {
        let [good, bad, bang] = Default::default();
        Self { start: Instant::now(), good, bad, bang }
    }
}

impl Remote {
    /// A remote whose signals are dropped unless a tick comes before the deadline. Without one, a
    /// robot that was held up would blame a late scolding on whatever it did next.
    #[must_use]
    pub fn until(&self, deadline: Instant) -> Self {
        Self { pending: Arc::clone(&self.pending), deadline: Some(deadline) }
    }

    /// Taps the button that praises.
    pub fn praise(&self) {
        self.send(&self.pending.good);
    }

    /// Taps the button that scolds.
    pub fn scold(&self) {
        self.send(&self.pending.bad);
    }

    /// Adds a loud noise to what the microphone hears.
    pub fn bang(&self) {
        self.send(&self.pending.bang);
    }

    fn send(&self, signal: &AtomicU64) {
        let expiry = self.deadline.map_or(u64::MAX, |deadline| self.microseconds(deadline));
        signal.fetch_max(expiry, Relaxed);
    }

    fn take(&self, signal: &AtomicU64) -> bool {
        signal.swap(0, Relaxed) > self.microseconds(Instant::now())
    }

    fn microseconds(&self, time: Instant) -> u64 {
        time.saturating_duration_since(self.pending.start).as_micros() as u64
    }

    /// `samples` is how many the microphone gives in a tick.
    pub(super) fn deliver(&self, readings: &mut Readings, samples: usize) {
        let Pending { good, bad, bang, .. } = &*self.pending;
        for (signal, button) in [(good, &mut readings.good), (bad, &mut readings.bad)] {
            if self.take(signal) {
                *button = Press { down: true, fresh: true };
            }
        }
        if self.take(bang) {
            readings.sound.resize(readings.sound.len().max(samples), 0.0);
            let mut rng = fastrand::Rng::with_seed(0);
            for (at, sample) in readings.sound.iter_mut().enumerate() {
                let level = BANG_PEAK * (-(at as f32) / (BANG_FADING * samples as f32)).exp();
                *sample = (*sample + level * (2.0 * rng.f32() - 1.0)).clamp(-1.0, 1.0);
            }
        }
    }
}
