//! The tool `pin`.

use dormouse::MemoryId;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::backend::Backend;
use crate::limits::{IDS_MAX, distinct_ids};
use crate::tool::{Call, Effect, Tool};
use crate::{Answer, Result};

pub const TOOL: Tool = Tool::new::<Pin>(
    "pin",
    Effect::Writes,
    "Pin memories, so that they neither fade nor give way when the disk is full. With `pinned` \
     false, unpin them.",
);

#[derive(Deserialize, JsonSchema)]
struct Pin {
    /// The memories' ids.
    #[schemars(with = "Vec<u64>", length(min = 1, max = IDS_MAX))]
    ids: Vec<MemoryId>,
    /// Default: true.
    pinned: Option<bool>,
}

impl Call for Pin {
    fn run(self, backend: &Backend) -> Result<Answer> {
        let (ids, pinned) = (distinct_ids(self.ids)?, self.pinned.unwrap_or(true));
        let mut transaction = backend.store.transaction();
        for &id in &ids {
            if pinned {
                transaction.pin(id);
            } else {
                transaction.unpin(id);
            }
        }
        transaction.commit()?;
        let done = if pinned { "pinned" } else { "unpinned" };
        Ok(json!({ done: ids.len(), "ids": ids }).into())
    }
}
