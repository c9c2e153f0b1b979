//! Collects the rows that may be among the nearest, each with a range for its distance.

use super::radius::Highs;
use crate::bits::ones;
use crate::index::Search;
use crate::index::kernel::{LANES, Simd, vectorised};
use crate::index::lowest::first_lanes;
use crate::index::metric::sort_key;
use crate::index::range::{Range, Ranges, gap_max};
use crate::{MemoryId, Metric};

/// Where a row's codes are.
#[derive(Clone, Copy, Default)]
pub struct CodeAddress {
    pub part: u32,
    pub slot: u32,
}

#[derive(Clone, Copy)]
pub struct ShortlistEntry {
    pub id: MemoryId,
    pub range: Range,
    pub place: CodeAddress,
    pub is_refined: bool,
}

impl ShortlistEntry {
    #[inline(always)]
    pub fn new(id: MemoryId, mut range: Range, place: CodeAddress) -> Self {
        // Only a row that surely equals the query may tie with one that does.
        if range.distance == 0.0 && range.high > 0.0 {
            range.distance = 0f32.next_up();
        }
        Self { id, range, place, is_refined: false }
    }

    pub fn is_exact(&self) -> bool {
        self.range.low >= self.range.high
    }

    /// Orders entries by their estimated distances, and then by id.
    pub fn rank(&self) -> u128 {
        u128::from(sort_key(self.range.distance)) << 64 | u128::from(self.id.0)
    }

    /// The same, by the least distance that each can have.
    pub fn best_rank(&self) -> u128 {
        u128::from(sort_key(self.range.low)) << 64 | u128::from(self.id.0)
    }
}

pub struct Shortlist<'a> {
    metric: Metric,
    entries: &'a mut Vec<ShortlistEntry>,
    highs: Highs,
    /// No hit is farther than this.
    radius: f32,
    gap_max: f64,
}

impl<'a> Shortlist<'a> {
    /// `entries` is scratch space.
    pub fn new(metric: Metric, search: &Search<'_>, entries: &'a mut Vec<ShortlistEntry>) -> Self {
        entries.clear();
        let highs = Highs::new(search.limit);
        let radius = search.distance_max;
        Self { metric, entries, highs, radius, gap_max: gap_max(metric, radius) }
    }

    /// Whether it surely holds as many matches as are wanted.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.highs.is_full()
    }

    #[inline(always)]
    pub fn has_radius(&self) -> bool {
        self.radius < f32::INFINITY
    }

    /// The radius as a gap.
    #[inline(always)]
    pub fn gap_max(&self) -> f64 {
        self.gap_max
    }

    /// Takes those rows in some `lanes` that may be hits. None may have been offered before. `row`
    /// gives the id and the place of a lane.
    #[inline(always)]
    pub fn offer(
        &mut self,
        simd: Simd,
        mut lanes: u16,
        ranges: &Ranges,
        row: impl Fn(usize) -> (MemoryId, CodeAddress),
    ) {
        self.highs.add(simd, lanes & simd.at_most(&ranges.highs, self.radius), ranges.highs);
        if let Some(radius) = self.highs.radius() {
            (self.radius, self.gap_max) = (radius, gap_max(self.metric, radius));
        }
        lanes &= simd.at_most(&ranges.lows, self.radius);
        for lane in ones(lanes.into()) {
            let (id, place) = row(lane);
            self.entries.push(ShortlistEntry::new(id, ranges.get(lane), place));
        }
    }

    /// The same for rows whose distances are known.
    pub fn offer_exact(&mut self, rows: &[(MemoryId, f32)]) {
        for rows in rows.chunks(LANES) {
            let mut ranges = Ranges::default();
            for (lane, &(_, distance)) in rows.iter().enumerate() {
                ranges.set(lane, Range::exact(distance));
            }
            let lanes = first_lanes(rows.len());
            let row = |lane: usize| (rows[lane].0, CodeAddress::default());
            vectorised(
                #[inline(always)]
                |simd| self.offer(simd, lanes, &ranges, row),
            );
        }
    }

    /// The rows that may be hits, in no order.
    pub fn into_entries(self) -> &'a mut Vec<ShortlistEntry> {
        // This is `retain` without a branch for each entry.
        let mut kept = 0;
        for at in 0..self.entries.len() {
            let entry = self.entries[at];
            self.entries[kept] = entry;
            kept += usize::from(entry.range.low <= self.radius);
        }
        self.entries.truncate(kept);
        self.entries
    }
}
