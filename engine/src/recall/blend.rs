//! Ranking by more than one distance: several modalities, score and recency.
//!
//! This is the threshold algorithm of Fagin, Lotem and Naor, in two rounds. The first ranks the
//! memories nearest in each modality. Every other memory is at least as far as the last of those,
//! so it can win only by its bonus, or by being fairly near in all modalities at once. If that is
//! possible, the second round gives every memory a lower bound from its sign codes, and ranks
//! those whose bounds could win.

use super::bonus::Bonus;
use super::{Query, Recall};
use crate::catalog::Partition;
use crate::error::require;
use crate::index::{
    self, Cost, DistanceComputer, Hit, Index, NEGLIGIBLE_MISS, READING_DOUBT, Range, Subset, Ties,
    expected_misses,
};
use crate::select::Selection;
use crate::{MemoryId, Result};

/// The second round measures its best candidates whenever this many are waiting, which lowers the
/// rank that the rest must beat.
const PENDING_MAX: usize = 256;

/// How many memories ahead of the current one the codes are prefetched.
const AHEAD: usize = 4;

/// The share by which a reported distance may be off.
const DISTANCE_ERROR: f64 = 0.01;

/// The first round asks each modality for twice the limit, and this many more.
const EXTRA_DEPTH: usize = 4;

/// A cue, with its modality's number and its share of the mean.
struct Term<'a> {
    modality: usize,
    vector: &'a [f32],
    share: f64,
}

/// A memory, and the range that its mean distance lies in.
#[derive(Clone, Copy)]
struct Candidate {
    id: MemoryId,
    bonus: f64,
    range: Range,
}

impl Candidate {
    fn rank(&self, distance: f32) -> f64 {
        f64::from(distance) - self.bonus
    }
}

struct Blend<'a, 'm> {
    recall: Recall<'a>,
    query: &'a Query<'a>,
    matches: &'a Selection<'m>,
    /// The cues whose weights are above 0, the largest share first.
    terms: Vec<Term<'a>>,
    bonus: Bonus<'a>,
    limit: usize,
    candidates: Vec<Candidate>,
    /// At least `limit` candidates surely rank this well. Lower is better.
    rank_to_beat: f64,
    cost: &'a mut Cost,
}

impl Recall<'_> {
    pub(super) fn blend(
        self,
        query: &Query<'_>,
        matches: &Selection<'_>,
        limit: usize,
        cost: &mut Cost,
    ) -> Result<Vec<Hit>> {
        let catalog = &self.contents.catalog;
        let weights: f64 = query.cues().map(|cue| f64::from(cue.weight)).sum();
        let mut terms = Vec::new();
        for cue in query.cues().filter(|cue| cue.weight > 0.0) {
            let modality = catalog.schema.number(cue.modality)?;
            let share = f64::from(cue.weight) / weights;
            let place = terms.partition_point(|term: &Term<'_>| term.share >= share);
            terms.insert(place, Term { modality, vector: cue.vector, share });
        }
        let bonus = Bonus::new(self, query);
        let candidates = Vec::new();
        let rank_to_beat = f64::INFINITY;
        let mut blend = Blend {
            recall: self,
            query,
            matches,
            terms,
            bonus,
            limit,
            candidates,
            rank_to_beat,
            cost,
        };
        for dreams in [false, true].into_iter().filter(|&dreams| query.filter.dreams.admits(dreams))
        {
            let partitions: Vec<_> =
                blend.terms.iter().map(|term| Partition::new(term.modality, dreams)).collect();
            if partitions.iter().any(|partition| catalog.vectors[partition.0] == 0) {
                continue;
            }
            match partitions
                .iter()
                .map(|&partition| self.indexes.get(partition))
                .collect::<Option<Vec<_>>>()
            {
                Some(indexes) => blend.search(&indexes)?,
                None => blend.read_all(partitions[0])?,
            }
        }
        blend.finish()
    }
}

