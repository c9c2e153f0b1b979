//! Collects the rows that may be among the nearest, and turns them into hits.
//!
//! Each row comes with a range for its distance. The originals are read only where the ranges
//! leave doubt that matters: over the last places, over `distance_max`, or over the promise that a
//! reported distance is within 1%.

use super::codes::fine::{DEVIATIONS, Measure};
use super::metric::{Point, from_chord, to_chord};
use super::{Hit, Originals, Search};
use crate::{MemoryId, Metric, Result};

/// The most that a reported distance may be off.
const TOLERANCE: f32 = 0.0099;

/// The share of a query's allowed misses that it may lose to the error of the fine codes.
const MISS_SHARE: f32 = 0.25;

#[derive(Clone, Copy)]
pub struct Entry {
    id: MemoryId,
    distance: f32,
    low: f32,
    high: f32,
}

impl Entry {
    /// Distances are never negative, so they order as their bits do.
    fn rank(&self) -> (u32, MemoryId) {
        (self.distance.to_bits(), self.id)
    }

    fn best_rank(&self) -> (u32, MemoryId) {
        (self.low.to_bits(), self.id)
    }

    fn is_precise(&self) -> bool {
        (self.distance - self.low).max(self.high - self.distance) <= TOLERANCE * self.low
    }
}

pub struct Shortlist<'a> {
    pub search: &'a Search<'a>,
    metric: Metric,
    entries: &'a mut Vec<Entry>,
    /// No hit is farther than this.
    radius: f32,
    /// How many entries make it worth shrinking the radius again.
    tighten_at: usize,
}

impl<'a> Shortlist<'a> {
    /// The limit is at least 1. `entries` is scratch space.
    pub fn new(metric: Metric, search: &'a Search<'a>, entries: &'a mut Vec<Entry>) -> Self {
        entries.clear();
        Self { search, metric, entries, radius: search.distance_max, tighten_at: search.limit }
    }

    /// Whether ranges must be sure rather than likely.
    pub fn is_exact(&self) -> bool {
        self.search.recall >= 1.0
    }

    /// No hit has a longer chord.
    pub fn chord_max(&self) -> f64 {
        to_chord(self.metric, self.radius)
    }

    /// Takes a row, which must not have been offered before, if it may be a hit.
    #[inline]
    pub fn offer(&mut self, id: MemoryId, measure: Measure) {
        let low = from_chord(self.metric, measure.low);
        if low <= self.radius {
            let [distance, high] =
                [measure.chord, measure.high].map(|c| from_chord(self.metric, c));
            self.entries.push(Entry { id, distance: distance.max(low), low, high });
        }
    }

    /// Shrinks the radius to fit the rows so far, unless too few are new to pay for it.
    pub fn tighten(&mut self) {
        if self.entries.len() >= self.tighten_at {
            let last = self.search.limit - 1;
            let (_, last, _) = self.entries.select_nth_unstable_by_key(last, |e| e.high.to_bits());
            self.radius = self.radius.min(last.high);
            self.entries.retain(|entry| entry.low <= self.radius);
            self.tighten_at = self.entries.len() + self.entries.len() / 2 + 1;
        }
    }

    /// `original` is scratch space.
    pub fn finish(self, query: Point<'_>, original: &mut Vec<f32>) -> Result<Vec<Hit>> {
        let Search { limit, recall, distance_max, originals, .. } = *self.search;
        let (is_exact, entries) = (self.is_exact(), self.entries);
        original.resize(query.vector.len(), 0.0);
        let mut judge = Judge { query, originals, original };

        entries.retain(|entry| entry.low <= self.radius);
        for entry in entries.iter_mut().filter(|entry| entry.high > distance_max) {
            judge.resolve(entry)?;
        }
        entries.retain(|entry| entry.distance <= distance_max);
        entries.sort_unstable_by_key(Entry::rank);
        if entries.len() > limit && originals.is_some() {
            let allowed = MISS_SHARE * (1.0 - recall) * limit as f32;
            // A memory must win against its near-copies when asked for by its own vector.
            let may_be_query = entries[limit..].iter().any(|entry| entry.low == 0.0);
            if is_exact || may_be_query || expected_misses(entries, limit) > allowed {
                judge.settle(entries, limit)?;
            }
        }
        entries.truncate(limit);
        for entry in entries.iter_mut().filter(|entry| is_exact || !entry.is_precise()) {
            judge.resolve(entry)?;
        }
        entries.retain(|entry| entry.distance <= distance_max);
        entries.sort_unstable_by_key(Entry::rank);
        Ok(entries.iter().map(|entry| Hit { id: entry.id, distance: entry.distance }).collect())
    }
}

/// About how many of the first `limit` of the sorted `entries` do not belong there, erring high.
fn expected_misses(entries: &[Entry], limit: usize) -> f32 {
    let border = entries[limit - 1].distance.midpoint(entries[limit].distance);
    let crossing = |entry: &Entry| {
        let gap = 2.0 * DEVIATIONS * (entry.distance - border).abs() / (entry.high - entry.low);
        // Close to the tail of a normal distribution.
        0.5 * (-0.72 * gap - 0.42 * gap * gap).exp()
    };
    let unsure = entries.iter().filter(|entry| entry.low < border && border < entry.high);
    unsure.map(crossing).sum::<f32>() / 2.0
}

/// Replaces ranges by true distances.
struct Judge<'a> {
    query: Point<'a>,
    originals: Option<&'a dyn Originals>,
    original: &'a mut [f32],
}

impl Judge<'_> {
    fn resolve(&mut self, entry: &mut Entry) -> Result<()> {
        if let Some(originals) = self.originals.filter(|_| entry.low < entry.high) {
            originals.read(entry.id, self.original)?;
            let distance = self.query.distance(self.original);
            *entry = Entry { id: entry.id, distance, low: distance, high: distance };
        }
        Ok(())
    }

    /// Brings the truly nearest `limit` of the sorted `entries` to the front.
    fn settle(&mut self, entries: &mut [Entry], limit: usize) -> Result<()> {
        let rival = entries[limit..].iter().map(|entry| entry.low).fold(f32::INFINITY, f32::min);
        let mut safe = 0;
        for index in 0..limit {
            if entries[index].high < rival {
                entries.swap(safe, index);
                safe += 1;
            }
        }
        let (rest, places) = (&mut entries[safe..], limit - safe);
        rest.sort_unstable_by_key(Entry::best_rank);
        // The front of `rest` holds the best so far, in order.
        for next in 0..rest.len() {
            if next >= places && (places == 0 || rest[next].best_rank() > rest[places - 1].rank()) {
                break;
            }
            self.resolve(&mut rest[next])?;
            let end = next.min(places);
            rest.swap(end, next);
            let place = rest[..end].partition_point(|entry| entry.rank() < rest[end].rank());
            rest[place..=end].rotate_right(1);
        }
        Ok(())
    }
}
