//! Collects the rows that may be among the nearest, and turns them into hits.
//!
//! Each row comes with a range for its distance. A range is narrowed only where it leaves doubt
//! that matters: over the last places, over `distance_max`, or over the promise that a reported
//! distance is within 1%. The extra bits in RAM are tried first, and the original on disk last.

use super::radius::Highs;
use super::refine::Refiner;
use crate::index::bits::ones;
use crate::index::kernel::{LANES, Simd, vectorised};
use crate::index::lowest::{NONE, first_lanes, sorted};
use crate::index::metric::{Point, sort_key};
use crate::index::part::Part;
use crate::index::range::{Range, Ranges, Ties, expected_misses, gap_max};
use crate::index::{Cost, Hit, Originals, Search};
use crate::{MemoryId, Metric, Result};

/// Near ties over the last place are refined when they would cost a query this share of its
/// allowed misses, and read from disk at the second share. Most queries have no near tie, so the
/// average loss is a small part of either.
const REFINING_DOUBT: f32 = 0.2;
pub const READING_DOUBT: f32 = 0.8;

/// Where a row's codes are.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub part: u32,
    pub slot: u32,
}

#[derive(Clone, Copy)]
pub struct Entry {
    id: MemoryId,
    range: Range,
    place: Place,
    is_refined: bool,
}

impl Entry {
    #[inline(always)]
    pub fn new(id: MemoryId, mut range: Range, place: Place) -> Self {
        // Only a row that surely equals the query may tie with one that does.
        if range.distance == 0.0 && range.high > 0.0 {
            range.distance = 0f32.next_up();
        }
        Self { id, range, place, is_refined: false }
    }

    fn is_exact(&self) -> bool {
        self.range.low >= self.range.high
    }

    fn rank(&self) -> u128 {
        u128::from(sort_key(self.range.distance)) << 64 | u128::from(self.id.0)
    }

    fn best_rank(&self) -> u128 {
        u128::from(sort_key(self.range.low)) << 64 | u128::from(self.id.0)
    }
}

pub struct Shortlist<'a> {
    search: &'a Search<'a>,
    metric: Metric,
    entries: &'a mut Vec<Entry>,
    highs: Highs,
    /// No hit is farther than this.
    radius: f32,
    gap_max: f64,
}

impl<'a> Shortlist<'a> {
    /// `entries` is scratch space.
    pub fn new(metric: Metric, search: &'a Search<'a>, entries: &'a mut Vec<Entry>) -> Self {
        entries.clear();
        let (highs, radius) = (Highs::new(search.limit), search.distance_max);
        Self { search, metric, entries, highs, radius, gap_max: gap_max(metric, radius) }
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

    /// No hit has a longer gap.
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
        row: impl Fn(usize) -> (MemoryId, Place),
    ) {
        self.highs.add(simd, lanes & simd.at_most(&ranges.highs, self.radius), ranges.highs);
        if let Some(radius) = self.highs.radius() {
            (self.radius, self.gap_max) = (radius, gap_max(self.metric, radius));
        }
        lanes &= simd.at_most(&ranges.lows, self.radius);
        for lane in ones(lanes.into()) {
            let (id, place) = row(lane);
            self.entries.push(Entry::new(id, ranges.get(lane), place));
        }
    }

    /// The same for rows whose distances are known.
    pub fn offer_exact(&mut self, rows: &[(MemoryId, f32)]) {
        for rows in rows.chunks(LANES) {
            let mut ranges = Ranges::default();
            for (lane, &(_, distance)) in rows.iter().enumerate() {
                ranges.set(lane, Range::exact(distance));
            }
            let (lanes, row) =
                (first_lanes(rows.len()), |lane: usize| (rows[lane].0, Place::default()));
            vectorised(
                #[inline(always)]
                |simd| self.offer(simd, lanes, &ranges, row),
            );
        }
    }

