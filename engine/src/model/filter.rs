//! Which memories are asked for, and in what order. [`crate::select`] finds them.

use crate::error::require;
use crate::{Condition, Place, Result, Time};

/// Whether dreams take part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub enum Dreams {
    /// Facts alone, so that a robot never mistakes a dream for one.
    #[default]
    Without,
    /// Facts and dreams.
    With,
    /// Dreams alone.
    Only,
}

impl Dreams {
    pub(crate) fn admits(self, dream: bool) -> bool {
        self != if dream { Self::Without } else { Self::Only }
    }
}

/// The surroundings of a place.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
pub struct Near {
    /// The centre.
    pub place: Place,
    /// The radius in metres, which may be infinite.
    #[cfg_attr(feature = "serde", serde(deserialize_with = "super::json::infinite_as_null"))]
    pub within: f64,
}

/// Conditions that a memory must all meet. The default passes every fact and no dream.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(default, deny_unknown_fields))]
#[must_use]
#[allow(missing_docs, reason = "documented on the methods that set them")]
pub struct Filter {
    pub since: Option<Time>,
    #[cfg_attr(feature = "serde", serde(deserialize_with = "super::json::end_of_range"))]
    pub until: Option<Time>,
    pub near: Option<Near>,
    pub frame: Option<String>,
    pub tags: Vec<String>,
    pub modalities: Vec<String>,
    pub conditions: Vec<Condition>,
    pub dreams: Dreams,
}

impl Filter {
    /// Passes every fact.
    pub fn new() -> Self {
        Self::default()
    }

    /// At this time or later.
    pub fn since(self, time: Time) -> Self {
        Self { since: Some(time), ..self }
    }

    /// At this time or earlier.
    pub fn until(self, time: Time) -> Self {
        Self { until: Some(time), ..self }
    }

    /// At most this many metres from a place. A memory without a place does not pass.
    ///
    /// If the store has places in several frames, the filter must name one, or it is refused with
    /// [`Error::AmbiguousFrame`](crate::Error::AmbiguousFrame).
    pub fn near(self, place: Place, within: f64) -> Self {
        Self { near: Some(Near { place, within }), ..self }
    }

    /// In this frame. The empty name stands for memories that have none.
    pub fn frame(self, frame: impl Into<String>) -> Self {
        Self { frame: Some(frame.into()), ..self }
    }

    /// With this tag, and with every other that is asked for.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.tags.push(tag.into());
        self
    }

    /// With a vector in this modality, and in every other that is asked for.
    pub fn modality(mut self, modality: impl Into<String>) -> Self {
        self.modalities.push(modality.into());
        self
    }

    /// Meeting this condition, and every other that is asked for.
    pub fn condition(mut self, condition: Condition) -> Self {
        self.conditions.push(condition);
        self
    }

    /// Whether dreams take part.
    pub fn dreams(self, dreams: Dreams) -> Self {
        Self { dreams, ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if let Some(Near { place, within }) = self.near {
            place.check()?;
            require!(within >= 0.0, "the distance from a place is {within}, but must be 0 or more");
        }
        let ordered = self.since.zip(self.until).is_none_or(|(since, until)| since <= until);
        require!(ordered, "the filter's `since` is later than its `until`");
        Ok(())
    }
}

/// Asks for the memories that pass a filter, in an order.
///
/// ```
/// # use dormouse::{Filter, Listing};
/// let cups = Filter::new().condition("objects has 'cup'".parse()?);
/// let last_cup = Listing::from(cups).order("time").descending().limit(1);
/// # Ok::<(), dormouse::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(default, deny_unknown_fields))]
#[must_use]
#[allow(missing_docs, reason = "documented on the methods that set them")]
pub struct Listing {
    pub filter: Filter,
    pub order: Option<String>,
    pub descending: bool,
    pub limit: Option<usize>,
    pub offset: usize,
}

impl From<Filter> for Listing {
    fn from(filter: Filter) -> Self {
        Self { filter, ..Self::default() }
    }
}

impl Listing {
    /// Orders by a field or other [`Attribute`](crate::Attribute), or by `distance` from the
    /// filter's [`near`](Filter::near). Memories that lack the value come last, and ties are in the
    /// order of their ids. Default: `id`.
    pub fn order(self, name: impl Into<String>) -> Self {
        Self { order: Some(name.into()), ..self }
    }

    /// Puts the greatest first.
    pub fn descending(self) -> Self {
        Self { descending: true, ..self }
    }

    /// The most memories to return. Default: all.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Leaves out this many at the start.
    pub fn offset(self, offset: usize) -> Self {
        Self { offset, ..self }
    }
}
