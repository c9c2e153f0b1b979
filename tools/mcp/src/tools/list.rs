//! The tool `list`.

use dormouse::{Filter, Listing, Snapshot};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::backend::Backend;
use crate::filters::Filters;
use crate::limits::{check_limit, first_that_fit, shortened};
use crate::tool::{Call, Effect, Tool};
use crate::{Answer, Result, card};

pub const TOOL: Tool = Tool::new::<List>(
    "list",
    Effect::Reads,
    "List or count memories by place, time and condition: what happened lately, what is near a \
     spot, when a field last had a value. Returns the `total` that pass and a page of `memories`, \
     newest first, or nearest first with `near`. If there are more, pass `next_offset` as \
     `offset`. Use `show` for a picture.",
);

const LIMIT_DEFAULT: usize = 10;
const LIMIT_MAX: usize = 50;
const PAGE_BYTES_MAX: usize = 24_000;
const VALUE_BYTES_MAX: usize = 300;

#[derive(Deserialize, JsonSchema)]
struct List {
    /// What to sort by: "time", "score", a field, or "distance" from `near`. Default: "distance"
    /// with `near`, and otherwise "time".
    order: Option<String>,
    /// Whether the greatest comes first. Default: true for time and score, and otherwise false.
    descending: Option<bool>,
    /// The most rows. Default: 10.
    #[schemars(range(min = 1, max = LIMIT_MAX))]
    limit: Option<usize>,
    /// How many rows to skip.
    offset: Option<usize>,
    /// Instead of memories, return `counts` for each value of this field, or of "tags" or "frame",
    /// the most common first.
    count_by: Option<String>,
    #[serde(flatten)]
    filters: Filters,
}

impl Call for List {
    fn run(self, backend: &Backend) -> Result<Answer> {
        let snapshot = backend.store.snapshot();
        let (limit, offset) = (self.limit.unwrap_or(LIMIT_DEFAULT), self.offset.unwrap_or(0));
        check_limit(limit, LIMIT_MAX)?;
        if let Some(name) = &self.count_by {
            return counts(&snapshot, &self.filters.filter()?, name, offset, limit);
        }
        let filter = self.filters.filter_at_any_distance()?;
        let usual_order = if filter.near.is_some() { "distance" } else { "time" };
        let order = self.order.unwrap_or_else(|| usual_order.into());
        let descending = self.descending.unwrap_or(matches!(order.as_str(), "time" | "score"));
        let listing =
            Listing { filter, order: Some(order), descending, limit: Some(limit), offset };

        let mut rows = Vec::new();
        for id in snapshot.ids(&listing)? {
            // A damaged memory keeps its row, so that the offsets stay right.
            let card = card::brief(&snapshot, id)?;
            let mut card = card.unwrap_or_else(|| json!({ "id": id, "damaged": true }));
            if let Some((near, place)) = listing.filter.near.zip(snapshot.summary(id)?.place) {
                card["metres_away"] = json!(card::rounded(place.distance(near.place)));
            }
            rows.push(card);
        }
        Ok(page("memories", rows, offset, snapshot.count(&listing.filter)?))
    }
}

fn counts(
    snapshot: &Snapshot,
    filter: &Filter,
    name: &str,
    offset: usize,
    limit: usize,
) -> Result<Answer> {
    let counts = snapshot.count_by(filter, name)?;
    let rows = counts.iter().skip(offset).take(limit).map(|(value, count)| {
        let value = match value {
            Some(dormouse::Value::Text(text)) => json!(shortened(text, VALUE_BYTES_MAX)),
            value => json!(value),
        };
        json!({ "value": value, "count": count })
    });
    Ok(page("counts", rows.collect(), offset, counts.len()))
}

/// As many rows as fit, and where the next page starts.
fn page(name: &str, rows: Vec<Value>, offset: usize, total: usize) -> Answer {
    let rows = first_that_fit(rows, PAGE_BYTES_MAX);
    let next_offset = offset + rows.len();
    let mut data = json!({ "total": total, name: rows });
    if next_offset < total {
        data["next_offset"] = json!(next_offset);
    }
    data.into()
}
