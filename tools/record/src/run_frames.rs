//! The frames that this run's memories are in, which the recording notes and the markers show.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

#[derive(Clone, Default)]
pub struct RunFrames(Arc<Mutex<BTreeMap<String, String>>>);

impl RunFrames {
    /// A frame such as `odom@<run>` is `odom` to the graph, so it replaces an earlier run's.
    pub fn note(&self, frame: String) {
        let in_graph = frame.split('@').next().unwrap_or_default().to_owned();
        self.0.lock().insert(in_graph, frame);
    }

    /// Each frame's name in the graph, and its name in the store.
    pub fn all(&self) -> BTreeMap<String, String> {
        self.0.lock().clone()
    }
}
