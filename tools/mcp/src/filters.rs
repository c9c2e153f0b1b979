//! The arguments that choose memories, which `recall` and `list` share.

use std::collections::BTreeMap;

use dormouse::{Condition, Filter, Near, Parameter, Place};
use dormouse_ask::times;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::require;
use crate::{Error, Result};

// The model reads the doc comments of these fields, as it does those of each tool's arguments.
#[derive(Deserialize, JsonSchema)]
pub struct Filters {
    /// A condition as in SQL's WHERE, such as: room = 'hall' and confidence > 0.9 and objects has
    /// 'cup' and note contains 'door' and not pinned. `describe` lists the fields.
    #[serde(rename = "where")]
    condition: Option<String>,
    /// The value of each :name in `where`. Pass text that you did not write yourself this way.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    params: Option<BTreeMap<String, Parameter>>,
    /// At this time or later: an age such as "10m", "2h" or "7d", a date, or RFC 3339. The default
    /// zone is UTC.
    since: Option<String>,
    /// At this time or earlier, written as `since` is.
    until: Option<String>,
    /// Only in this coordinate frame. `near` needs it if the store has several.
    frame: Option<String>,
    /// Close to this place: [x, y] or [x, y, z], in metres.
    #[schemars(length(min = 2, max = 3))]
    near: Option<Vec<f64>>,
    /// How close to `near`, in metres.
    within: Option<f64>,
    /// With all of these tags.
    tags: Option<Vec<String>>,
}

impl Filters {
    pub fn filter(self) -> Result<Filter> {
        require!(self.near.is_none() || self.within.is_some(), "`near` needs `within`, in metres");
        self.filter_at_any_distance()
    }

    /// As [`filter`](Self::filter), but `near` without `within` passes every place.
    pub fn filter_at_any_distance(self) -> Result<Filter> {
        let Self { condition, params, since, until, frame, near, within, tags } = self;
        require!(near.is_some() || within.is_none(), "`within` needs `near`, as [x, y]");
        let since = since
            .as_deref()
            .map(times::since)
            .transpose()
            .map_err(|cause| bad_time("since", &cause))?;
        if let Some(seconds) = since.and_then(|since| since.bare_seconds) {
            return Err(Error::BadCall(format!(
                "`since` {seconds} lies in 1970; write an age with its unit, as \"{seconds}s\""
            )));
        }
        let until = until
            .as_deref()
            .map(times::until)
            .transpose()
            .map_err(|cause| bad_time("until", &cause))?;
        let place = near
            .as_deref()
            .map(Place::from_slice)
            .transpose()
            .map_err(|cause| Error::argument("near", cause))?;
        // Some models fill in every argument, with an empty text for those that they do not need.
        let condition = condition.filter(|text| !text.trim().is_empty());
        let condition = condition.map(|text| Condition::new(&text, params.unwrap_or_default()));
        Ok(Filter {
            since: since.map(|since| since.time),
            until,
            near: place.map(|place| Near { place, within: within.unwrap_or(f64::INFINITY) }),
            frame,
            tags: tags.unwrap_or_default(),
            conditions: condition.transpose()?.into_iter().collect(),
            ..Filter::new()
        })
    }
}

fn bad_time(argument: &str, cause: &times::Error) -> Error {
    Error::BadCall(format!(
        "`{argument}` must be a time, or an age such as \"10m\" or \"2d\": {cause}"
    ))
}
