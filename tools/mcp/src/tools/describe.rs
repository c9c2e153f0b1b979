//! The tool `describe`.

use std::cmp::Reverse;

use dormouse::{Filter, Listing, Time};
use dormouse_ask::Census;
use dormouse_encoders::Input;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::backend::Backend;
use crate::limits::first_that_fit;
use crate::tool::{Call, Effect, Tool};
use crate::{Answer, Result};

pub const TOOL: Tool = Tool::new::<Describe>(
    "describe",
    Effect::Reads,
    "Tell what the store holds: how many memories and from when, the time now, and its \
     modalities, coordinate frames, fields and tags. Call it before you write a condition or give \
     a place. `list` with `count_by` gives a field's values.",
);

/// The most bytes of each of the answer's lists.
const LIST_BYTES_MAX: usize = 4000;

#[derive(Deserialize, JsonSchema)]
struct Describe {}

impl Call for Describe {
    fn run(self, backend: &Backend) -> Result<Answer> {
        let (snapshot, everything) = (backend.store.snapshot(), Filter::new());
        let census = Census::take(&snapshot, &everything)?;
        let time_of_first = |listing: Listing| -> Result<Option<Time>> {
            let Some(&id) = snapshot.ids(&listing.limit(1))?.first() else { return Ok(None) };
            Ok(Some(snapshot.summary(id)?.time))
        };
        let mut data = json!({
            "memories": snapshot.stats().memories,
            "pinned": census.pinned,
            "oldest": time_of_first(Listing::default().order("time"))?,
            "newest": time_of_first(Listing::default().order("time").descending())?,
            "now": Time::now(),
        });

        let modalities = snapshot.modalities().iter().zip(census.vectors).map(|(modality, count)| {
            let reads_words = Input::Texts.is_read_by(&modality.encoder);
            json!({ "name": modality.name, "memories": count, "searchable_by_words": reads_words })
        });
        add_list(&mut data, "modalities", modalities);
        let frames = census.frames.iter();
        let frames =
            frames.map(|(name, count)| json!({ "name": name.unwrap_or(""), "memories": count }));
        add_list(&mut data, "frames", frames);
        let fields = census.field_uses.iter().map(|(name, used)| {
            json!({ "name": name, "kinds": used.kind_names(), "memories": used.memories })
        });
        add_list(&mut data, "fields", fields);
        let tags = snapshot.count_by(&everything, "tags")?.into_iter();
        let tags = tags.filter_map(|(tag, count)| Some(json!({ "name": tag?, "memories": count })));
        add_list(&mut data, "tags", tags);
        Ok(data.into())
    }
}

/// Adds the rows that most memories have, and says how many others there are.
fn add_list(data: &mut Value, name: &str, rows: impl Iterator<Item = Value>) {
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_cached_key(|row| Reverse(row["memories"].as_u64()));
    let total = rows.len();
    let rows = first_that_fit(rows, LIST_BYTES_MAX);
    if rows.len() < total {
        data[format!("{name}_left_out")] = json!(total - rows.len());
    }
    data[name] = rows.into();
}