    /// `original` is scratch space.
    pub fn finish(
        self,
        (parts, refiner): (&[&Part], Refiner<'_>),
        original: &mut Vec<f32>,
        cost: &mut Cost,
    ) -> Result<Vec<Hit>> {
        let Search { limit, recall, distance_max, originals, .. } = *self.search;
        let (is_exact, entries) = (recall >= 1.0, self.entries);
        let mut reranker = Reranker { parts, refiner, originals, original, last_read: None, cost };

        entries.retain(|entry| entry.range.low <= self.radius);
        presort(entries);
        sort(entries);
        if entries.iter().any(|entry| entry.range.high > distance_max) {
            reranker.keep_within(
                entries,
                distance_max,
                if is_exact { usize::MAX } else { limit },
            )?;
            sort(entries);
        }
        let is_in_doubt = |entries: &[Entry], share: f32| {
            let allowed = share * (1.0 - recall) * limit as f32;
            let ranges = entries.iter().map(|entry| entry.range);
            entries.len() > limit && (is_exact || expected_misses(ranges, limit) > allowed)
        };
        if is_in_doubt(entries, REFINING_DOUBT) {
            reranker.refine_border(entries, limit);
            sort(entries);
            if originals.is_some() && is_in_doubt(entries, READING_DOUBT) {
                reranker.settle(entries, limit, Ties::new(limit, recall))?;
            }
        }
        entries.truncate(limit);
        for entry in entries.iter_mut() {
            reranker.narrow_until(entry, |range| !is_exact && range.is_precise())?;
        }
        entries.retain(|entry| entry.range.distance <= distance_max);
        sort(entries);
        Ok(entries
            .iter()
            .map(|entry| Hit { id: entry.id, distance: entry.range.distance })
            .collect())
    }
}

fn sort(entries: &mut [Entry]) {
    entries.sort_unstable_by_key(Entry::rank);
}

/// Brings a few entries nearly into order without a branch, after which sorting them mispredicts none.
fn presort(entries: &mut Vec<Entry>) {
    const PLACE_BITS: u32 = LANES as u32 - 1;
    let (len, mut keys) = (entries.len(), [NONE; LANES]);
    if len > LANES {
        return;
    }
    for ((key, entry), place) in keys.iter_mut().zip(&*entries).zip(0..) {
        // Whatever the distance, this is a normal float that orders as it does.
        let rank = 1f32.to_bits() + (sort_key(entry.range.distance) >> 3);
        *key = f32::from_bits(rank & !PLACE_BITS | place);
    }
    let keys = sorted(Simd::best(), keys);
    for key in &keys[..len] {
        entries.push(entries[(key.to_bits() & PLACE_BITS) as usize]);
    }
    entries.drain(..len);
}

/// Narrows ranges.
struct Reranker<'a> {
    parts: &'a [&'a Part],
    refiner: Refiner<'a>,
    originals: Option<&'a dyn Originals>,
    original: &'a mut Vec<f32>,
    /// The fingerprint and distance of the last original, so that its copies need no read.
    last_read: Option<(u64, f32)>,
    cost: &'a mut Cost,
}

impl Reranker<'_> {
    fn narrow_until(
        &mut self,
        entry: &mut Entry,
        is_enough: impl Fn(&Range) -> bool,
    ) -> Result<()> {
        if !is_enough(&entry.range) {
            self.refine(entry);
            if !is_enough(&entry.range) {
                self.read(entry)?;
            }
        }
        Ok(())
    }

    fn refine(&mut self, entry: &mut Entry) {
        if !entry.is_refined && !entry.is_exact() {
            let range =
                self.refiner.measure(self.parts[entry.place.part as usize], entry.place.slot);
            *entry = Entry { is_refined: true, ..Entry::new(entry.id, range, entry.place) };
            self.cost.measured += 1;
        }
    }

    /// Makes the range exact, if the disk may be used.
    fn read(&mut self, entry: &mut Entry) -> Result<()> {
        let Some(originals) = self.originals.filter(|_| !entry.is_exact()) else { return Ok(()) };
        let table = &self.parts[entry.place.part as usize].table;
        let fingerprint = table.fingerprints.of_slot[entry.place.slot as usize];
        let distance = match self.last_read {
            Some((last, distance)) if last == fingerprint => distance,
            _ => {
                let query = self.refiner.query;
                self.original.resize(query.vector.len(), 0.0);
                originals.read(entry.id, self.original)?;
                self.cost.reads += 1;
                query.distance(Point::new(query.metric, self.original))
            }
        };
        (self.last_read, entry.range) = (Some((fingerprint, distance)), Range::exact(distance));
        Ok(())
    }

    /// Keeps those of the sorted `entries` that are within `distance_max`. Once `enough` are, it
    /// drops those that are in doubt.
    fn keep_within(
        &mut self,
        entries: &mut Vec<Entry>,
        distance_max: f32,
        enough: usize,
    ) -> Result<()> {
        let mut kept = 0;
        for at in 0..entries.len() {
            let mut entry = entries[at];
            let is_decided = |range: &Range| range.high <= distance_max || range.low > distance_max;
            if kept < enough {
                self.narrow_until(&mut entry, is_decided)?;
            }
            entries[kept] = entry;
            let Range { distance, high, .. } = entry.range;
            kept += usize::from(if kept < enough { distance } else { high } <= distance_max);
        }
        entries.truncate(kept);
        Ok(())
    }

    /// Refines those of the sorted `entries` that may belong on the other side of `limit`.
    fn refine_border(&mut self, entries: &mut [Entry], limit: usize) {
        let (inside, outside) = entries.split_at_mut(limit);
        let worst = inside.iter().map(|entry| entry.range.high).fold(f32::MIN, f32::max);
        let rival = outside.iter().map(|entry| entry.range.low).fold(f32::MAX, f32::min);
        for entry in inside.iter_mut().filter(|entry| entry.range.high >= rival) {
            self.refine(entry);
        }
        for entry in outside.iter_mut().filter(|entry| entry.range.low <= worst) {
            self.refine(entry);
        }
    }

    /// Brings the truly nearest `limit` of the sorted `entries` to the front.
    fn settle(&mut self, entries: &mut [Entry], limit: usize, mut ties: Ties) -> Result<()> {
        let rival = entries[limit..].iter().map(|entry| entry.range.low).fold(f32::MAX, f32::min);
        let mut safe = 0;
        for index in 0..limit {
            if entries[index].range.high < rival {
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
            let before = rest[next].range;
            self.read(&mut rest[next])?;
            let distance = rest[next].range.distance;
            if next >= places
                && distance == rest[places - 1].range.distance
                && ties.count(before, distance)
            {
                break;
            }
            let end = next.min(places);
            rest.swap(end, next);
            let place = rest[..end].partition_point(|entry| entry.rank() < rest[end].rank());
            rest[place..=end].rotate_right(1);
        }
        Ok(())
    }
}
