//! The query that a user builds, and its checks.

#[cfg(feature = "serde")]
mod json;

use std::borrow::Cow;
use std::time::Duration;

use crate::error::require;
use crate::index::{Originals, Search};
use crate::select::Selection;
use crate::{Condition, Dreams, Filter, Place, Result, Time};

/// Asks for the memories nearest to a vector.
///
/// The answer has min(limit, matches) hits, however selective the filters are. Each distance is
/// within 1% of the true one. Recall changes nothing in the store.
///
/// ```
/// # use dormouse::Query;
/// let (view, sound) = ([0.6, 0.8], [0.1, 0.4, 0.2]);
/// let query = Query::new("visual", &view).and("audio", &sound, 0.5).limit(5).tag("kitchen");
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Query<'a> {
    first: HeldCue<'a>,
    others: Vec<HeldCue<'a>>,
    pub(super) limit: usize,
    pub(super) recall: f32,
    pub(super) distance_max: f32,
    pub(super) filter: Filter,
    pub(super) score_weight: f32,
    pub(super) recency_weight: f32,
    pub(super) half_life: Duration,
    pub(super) now: Option<Time>,
    pub(super) uses_disk: bool,
}

/// One vector of a query, with its modality and weight.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cue<'a> {
    pub modality: &'a str,
    pub vector: &'a [f32],
    pub weight: f32,
    pub encoder: Option<&'a str>,
}

/// A cue as a query holds it: borrowed from the caller, or owned if it was read from JSON.
#[derive(Clone, Debug, PartialEq)]
struct HeldCue<'a> {
    modality: Cow<'a, str>,
    vector: Cow<'a, [f32]>,
    weight: f32,
    encoder: Option<Cow<'a, str>>,
}

impl<'a> HeldCue<'a> {
    fn new(modality: &'a str, vector: &'a [f32], weight: f32) -> Self {
        Self { modality: modality.into(), vector: vector.into(), weight, encoder: None }
    }

    fn cue(&self) -> Cue<'_> {
        let encoder = self.encoder.as_deref();
        Cue { modality: &self.modality, vector: &self.vector, weight: self.weight, encoder }
    }

    fn into_owned(self) -> HeldCue<'static> {
        let modality = self.modality.into_owned();
        let vector = self.vector.into_owned();
        let encoder = self.encoder.map(|encoder| encoder.into_owned().into());
        HeldCue { modality: modality.into(), vector: vector.into(), weight: self.weight, encoder }
    }
}

impl<'a> Query<'a> {
    /// The ten facts nearest to `vector`, at a recall of 0.99.
    pub fn new(modality: &'a str, vector: &'a [f32]) -> Self {
        Self {
            first: HeldCue::new(modality, vector, 1.0),
            others: Vec::new(),
            limit: 10,
            recall: 0.99,
            distance_max: f32::INFINITY,
            filter: Filter::new(),
            score_weight: 0.0,
            recency_weight: 0.0,
            half_life: Duration::from_secs(24 * 3600),
            now: None,
            uses_disk: true,
        }
    }

    /// Compares another modality too. The distance is then the weighted mean, in which the first
    /// modality has weight 1, and only memories that have all the modalities match.
    pub fn and(mut self, modality: &'a str, vector: &'a [f32], weight: f32) -> Self {
        self.others.push(HeldCue::new(modality, vector, weight));
        self
    }

    /// Names the encoder that made the vector added last. Recall then fails with
    /// [`Error::WrongEncoder`](crate::Error::WrongEncoder) unless that is its modality's encoder.
    pub fn encoder(mut self, encoder: &'a str) -> Self {
        self.others.last_mut().unwrap_or(&mut self.first).encoder = Some(encoder.into());
        self
    }

    /// The most hits to return. Default: 10.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// The share of the true nearest memories that is found, on average. Default: 0.99.
    pub fn recall(self, recall: f32) -> Self {
        Self { recall, ..self }
    }

    /// Finds the true nearest memories: a recall of 1.
    pub fn exact(self) -> Self {
        self.recall(1.0)
    }

    /// Leaves out memories that are farther than this. Under the dot product it may be negative.
    pub fn max_distance(self, distance_max: f32) -> Self {
        Self { distance_max, ..self }
    }

    /// Replaces the whole filter.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// See [`Filter::since`].
    pub fn since(self, time: Time) -> Self {
        Self { filter: self.filter.since(time), ..self }
    }

    /// See [`Filter::until`].
    pub fn until(self, time: Time) -> Self {
        Self { filter: self.filter.until(time), ..self }
    }

