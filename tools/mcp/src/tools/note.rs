//! The tool `note`.

use dormouse::{Fields, Memory, Orientation, Place};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::backend::Backend;
use crate::error::require;
use crate::tool::{Call, Effect, Tool};
use crate::{Answer, Error, Result, card};

pub const TOOL: Tool = Tool::new::<Note>(
    "note",
    Effect::Writes,
    "Remember a fact, such as \"The spare key is in the top drawer\". `recall` finds it by its \
     words, so name things plainly. Like any memory it fades over the robot's nights unless it is \
     pinned. Returns the new memory.",
);

/// Tells an agent's notes from what the robot recorded.
const SOURCE: &str = "agent";
const TEXT_BYTES_MAX: usize = 4000;

#[derive(Deserialize, JsonSchema)]
struct Note {
    /// The fact, in a sentence or a few.
    text: String,
    /// Words to find and filter it by.
    tags: Option<Vec<String>>,
    /// Named values for conditions, such as {"room": "hall", "count": 2}.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    fields: Option<Fields>,
    /// Where it applies: [x, y] or [x, y, z], in metres.
    #[schemars(length(min = 2, max = 3))]
    place: Option<Vec<f64>>,
    /// The coordinate frame of `place`, as `describe` names it.
    frame: Option<String>,
    /// Which way to face there, in radians counterclockwise from x.
    heading: Option<f64>,
    /// Whether to keep it until it is unpinned. Default: false.
    pinned: Option<bool>,
}

impl Call for Note {
    fn run(self, backend: &Backend) -> Result<Answer> {
        let Self { text, tags, fields, place, frame, heading, pinned } = self;
        require!(!text.trim().is_empty(), "`text` is empty; write the fact in a sentence");
        require!(
            text.len() <= TEXT_BYTES_MAX,
            "`text` is over {TEXT_BYTES_MAX} bytes; note one fact at a time"
        );
        if place.is_some() && frame.is_none() {
            // A place without a frame would make every later search by `near` ambiguous.
            let snapshot = backend.store.snapshot();
            let frames: Vec<_> = snapshot.frames().collect();
            require!(
                frames.iter().all(|name| name.is_empty()),
                "`place` needs a `frame`; the store has {frames:?}"
            );
        }
        let memory = Memory {
            tags,
            fields: fields.unwrap_or_default(),
            place: place
                .as_deref()
                .map(Place::from_slice)
                .transpose()
                .map_err(|cause| Error::argument("place", cause))?,
            frame: frame.filter(|name| !name.is_empty()),
            orientation: heading.map(Orientation::from_yaw).transpose()?,
            pinned,
            ..Memory::new().note(text).source(SOURCE)
        };
        let id = backend.store.remember(memory)?;
        Ok(card::full(&backend.store.snapshot().details(id)?)?.into())
    }
}
