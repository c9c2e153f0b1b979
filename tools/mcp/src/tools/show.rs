//! The tool `show`.

use dormouse::MemoryId;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::backend::Backend;
use crate::tool::{Call, Effect, Tool};
use crate::{Answer, Picture, Result, card};

pub const TOOL: Tool = Tool::new::<Show>(
    "show",
    Effect::Reads,
    "Show one memory with its picture, and with more of its note and fields than a list gives.",
);

#[derive(Deserialize, JsonSchema)]
struct Show {
    /// The memory's id, from `recall` or `list`.
    id: u64,
}

impl Call for Show {
    fn run(self, backend: &Backend) -> Result<Answer> {
        let (snapshot, id) = (backend.store.snapshot(), MemoryId(self.id));
        let mut data = card::full(&snapshot.details(id)?)?;
        let pictures = Picture::for_card(&snapshot, id, &mut data).into_iter().collect();
        Ok(Answer { data, pictures })
    }
}
