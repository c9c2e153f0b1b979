//! The JSON form of a query. A part that is left out is as [`Query::new`] sets it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{HeldCue, Query};
use crate::error::require;
use crate::json::List;
use crate::{Filter, Time, limits};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a query, as an object")]
struct QueryForm {
    cues: Option<List<CueForm, { limits::MODALITIES_MAX }>>,
    /// By modality, the encoder that made its vector.
    #[serde(skip_serializing_if = "Option::is_none")]
    encoders: Option<BTreeMap<String, String>>,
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
        let named = self.cues().filter_map(|cue| Some((cue.modality.into(), cue.encoder?.into())));
        let encoders: BTreeMap<_, _> = named.collect();
        let form = QueryForm {
            encoders: (!encoders.is_empty()).then_some(encoders),
            cues: Some(List(cues.collect())),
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
        let mut form = QueryForm::deserialize(deserializer)?;
        let cues = form.cues.take().map(|List(cues)| cues).unwrap_or_default();
        let mut cues = cues.into_iter().map(|cue| HeldCue {
            modality: Cow::Owned(cue.modality),
            vector: Cow::Owned(cue.vector.0),
            weight: cue.weight.unwrap_or(1.0),
            encoder: None,
        });
        let Some(first) = cues.next().filter(|first| first.weight == 1.0) else {
            return Err(D::Error::custom("a query needs a first cue, whose weight is 1"));
        };
        let query = Self { first, others: cues.collect(), ..Query::new("", &[]) };
        form.applied_to(query).map_err(D::Error::custom)
    }
}

impl Query<'_> {
    /// Sets the filter and the other options from a query's JSON form. It is for a caller that has
    /// its vectors as numbers, and has chosen a limit. An option that is left out stays as it is.
    ///
    /// ```
    /// # use dormouse::Query;
    /// let query = Query::new("visual", &[0.6, 0.8]).limit(5);
    /// let read = query.clone().with_json(r#"{"filter":{"tags":["dock"]},"uses_disk":false}"#)?;
    /// assert_eq!(read, query.tag("dock").without_disk());
    /// # Ok::<(), dormouse::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the text is not such a form, or has `cues` or `limit`.
    pub fn with_json(self, text: &str) -> crate::Result<Self> {
        let form: QueryForm = serde_json::from_str(text)
            .map_err(|error| crate::Error::Invalid(format!("the query's options: {error}")))?;
        require!(
            form.cues.is_none() && form.limit.is_none(),
            "the query's options cannot hold `cues` or `limit`, which are passed beside them"
        );
        form.applied_to(self)
    }
}

impl QueryForm {
    /// The query with all that this form gives, apart from its cues.
    fn applied_to(self, mut query: Query<'_>) -> crate::Result<Query<'_>> {
        for (name, encoder) in self.encoders.unwrap_or_default() {
            let mut cues = std::iter::once(&mut query.first).chain(&mut query.others);
            let Some(cue) = cues.find(|cue| cue.modality == name) else {
                return Err(crate::Error::Invalid(format!(
                    "{name:?} has an encoder but no vector"
                )));
            };
            cue.encoder = Some(encoder.into());
        }
        let half_life = self.half_life.map(Duration::try_from_secs_f64).transpose();
        let half_life =
            half_life.map_err(|error| crate::Error::Invalid(format!("half_life: {error}")))?;
        Ok(Query {
            first: query.first,
            others: query.others,
            limit: self.limit.unwrap_or(query.limit),
            recall: self.recall.unwrap_or(query.recall),
            distance_max: self.distance_max.unwrap_or(query.distance_max),
            filter: self.filter.unwrap_or(query.filter),
            score_weight: self.score_weight.unwrap_or(query.score_weight),
            recency_weight: self.recency_weight.unwrap_or(query.recency_weight),
            half_life: half_life.unwrap_or(query.half_life),
            now: self.now.or(query.now),
            uses_disk: self.uses_disk.unwrap_or(query.uses_disk),
        })
    }
}
