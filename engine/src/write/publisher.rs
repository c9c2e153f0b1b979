//! The writer's own view of the store, and handing it to readers.

use std::sync::Arc;

use crate::view::{Latest, View};

/// The writer's view runs ahead of the readers' while a commit waits for its sync.
pub(super) struct Publisher {
    current: Arc<View>,
    latest: Arc<Latest>,
    /// Earlier views that a reader may still hold. Whoever drops a view last frees its tables and
    /// closes removed files, which can wait for the disk. Keeping a reference here makes that the
    /// writer's job, and never a control loop's.
    retired: Vec<Arc<View>>,
}

impl Publisher {
    pub fn new(latest: Arc<Latest>) -> Self {
        Self { current: latest.get(), latest, retired: Vec::new() }
    }

    pub fn current(&self) -> &Arc<View> {
        &self.current
    }

    /// Moves the writer on to `view`. Readers do not see it until it is [published](Self::publish).
    pub fn advance(&mut self, view: View) {
        self.retired.push(std::mem::replace(&mut self.current, Arc::new(view)));
    }

    /// Shows the current view to readers. All of its commits must be durable.
    pub fn publish(&self) {
        self.latest.set(self.current.clone());
    }

    /// Drops the earlier views that no reader holds any more.
    pub fn drop_retired(&mut self) {
        self.retired.retain(|view| Arc::strong_count(view) > 1);
    }
}