impl<'a> Blend<'a, '_> {
    /// Ranks the memories of some indexes, one for each term.
    fn search(&mut self, indexes: &[&'a Index]) -> Result<()> {
        // Each term can lose a hit in each round.
        let miss = (1.0 - self.query.recall) / (2 * self.terms.len()) as f32;
        // A query with a maximum distance must find all memories within it, up to its limit.
        let miss =
            if self.query.distance_max.is_finite() { miss.min(NEGLIGIBLE_MISS) } else { miss };
        let depth = 2 * self.limit + EXTRA_DEPTH;
        let mut seen = Vec::new();
        let mut floors = Vec::new();
        for (term, index) in self.terms.iter().zip(indexes) {
            let originals = self.recall.contents.originals(term.modality);
            let search = self.query.search(term.vector, self.matches, &originals);
            let search = index::Search {
                limit: depth,
                recall: 1.0 - miss,
                distance_max: f32::INFINITY,
                ..search
            };
            let hits = index.search(&search, self.cost)?;
            // Too few hits mean that no match is left unseen.
            let last = hits.get(depth - 1).map(|last| f64::from(last.distance));
            floors.push(
                last.map_or(f64::INFINITY, |last| {
                    term.share * (last - DISTANCE_ERROR * last.abs())
                }),
            );
            seen.extend(hits.iter().map(|hit| hit.id));
        }
        seen.sort_unstable();
        seen.dedup();
        let terms = self.terms.iter().zip(indexes);
        let mut computers: Vec<_> =
            terms.map(|(term, index)| index.distance_computer(term.vector, miss)).collect();
        self.measure(&mut computers, &seen);

        let floor: f64 = floors.iter().sum();
        let distance_max =
            self.distance_max(self.bonus.most_between(MemoryId(0), MemoryId(u64::MAX)));
        if floor.is_finite() && floor <= distance_max {
            for ((computer, term), own_floor) in computers.iter_mut().zip(&self.terms).zip(&floors)
            {
                computer
                    .sweep(round_up((distance_max - floor + own_floor) / term.share), self.cost);
            }
            self.rank_swept(&mut computers, floor - floors[0], &seen);
        }
        self.refine(&mut computers);
        Ok(())
    }

    /// No memory with this bonus can be a hit at a greater distance.
    fn distance_max(&self, bonus: f64) -> f64 {
        // A large bonus can swallow the last digits of a distance.
        let rounding = 4.0 * f64::EPSILON * bonus;
        (self.rank_to_beat + bonus + rounding).min(self.query.distance_max.next_up().into())
    }

    /// The second round. For a memory that is not in `seen`, the terms after the first add up to at
    /// least `floor`.
    fn rank_swept(
        &mut self,
        computers: &mut [DistanceComputer<'_>],
        floor: f64,
        seen: &[MemoryId],
    ) {
        let (mut found, mut pending) = (Vec::new(), Vec::new());
        let share = self.terms[0].share;
        let mut pending_max = PENDING_MAX;
        // The newest come first, as recency favours them.
        for run in (0..computers[0].runs()).rev() {
            let low_max = |first, last| {
                round_up((self.distance_max(self.bonus.most_between(first, last)) - floor) / share)
            };
            computers[0].run_within(run, low_max, share, &mut found);
            for (term, computer) in self.terms.iter().zip(&*computers).skip(1) {
                computer.add_lows(term.share, &mut found);
            }
            for (id, low) in found.drain(..) {
                let bonus = self.bonus.of(id);
                if low <= self.distance_max(bonus)
                    && low.is_finite()
                    && (!self.matches.narrows() || self.matches.contains(id))
                    && seen.binary_search(&id).is_err()
                {
                    pending.push((low - bonus, id));
                }
            }
            if pending.len() >= pending_max {
                self.measure_best(computers, &mut pending, self.limit);
                pending_max = PENDING_MAX.max(2 * pending.len());
            }
        }
        let mut batch = self.limit;
        while !pending.is_empty() {
            self.measure_best(computers, &mut pending, batch);
            batch *= 2;
        }
    }

    /// Measures the best `count` of `pending`, which holds lower bounds on ranks with their ids.
    /// Then it drops those that can no longer win.
    fn measure_best(
        &mut self,
        computers: &mut [DistanceComputer<'_>],
        pending: &mut Vec<(f64, MemoryId)>,
        count: usize,
    ) {
        let others = move_best_to_back(pending, count);
        let ids: Vec<_> = pending.drain(others..).map(|(_, id)| id).collect();
        self.measure(computers, &ids);
        pending.retain(|&(rank, _)| rank <= self.rank_to_beat);
    }

    /// Measures `ids` by their fine codes, and adds those that may win to the candidates.
    fn measure(&mut self, computers: &mut [DistanceComputer<'_>], ids: &[MemoryId]) {
        for (index, &id) in ids.iter().enumerate() {
            if let Some(&later) = ids.get(index + AHEAD) {
                computers.iter().for_each(|computer| computer.prefetch(later));
            }
            // A memory whose vector is damaged is missing from that index.
            let ranges = computers.iter_mut().map(|computer| computer.measure(id, self.cost));
            if let Some(range) = mean(&self.terms, ranges) {
                self.add(id, range);
            }
        }
        self.tighten();
    }

    /// Narrows the candidates' ranges as far as RAM allows.
    fn refine(&mut self, computers: &mut [DistanceComputer<'_>]) {
        let has_rivals = self.candidates.len() > self.limit;
        for Candidate { id, range, .. } in &mut self.candidates {
            if has_rivals || !range.is_precise() || range.high > self.query.distance_max {
                let ranges = computers.iter_mut().map(|computer| computer.refine(*id, self.cost));
                *range = mean(&self.terms, ranges).unwrap_or(*range);
            }
        }
        self.tighten();
    }

    /// Ranks the memories of a partition that has no index in RAM.
    fn read_all(&mut self, partition: Partition) -> Result<()> {
        require!(self.query.uses_disk, "the index is not in RAM");
        for (id, row) in self.matches.rows()? {
            if row.is_in(partition) {
                let range = self.read(id)?;
                self.add(id, range);
            }
        }
        self.tighten();
        Ok(())
    }

    fn read(&mut self, id: MemoryId) -> Result<Range> {
        let (contents, mut sum) = (self.recall.contents, 0.0);
        for term in &self.terms {
            let metric = contents.catalog.schema.modalities[term.modality].metric;
            let original = contents.vector(id, term.modality)?;
            sum += term.share * f64::from(index::distance(metric, term.vector, &original));
            self.cost.reads += 1;
        }
        Ok(Range::exact(sum as f32))
    }

    fn add(&mut self, id: MemoryId, range: Range) {
        let candidate = Candidate { id, bonus: self.bonus.of(id), range };
        if range.low <= self.query.distance_max && candidate.rank(range.low) <= self.rank_to_beat {
            self.candidates.push(candidate);
        }
    }

    /// Lowers `rank_to_beat` to fit the candidates so far, and drops those that cannot beat it.
    fn tighten(&mut self) {
        let sure = self
            .candidates
            .iter()
            .filter(|candidate| candidate.range.high <= self.query.distance_max);
        let mut ranks: Vec<_> =
            sure.map(|candidate| (candidate.rank(candidate.range.high), candidate.id)).collect();
        if ranks.len() >= self.limit {
            let last = move_best_to_back(&mut ranks, self.limit);
            self.rank_to_beat = ranks[last].0;
            self.candidates
                .retain(|candidate| candidate.rank(candidate.range.low) <= self.rank_to_beat);
        }
    }

    /// Reads the originals where the ranges leave doubt that matters.
    fn finish(mut self) -> Result<Vec<Hit>> {
        let Query { recall, distance_max, uses_disk, .. } = *self.query;
        let limit = self.limit;
        let mut candidates = std::mem::take(&mut self.candidates);
        sort(&mut candidates);
        let is_exact = recall >= 1.0;
        let reads_all = uses_disk
            && (is_exact || candidates.len() > limit && has_near_ties(&candidates, limit, recall));
        let mut kept = Vec::<Candidate>::new();
        let mut ties = Ties::new(limit, recall);
        for mut candidate in candidates {
            let range = candidate.range;
            let is_in_doubt = reads_all || range.high > distance_max || !range.is_precise();
            if uses_disk && is_in_doubt && range.low < range.high {
                candidate.range = self.read(candidate.id)?;
            }
            if candidate.range.distance <= distance_max {
                kept.push(candidate);
            }
            let Some(last) = kept.get(limit - 1) else { continue };
            let distance = candidate.range.distance;
            let is_tie = candidate.rank(distance) == last.rank(last.range.distance);
            if !reads_all || is_tie && ties.count(range, distance) {
                break;
            }
        }
        sort(&mut kept);
        let best = kept.iter().take(limit);
        Ok(best
            .map(|candidate| Hit { id: candidate.id, distance: candidate.range.distance })
            .collect())
    }
}

/// Moves the lowest `count` ranks to the back, the highest of them first, and returns its place.
fn move_best_to_back(ranks: &mut [(f64, MemoryId)], count: usize) -> usize {
    let others = ranks.len().saturating_sub(count);
    if others < ranks.len() {
        ranks.select_nth_unstable_by(others, |a, b| b.0.total_cmp(&a.0));
    }
    others
}

fn sort(candidates: &mut [Candidate]) {
    // The second sort is stable, so ties stay in the order of their ids.
    candidates.sort_by_cached_key(|candidate| candidate.id.0);
    candidates.sort_by_cached_key(|candidate| {
        // This orders as the float does.
        let bits = candidate.rank(candidate.range.distance).to_bits();
        bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
    });
}

/// Whether the ranges of the sorted `candidates` overlap too much around the last place.
fn has_near_ties(candidates: &[Candidate], limit: usize, recall: f32) -> bool {
    // Ranks are taken relative to the last place, so that a large bonus does not swallow their
    // digits in an `f32`.
    let last = candidates[limit - 1].rank(candidates[limit - 1].range.distance);
    let ranks = candidates.iter().map(|candidate| {
        let Range { distance, low, high } = candidate.range;
        let [distance, low, high] =
            [distance, low, high].map(|value| (candidate.rank(value) - last) as f32);
        Range { distance, low, high }
    });
    expected_misses(ranks, limit) > READING_DOUBT * (1.0 - recall) * limit as f32
}

/// The weighted mean of one range for each term, unless one is missing.
fn mean(terms: &[Term<'_>], ranges: impl Iterator<Item = Option<Range>>) -> Option<Range> {
    let mut sums = [0.0; 3];
    for (term, range) in terms.iter().zip(ranges) {
        let Range { distance, low, high } = range?;
        for (sum, value) in sums.iter_mut().zip([distance, low, high]) {
            *sum += term.share * f64::from(value);
        }
    }
    let [distance, low, high] = sums.map(|sum| sum as f32);
    Some(Range { distance, low, high })
}

/// The least `f32` that is surely no less.
fn round_up(value: f64) -> f32 {
    (value as f32).next_up()
}
