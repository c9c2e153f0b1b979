//! Reranking: turning a shortlist into hits.
//!
//! A row's range is narrowed only where its width matters: if the row may or may not make the last
//! places, if it may lie on either side of `distance_max`, or if its distance is not yet within the
//! promised 1%. What RAM holds is tried first, and the original on disk last.

use super::refine::Refiner;
use super::shortlist::ShortlistEntry;
use crate::Result;
use crate::index::kernel::{LANES, Simd};
use crate::index::lowest::{NONE, sorted};
use crate::index::metric::{Point, sort_key};
use crate::index::part::Part;
use crate::index::range::{Range, Ties, expected_misses};
use crate::index::{Cost, Hit, Originals, Search};

/// Near ties for the last place are refined in RAM if they would cost this share of the query's
/// allowed misses. Most queries have no near tie, so the average loss is far less.
const REFINING_DOUBT: f32 = 0.2;
/// They are read from disk if they would still cost this share.
pub const READING_DOUBT: f32 = 0.8;

/// Sorts the shortlist's `entries`, and returns the best as hits. `original` is scratch space.
pub fn rerank(
    entries: &mut Vec<ShortlistEntry>,
    search: &Search<'_>,
    parts: &[&Part],
    refiner: Refiner<'_>,
    original: &mut Vec<f32>,
    cost: &mut Cost,
) -> Result<Vec<Hit>> {
    let Search { limit, recall, distance_max, originals, .. } = *search;
    let is_exact = recall >= 1.0;
    let mut reranker = Reranker { parts, refiner, originals, original, last_read: None, cost };

    presort(entries);
    sort(entries);
    if entries.iter().any(|entry| entry.range.high > distance_max) {
        reranker.keep_within(entries, distance_max, if is_exact { usize::MAX } else { limit })?;
        sort(entries);
    }
    let is_in_doubt = |entries: &[ShortlistEntry], share: f32| {
        let allowed = share * (1.0 - recall) * limit as f32;
        let ranges = entries.iter().map(|entry| entry.range);
        entries.len() > limit && (is_exact || expected_misses(ranges, limit) > allowed)
    };
    let mut is_sorted = true;
    if is_in_doubt(entries, REFINING_DOUBT) {
        reranker.refine_border(entries, limit);
        sort(entries);
        if originals.is_some() && is_in_doubt(entries, READING_DOUBT) {
            reranker.resolve_border(entries, limit, Ties::new(limit, recall))?;
            is_sorted = false;
        }
    }
    entries.truncate(limit);
    let is_enough = |range: &Range| !is_exact && range.is_precise();
    if !entries.iter().all(|entry| is_enough(&entry.range)) {
        entries.iter_mut().try_for_each(|entry| reranker.narrow_until(entry, is_enough))?;
        is_sorted = false;
    }
    if !is_sorted {
        sort(entries);
    }
    entries.truncate(entries.partition_point(|entry| entry.range.distance <= distance_max));
    Ok(entries.iter().map(|entry| Hit { id: entry.id, distance: entry.range.distance }).collect())
}

fn sort(entries: &mut [ShortlistEntry]) {
    entries.sort_unstable_by_key(ShortlistEntry::rank);
}

/// Brings a few entries nearly into order without a branch, so that the branches of the sort that
/// follows can be predicted.
fn presort(entries: &mut Vec<ShortlistEntry>) {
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
        entry: &mut ShortlistEntry,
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

    fn refine(&mut self, entry: &mut ShortlistEntry) {
        if !entry.is_refined && !entry.is_exact() {
            let range =
                self.refiner.measure(self.parts[entry.place.part as usize], entry.place.slot);
            *entry = ShortlistEntry {
                is_refined: true,
                ..ShortlistEntry::new(entry.id, range, entry.place)
            };
            self.cost.measured += 1;
        }
    }

    /// Makes the range exact, if the disk may be used.
    fn read(&mut self, entry: &mut ShortlistEntry) -> Result<()> {
        self.refine(entry);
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
        self.last_read = Some((fingerprint, distance));
        entry.range = Range::exact(distance);
        Ok(())
    }

    /// Keeps those of the sorted `entries` that are within `distance_max`. Once it has `enough` of
    /// them, it drops doubtful ones rather than narrow their ranges.
    fn keep_within(
        &mut self,
        entries: &mut Vec<ShortlistEntry>,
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
            let deciding = if kept < enough { distance } else { high };
            kept += usize::from(deciding <= distance_max);
        }
        entries.truncate(kept);
        Ok(())
    }

    /// Refines those of the sorted `entries` that may belong on the other side of `limit`.
    fn refine_border(&mut self, entries: &mut [ShortlistEntry], limit: usize) {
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

    /// Reads originals until the truly nearest `limit` of the sorted `entries` are at the front.
    fn resolve_border(
        &mut self,
        entries: &mut [ShortlistEntry],
        limit: usize,
        mut ties: Ties,
    ) -> Result<()> {
        let rival = entries[limit..].iter().map(|entry| entry.range.low).fold(f32::MAX, f32::min);
        let mut safe = 0;
        for index in 0..limit {
            if entries[index].range.high < rival {
                entries.swap(safe, index);
                safe += 1;
            }
        }
        let (rest, places) = (&mut entries[safe..], limit - safe);
        // The second sort is stable, so this is the order of `best_rank`.
        rest.sort_by_cached_key(|entry| entry.id.0);
        rest.sort_by_cached_key(|entry| u64::from(sort_key(entry.range.low)));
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
