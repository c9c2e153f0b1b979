//! The bonus of a blended query: what a memory's score and recency take off its distance.

use super::{Query, Recall};
use crate::catalog::Catalog;
use crate::model::Score;
use crate::{MemoryId, Time};

pub(super) struct Bonus<'a> {
    catalog: &'a Catalog,
    per_score: f64,
    recency_weight: f64,
    half_life_ns: f64,
    now: Time,
    /// For each page of the catalog, its first id and an upper bound on the bonus of its memories.
    /// Empty if the query gives no bonus.
    pages: Vec<(MemoryId, f64)>,
}

impl<'a> Bonus<'a> {
    pub fn new(recall: Recall<'a>, query: &Query<'_>) -> Self {
        let catalog = &recall.contents.catalog;
        let now = || if query.recency_weight > 0.0 { latest_time(recall) } else { Time(0) };
        let mut bonus = Self {
            catalog,
            per_score: f64::from(query.score_weight) / catalog.schema.settings().score_max,
            recency_weight: query.recency_weight.into(),
            half_life_ns: query.half_life.as_nanos() as f64,
            now: query.now.unwrap_or_else(now),
            pages: Vec::new(),
        };
        if query.score_weight > 0.0 || query.recency_weight > 0.0 {
            for page in catalog.rows.pages() {
                let most = bonus.most(page.zone.score_max, page.zone.time);
                bonus.pages.push((MemoryId(page.first), most));
            }
        }
        bonus
    }

    #[inline]
    pub fn of(&self, id: MemoryId) -> f64 {
        if self.pages.is_empty() {
            return 0.0;
        }
        let row = self.catalog.rows.get(id.0);
        row.map_or(0.0, |row| self.most(self.catalog.score(row), (row.time, row.time)))
    }

    /// An upper bound on the bonus of the memories from `first` to `last`.
    pub fn most_between(&self, first: MemoryId, last: MemoryId) -> f64 {
        let start = self.pages.partition_point(|(start, _)| *start <= first).saturating_sub(1);
        let pages = self.pages[start..].iter().take_while(|(start, _)| *start <= last);
        pages.map(|(_, most)| *most).fold(0.0, f64::max)
    }

    /// The most that a memory with this score and a time in this range gets.
    fn most(&self, score: Score, (first, last): (Time, Time)) -> f64 {
        let mut bonus = self.per_score * score.value();
        if self.recency_weight > 0.0 {
            let age = self.now.0.abs_diff(self.now.max(first).min(last).0) as f64;
            bonus += self.recency_weight * self.half_life_ns / (self.half_life_ns + age);
        }
        bonus
    }
}

/// The time of the newest memory that is not dated in the future.
fn latest_time(recall: Recall<'_>) -> Time {
    let catalog = &recall.contents.catalog;
    let clock = (recall.clock)();
    let mut latest = None;
    for page in catalog.rows.pages().rev() {
        if Some(page.zone.time.1) > latest && page.zone.time.0 <= clock {
            let facts = page.iter().filter(|(_, row)| !row.labels.dream);
            latest = latest.max(facts.map(|(_, row)| row.time).filter(|&time| time <= clock).max());
        }
    }
    // With a clock that has fallen back, all memories are in the future.
    latest.or_else(|| Some(catalog.memories().last()?.1.time)).unwrap_or(clock)
}
