//! The JSON form of a query. A part that is left out is as [`Query::new`] sets it.

use std::borrow::Cow;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{HeldCue, Query};
use crate::json::List;
use crate::{Filter, Time, limits};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a query, as an object")]
struct Form {
    cues: List<CueForm, { limits::MODALITIES_MAX }>,
    limit: Option<usize>,
    recall: Option<f32>,
    distance_max: Option<f32>,
    filter: Option<Filter>,
    score_weight: Option<f32>,
    recency_weight: Option<f32>,
    /// In seconds.
    half_life: Option<f64>,
    now: Option<Time>,
    uses_disk: Option<bool>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `modality` and `vector`")]
struct CueForm {
    modality: String,
    vector: List<f32, { limits::WIDTH_MAX }>,
    weight: Option<f32>,
}

impl Serialize for Query<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self {
            first: _,
            others: _,
            limit,
            recall,
            distance_max,
            ref filter,
            score_weight,
            recency_weight,
            half_life,
            now,
            uses_disk,
        } = *self;
        let cues = self.cues().map(|cue| CueForm {
            modality: cue.modality.into(),
            vector: List(cue.vector.into()),
            weight: Some(cue.weight),
        });
        let form = Form {
            cues: List(cues.collect()),
            limit: Some(limit),
            recall: Some(recall),
            distance_max: Some(distance_max),
            filter: Some(filter.clone()),
            score_weight: Some(score_weight),
            recency_weight: Some(recency_weight),
            half_life: Some(half_life.as_secs_f64()),
            now,
            uses_disk: Some(uses_disk),
        };
        form.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Query<'_> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let form = Form::deserialize(deserializer)?;
        let mut cues = form.cues.0.into_iter().map(|cue| HeldCue {
            modality: Cow::Owned(cue.modality),
            vector: Cow::Owned(cue.vector.0),
            weight: cue.weight.unwrap_or(1.0),
        });
        let Some(first) = cues.next().filter(|first| first.weight == 1.0) else {
            return Err(D::Error::custom("a query needs a first cue, whose weight is 1"));
        };
        let half_life = form.half_life.map(Duration::try_from_secs_f64).transpose();
        let half_life =
            half_life.map_err(|error| D::Error::custom(format!("half_life: {error}")))?;
        let default = Query::new("", &[]);
        Ok(Self {
            first,
            others: cues.collect(),
            limit: form.limit.unwrap_or(default.limit),
            recall: form.recall.unwrap_or(default.recall),
            distance_max: form.distance_max.unwrap_or(default.distance_max),
            filter: form.filter.unwrap_or(default.filter),
            score_weight: form.score_weight.unwrap_or(default.score_weight),
            recency_weight: form.recency_weight.unwrap_or(default.recency_weight),
            half_life: half_life.unwrap_or(default.half_life),
            now: form.now,
            uses_disk: form.uses_disk.unwrap_or(default.uses_disk),
        })
    }
}
