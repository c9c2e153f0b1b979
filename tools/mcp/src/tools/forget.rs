//! The tool `forget`.

use dormouse::MemoryId;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::backend::Backend;
use crate::error::require;
use crate::limits::{IDS_MAX, distinct_ids};
use crate::tool::{Call, Effect, Tool};
use crate::{Answer, Result};

pub const TOOL: Tool = Tool::new::<Forget>(
    "forget",
    Effect::Removes,
    "Remove a few memories for good, when the user asks or a fact is wrong. It cannot be undone. \
     If one of them is pinned or unknown, none is removed.",
);

// It takes no filter on purpose: one wrong condition could empty the store.
#[derive(Deserialize, JsonSchema)]
struct Forget {
    /// The memories' ids, from `recall` or `list`.
    #[schemars(with = "Vec<u64>", length(min = 1, max = IDS_MAX))]
    ids: Vec<MemoryId>,
}

impl Call for Forget {
    fn run(self, backend: &Backend) -> Result<Answer> {
        let (snapshot, ids) = (backend.store.snapshot(), distinct_ids(self.ids)?);
        let mut transaction = backend.store.transaction();
        for &id in &ids {
            require!(
                !snapshot.summary(id)?.pinned,
                "memory {id} is pinned, so nothing was forgotten; leave it out, or unpin it with \
                 `pin` if the user wants it gone"
            );
            transaction.forget(id);
        }
        // Forgetting a memory takes its dreams along, and one of those may be named too.
        transaction.skip_missing();
        transaction.commit()?;
        Ok(json!({ "forgotten": ids.len(), "ids": ids }).into())
    }
}
