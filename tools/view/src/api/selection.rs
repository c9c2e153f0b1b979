//! The memories that the map and the timeline show.

use dormouse::{Condition, Filter, MemoryId, Snapshot};
use dormouse_ask::times;
use serde::Deserialize;

use super::{Answer, Context};
use crate::http::HttpError;

/// As the page asks for them.
#[derive(Deserialize)]
pub(crate) struct FilterQuery {
    /// As `list --since` and `--until` take them.
    since: Option<String>,
    until: Option<String>,
    day: Option<u64>,
    tag: Option<String>,
    /// The empty name stands for memories that have no frame.
    pub(super) frame: Option<String>,
    #[serde(rename = "where")]
    condition: Option<String>,
    pub(super) modality: Option<String>,
    /// Feelings are read from the disk, so only when they are to be drawn.
    #[serde(default)]
    pub(super) feelings: bool,
}

impl FilterQuery {
    pub(super) fn filter(&self, context: &Context<'_>) -> Answer<Filter> {
        let since = self.since.as_deref().map(times::since).transpose();
        let until = self.until.as_deref().map(times::until).transpose();
        let mut filter = Filter {
            since: since.map_err(HttpError::invalid)?.map(|since| since.time),
            until: until.map_err(HttpError::invalid)?,
            frame: self.frame.clone(),
            tags: self.tag.iter().cloned().collect(),
            modalities: self.modality.iter().cloned().collect(),
            ..Filter::new()
        };
        if let Some(text) = self.condition.as_ref().filter(|text| !text.trim().is_empty()) {
            filter = filter.condition(text.parse()?);
        }
        if let Some(day) = self.day {
            let (first, last) = context.inventory()?.nights.ids_of_day(day).into_inner();
            let [first, last] = [first, last].map(|id| i64::try_from(id).unwrap_or(i64::MAX));
            let ids = [("first", first), ("last", last)];
            filter = filter.condition(Condition::new("id >= :first and id <= :last", ids)?);
        }
        Ok(filter)
    }
}

/// Where a modality is among the store's.
pub(super) fn position(snapshot: &Snapshot, name: &str) -> dormouse::Result<usize> {
    snapshot.modality(name)?;
    Ok(snapshot.modalities().iter().take_while(|modality| modality.name != name).count())
}

/// Picks about `most` of `count` ids, evenly. A smaller sample lies within a larger one, so
/// memories stay in sight as a filter narrows or the store grows.
pub(super) fn sample(most: usize, count: usize) -> impl Fn(MemoryId) -> bool {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let threshold = (most as f64 / count as f64 * u64::MAX as f64) as u64;
    move |id| id.0.wrapping_mul(GOLDEN_RATIO) <= threshold
}
