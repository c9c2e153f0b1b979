//! One copy of each set of labels, however many memories have it.

use std::collections::HashSet;
use std::sync::Arc;

use crate::format::Labels;
use crate::lock::Mutex;

/// Clones share it. Only whoever applies a delta takes its lock, never a recall.
#[derive(Clone, Default)]
pub(super) struct SharedLabels(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    labels: HashSet<Arc<Labels>>,
    /// Labels that no memory has any more linger until there are so many in all.
    sweep_at: usize,
    /// What they would all add to a delta.
    delta_bytes: usize,
}

impl SharedLabels {
    pub fn share(&self, labels: &Labels) -> Arc<Labels> {
        let known = &mut *self.0.lock();
        if let Some(same) = known.labels.get(labels) {
            return same.clone();
        }
        if known.labels.len() >= known.sweep_at {
            known.labels.retain(|labels| Arc::strong_count(labels) > 1);
            known.delta_bytes = known.labels.iter().map(|labels| labels.delta_bytes()).sum();
            known.sweep_at = 2 * known.labels.len() + 64;
        }
        let new = Arc::new(labels.clone());
        known.labels.insert(new.clone());
        known.delta_bytes += new.delta_bytes();
        new
    }

    /// At most what the labels of all memories add to one delta.
    pub fn delta_bytes(&self) -> u64 {
        self.0.lock().delta_bytes as u64
    }
}
