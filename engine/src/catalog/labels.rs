//! Interning labels: RAM holds one copy of each distinct set, however many memories have it.

use std::collections::HashSet;
use std::sync::Arc;

use crate::format::Labels;
use crate::lock::Mutex;

/// A pool is not worth pruning before it has grown by this many labels.
const PRUNED_LEN_MIN: usize = 64;

/// All clones of a catalog share one pool. Its lock is taken only to apply a delta, never by a
/// recall.
#[derive(Clone, Default)]
pub(super) struct SharedLabels(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    labels: HashSet<Arc<Labels>>,
    /// Labels that no memory has any more are pruned when the pool reaches this size.
    prune_at: usize,
    /// What they would all add to a delta.
    delta_bytes: usize,
}

impl SharedLabels {
    /// The pool's copy of these labels.
    pub fn share(&self, labels: &Labels) -> Arc<Labels> {
        let known = &mut *self.0.lock();
        if let Some(same) = known.labels.get(labels) {
            return same.clone();
        }
        if known.labels.len() >= known.prune_at {
            known.labels.retain(|labels| Arc::strong_count(labels) > 1);
            known.delta_bytes = known.labels.iter().map(|labels| labels.delta_bytes()).sum();
            known.prune_at = 2 * known.labels.len() + PRUNED_LEN_MIN;
        }
        let new = Arc::new(labels.clone());
        known.labels.insert(new.clone());
        known.delta_bytes += new.delta_bytes();
        new
    }

    /// The most that the labels of all memories add to one delta.
    pub fn delta_bytes(&self) -> u64 {
        self.0.lock().delta_bytes as u64
    }
}
