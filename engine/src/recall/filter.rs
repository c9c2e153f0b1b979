//! Choosing memories by time, place and tags.

use std::sync::OnceLock;

use crate::catalog::{Catalog, Row, Zone};
use crate::error::require;
use crate::index::Subset;
use crate::{MemoryId, Place, Result, Time};

/// Whether dreams take part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

/// Conditions that a memory must all meet. The default passes every fact and no dream.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Filter {
    since: Option<Time>,
    until: Option<Time>,
    near: Option<(Place, f64)>,
    tags: Vec<String>,
    pub(crate) dreams: Dreams,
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

    /// At most so many metres from a place. A memory without a place does not pass.
    pub fn near(self, place: Place, within: f64) -> Self {
        Self { near: Some((place, within)), ..self }
    }

    /// With this tag, and with every other that is asked for.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.tags.push(tag.into());
        self
    }

    /// Whether dreams take part.
    pub fn dreams(self, dreams: Dreams) -> Self {
        Self { dreams, ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if let Some((place, within)) = self.near {
            place.check()?;
            require!(within >= 0.0, "the distance from a place is {within}, but must be 0 or more");
        }
        let ordered = self.since.zip(self.until).is_none_or(|(since, until)| since <= until);
        require!(ordered, "the filter's `since` is later than its `until`");
        Ok(())
    }

    /// Whether it asks anything beside the choice of dreams.
    pub(crate) fn has_conditions(&self) -> bool {
        self.since.is_some() || self.until.is_some() || self.near.is_some() || !self.tags.is_empty()
    }

    fn overlaps(&self, (first, last): (Time, Time)) -> bool {
        self.since.is_none_or(|since| last >= since)
            && self.until.is_none_or(|until| first <= until)
    }

    fn passes(&self, row: &Row) -> bool {
        let is_near = |(centre, within): (Place, f64)| {
            row.place().is_some_and(|Place { x, y, z }| {
                let rise = z.zip(centre.z).map_or(0.0, |(a, b)| a - b);
                is_within([x - centre.x, y - centre.y, rise], within)
            })
        };
        self.overlaps((row.time, row.time))
            && self.near.is_none_or(is_near)
            && self.dreams.admits(row.labels.dream)
            && self.tags.iter().all(|tag| row.labels.tags.contains(tag))
    }

    fn may_pass(&self, zone: &Zone, tag_bits: u64) -> bool {
        let gap = |(low, high): (f64, f64), at: f64| (low - at).max(at - high).max(0.0);
        let is_near = |(centre, within): (Place, f64)| {
            is_within([gap(zone.x, centre.x), gap(zone.y, centre.y), 0.0], within)
        };
        zone.tags & tag_bits == tag_bits
            && self.overlaps(zone.time)
            && self.near.is_none_or(is_near)
    }

    /// The memories that pass, by rising id, from the pages that `worth` does not rule out.
    pub(crate) fn scan<'c>(
        &self,
        catalog: &'c Catalog,
        worth: impl Fn(&Zone) -> bool,
    ) -> impl Iterator<Item = (MemoryId, &'c Row)> {
        let tag_bits = Zone::tag_bits(&self.tags);
        let pages = catalog.rows.pages();
        let pages = pages.filter(move |(zone, _)| self.may_pass(zone, tag_bits) && worth(zone));
        let rows = pages.flat_map(|(_, rows)| rows).filter(|(_, row)| self.passes(row));
        rows.map(|(id, row)| (MemoryId(id), row))
    }
}

fn is_within([x, y, z]: [f64; 3], within: f64) -> bool {
    x * x + y * y + z * z <= within * within
}

/// The memories that pass a filter and have some modalities. The queries of a batch share one.
pub(super) struct Matches<'a> {
    pub catalog: &'a Catalog,
    pub filter: &'a Filter,
    pub modalities: u64,
    pub members: OnceLock<Vec<MemoryId>>,
}

impl Matches<'_> {
    pub fn has_modalities(&self, row: &Row) -> bool {
        row.labels.modalities & self.modalities == self.modalities
    }
}

impl Subset for Matches<'_> {
    fn contains(&self, id: MemoryId) -> bool {
        let row = self.catalog.rows.get(id.0);
        row.is_some_and(|row| self.filter.passes(row) && self.has_modalities(row))
    }

    fn members(&self) -> &[MemoryId] {
        self.members.get_or_init(|| {
            let mut members = Vec::new();
            let rows = self.filter.scan(self.catalog, |_| true);
            rows.filter(|(_, row)| self.has_modalities(row)).for_each(|(id, _)| members.push(id));
            members
        })
    }
}