    /// See [`Filter::near`].
    pub fn near(self, x: f64, y: f64, within: f64) -> Self {
        Self { filter: self.filter.near(Place::new(x, y), within), ..self }
    }

    /// See [`Filter::tag`].
    pub fn tag(self, tag: impl Into<String>) -> Self {
        Self { filter: self.filter.tag(tag), ..self }
    }

    /// See [`Filter::frame`].
    pub fn frame(self, frame: impl Into<String>) -> Self {
        Self { filter: self.filter.frame(frame), ..self }
    }

    /// See [`Filter::condition`].
    pub fn condition(self, condition: Condition) -> Self {
        Self { filter: self.filter.condition(condition), ..self }
    }

    /// See [`Filter::dreams`].
    pub fn dreams(self, dreams: Dreams) -> Self {
        Self { filter: self.filter.dreams(dreams), ..self }
    }

    /// Ranks by `distance - weight × score / score_max`. Default: 0, so that decay never buries a
    /// close match. Hits still report their plain distance.
    pub fn score_weight(self, score_weight: f32) -> Self {
        Self { score_weight, ..self }
    }

    /// Ranks by `distance - weight / (1 + age / half_life)`, beside any score weight. Default: 0.
    pub fn recency_weight(self, recency_weight: f32) -> Self {
        Self { recency_weight, ..self }
    }

    /// The age at which recency has fallen to a half. Default: one day.
    pub fn half_life(self, half_life: Duration) -> Self {
        Self { half_life, ..self }
    }

    /// The time that ages count from, in both directions. Default: that of the newest memory not
    /// dated in the future, so that an old recording ranks as it would have then.
    pub fn at(self, now: Time) -> Self {
        Self { now: Some(now), ..self }
    }

    /// Answers from RAM alone, so that a stalled disk cannot hold up a control loop. The asked
    /// recall holds all the same. An [`exact`](Self::exact) query needs the disk, and is refused.
    /// So is a condition on the key, note, source or payload, which RAM does not hold.
    pub fn without_disk(self) -> Self {
        Self { uses_disk: false, ..self }
    }

    /// Copies the vectors and their modalities' names, so that it can be kept or sent to a thread.
    pub fn into_owned(self) -> Query<'static> {
        Query {
            first: self.first.into_owned(),
            others: self.others.into_iter().map(HeldCue::into_owned).collect(),
            limit: self.limit,
            recall: self.recall,
            distance_max: self.distance_max,
            filter: self.filter,
            score_weight: self.score_weight,
            recency_weight: self.recency_weight,
            half_life: self.half_life,
            now: self.now,
            uses_disk: self.uses_disk,
        }
    }

    pub(super) fn cues(&self) -> impl Iterator<Item = Cue<'_>> {
        std::iter::once(&self.first).chain(&self.others).map(HeldCue::cue)
    }

    /// The only cue, if the query ranks by one distance and nothing else.
    pub(super) fn plain_cue(&self) -> Option<Cue<'_>> {
        let plain =
            self.others.is_empty() && self.score_weight == 0.0 && self.recency_weight == 0.0;
        plain.then(|| self.first.cue())
    }

    /// The question to one index.
    pub(super) fn search<'s>(
        &self,
        vector: &'s [f32],
        matches: &'s Selection<'_>,
        originals: &'s dyn Originals,
    ) -> Search<'s> {
        Search {
            vector,
            limit: self.limit,
            recall: self.recall,
            distance_max: self.distance_max,
            subset: matches.narrows().then_some(matches),
            originals: self.uses_disk.then_some(originals),
        }
    }

    /// Checks the options. `distance_min` is the least distance that the query's metrics can give.
    pub(super) fn check(&self, distance_min: f32) -> Result<()> {
        let Self { recall, distance_max, uses_disk, .. } = *self;
        require!(
            recall > 0.0 && recall <= 1.0,
            "recall is {recall}, but must be above 0 and at most 1"
        );
        require!(
            uses_disk || recall < 1.0,
            "an exact recall compares the vectors on disk, so it cannot be asked without the disk; \
             ask for a recall below 1, or allow the disk"
        );
        require!(!distance_max.is_nan(), "the maximum distance is NaN, but must be a number");
        require!(
            distance_max >= distance_min,
            "the maximum distance is {distance_max}, but must be {distance_min} or more"
        );
        require!(!self.half_life.is_zero(), "the half-life must be above 0");
        for weight in
            self.cues().map(|cue| cue.weight).chain([self.score_weight, self.recency_weight])
        {
            require!(
                (0.0..=1e15).contains(&weight),
                "a weight is {weight}, but must be from 0 to 1e15"
            );
        }
        Ok(())
    }
}
