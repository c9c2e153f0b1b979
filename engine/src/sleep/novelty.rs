//! Novelty: how unlike a memory is to its *stand-in*, the memory that could best take its place.
//!
//! Two vectors that are [unlike](super::span) have the novelty 1. Nearer ones have less, in
//! proportion, down to 0. A memory's novelty is the mean over its modalities.
//!
//! A stand-in must answer the same questions: it has all of the memory's modalities and tags, and a
//! key if the memory has one. If none of the nearest memories qualifies, the novelty is at least a
//! half.

use super::remaining::Remaining;
use super::span::{Spans, gap_between};
use crate::catalog::Row;
use crate::contents::Contents;
use crate::index::{self, Cost, DistanceComputer, Hit};
use crate::model::Score;
use crate::{MemoryId, Metric, Result};

/// How many neighbours are searched for in each modality, and how many a [`Cover`] holds. They need
/// not be the very nearest: missing that one only makes a memory look a little more novel.
const NEIGHBOURS: usize = 4;
/// A memory with at most this novelty counts as a copy.
const COPY_NOVELTY_MAX: f32 = 0.5;

/// The powers of the two novelties in a memory's [need](super::need).
const BEST_POWER: i32 = 8;
const SECOND_POWER: i32 = 2;

#[derive(Clone, Copy)]
pub(super) struct StandIn {
    id: MemoryId,
    novelty: f32,
    /// Whether it lacks a modality, tag or key of the memory.
    is_partial: bool,
}

/// Marks that there is no stand-in. No memory has this id or the next.
const NO_ID: MemoryId = MemoryId(0);
/// Marks that it would take a search to tell.
const UNKNOWN_ID: MemoryId = MemoryId(u64::MAX);

/// A memory's best stand-ins, the best first. Only two count towards its need, and the others spare
/// a search when one of those goes.
#[derive(Clone, Copy)]
pub(super) struct Cover([StandIn; NEIGHBOURS]);

impl Cover {
    pub const NONE: Self =
        Self([StandIn { id: NO_ID, novelty: 1.0, is_partial: false }; NEIGHBOURS]);
    pub const UNKNOWN: Self = Self([StandIn { id: UNKNOWN_ID, ..Self::NONE.0[0] }; NEIGHBOURS]);

    pub fn best(&self) -> Option<MemoryId> {
        Some(self.0[0].id).filter(|id| ![NO_ID, UNKNOWN_ID].contains(id))
    }

    /// The memory's novelty beside its best stand-in, and beside its second best.
    pub fn novelties(&self) -> [f32; 2] {
        [self.0[0].novelty, self.0[1].novelty]
    }

    pub fn is_of_a_copy(&self) -> bool {
        self.0[0].novelty <= COPY_NOVELTY_MAX
    }

    /// The [need](super::need) of a memory with this cover and score. It is given as the bits of a
    /// positive float, which sort as the float does.
    pub fn need(&self, score: Score) -> u64 {
        // One far outlier makes all other novelties tiny, and their powers would be 0 in an `f32`.
        let [best, second] = self.novelties().map(f64::from);
        (f64::from(score.0) * best.powi(BEST_POWER) * second.powi(SECOND_POWER)).to_bits()
    }

    /// Whether the two best stand-ins are known.
    pub fn is_known(&self) -> bool {
        self.0[1].id != UNKNOWN_ID
    }

    pub fn would_take(&self, offer: StandIn) -> bool {
        offer.novelty < self.0[NEIGHBOURS - 1].novelty
    }

    /// Inserts a stand-in at its place, if it is among the best.
    pub fn consider(&mut self, offer: StandIn) {
        if self.would_take(offer) && self.0.iter().all(|known| known.id != offer.id) {
            let place = self.0.iter().take_while(|known| known.novelty <= offer.novelty).count();
            self.0.copy_within(place..NEIGHBOURS - 1, place + 1);
            self.0[place] = offer;
        }
    }

    /// Drops the stand-ins that have gone, or have changed after commit `since`. Their successors
    /// are unknown, but are no nearer than the last known one.
    pub fn drop_lost(&mut self, row: &Row, since: u64, remaining: &Remaining<'_>) {
        let holds = |stand_in: &StandIn| {
            let is_same = |other: &Row| {
                other.revision <= since && (stand_in.is_partial || can_stand_in(other, row))
            };
            remaining.contents.catalog.rows.get(stand_in.id.0).is_some_and(is_same)
                && !remaining.is_taken(stand_in.id)
        };
        let last = self.0[NEIGHBOURS - 1];
        let beyond = if last.id == NO_ID { last } else { StandIn { id: UNKNOWN_ID, ..last } };
        let mut kept = self.0.into_iter().filter(holds);
        self.0 = std::array::from_fn(|_| kept.next().unwrap_or(beyond));
    }
}

/// A memory whose vectors have been read.
pub(super) struct Subject<'a> {
    pub id: MemoryId,
    pub row: &'a Row,
    vectors: Vec<OwnVector>,
}

struct OwnVector {
    modality: usize,
    metric: Metric,
    values: Vec<f32>,
}

/// The search around one vector of a [`Subject`].
struct Neighbourhood<'a> {
    vector: &'a OwnVector,
    hits: Vec<Hit>,
    /// It is made for the first neighbour that only another modality has found.
    computer: Option<DistanceComputer<'a>>,
}

impl<'a> Subject<'a> {
    /// `None` if it is damaged or has no vector, and so is like no other.
    pub fn read(contents: &'a Contents, id: MemoryId) -> Result<Option<Self>> {
        let (row, mut vectors) = (contents.catalog.row(id)?, Vec::new());
        for (number, modality) in contents.catalog.schema.among(row.labels.modalities) {
            let mut values = Vec::new();
            if !contents.read_if_sound(id, number, &mut values)? {
                return Ok(None);
            }
            vectors.push(OwnVector { modality: number, metric: modality.metric, values });
        }
        Ok((!vectors.is_empty()).then_some(Self { id, row, vectors }))
    }

    /// The cover that this memory would have if `other` were its only stand-in.
    pub fn cover_by(&self, other: &Self, spans: &Spans) -> Cover {
        let mut cover = Cover::NONE;
        if can_stand_in(other.row, self.row) {
            let shared = other.vectors.iter().filter(|vector| self.row.has(vector.modality));
            let novelties = self.vectors.iter().zip(shared).map(|(own, other)| {
                spans.novelty(own.modality, gap_between(own.metric, &own.values, &other.values))
            });
            let novelty = novelties.sum::<f32>() / self.vectors.len() as f32;
            cover.consider(StandIn { id: other.id, novelty, is_partial: false });
        }
        cover
    }

    /// Searches for the memory's best stand-ins. Also returns the neighbours that it could itself
    /// stand in for.
    ///
    /// Under the dot product, an index finds long vectors before near ones. So the memories that
    /// were written just `beside` it are tried as well, which are where its copies most often lie.
    pub fn search(
        &self,
        remaining: &Remaining<'_>,
        beside: impl Iterator<Item = MemoryId>,
        spans: &Spans,
    ) -> Result<(Cover, Vec<(MemoryId, StandIn)>)> {
        let Self { id, row, .. } = *self;
        let mut neighbourhoods = Vec::new();
        let mut neighbours = Vec::new();
        for vector in &self.vectors {
            let index = remaining.index(vector.modality);
            let hits = index.map(|index| index.search_roughly(&vector.values, NEIGHBOURS + 1));
            let hits = hits.transpose()?.unwrap_or_default();
            neighbours.extend(hits.iter().map(|hit| hit.id).filter(|hit| *hit != id));
            neighbourhoods.push(Neighbourhood { vector, hits, computer: None });
        }
        if self.vectors.iter().any(|vector| vector.metric == Metric::Dot) {
            neighbours.extend(beside);
        }
        neighbours.sort_unstable();
        neighbours.dedup();

        let (mut cover, mut offers) = (Cover::NONE, Vec::new());
        let (mut alike, mut farthest_partial) = (0, None::<StandIn>);
        for &other_id in &neighbours {
            let other = remaining.contents.catalog.row(other_id)?;
            let mut sum = 0.0;
            for neighbourhood in &mut neighbourhoods {
                let gap = neighbourhood.gap_to(remaining, other_id, other)?;
                sum += gap.map_or(1.0, |gap| spans.novelty(neighbourhood.vector.modality, gap));
            }
            let novelty = sum / neighbourhoods.len() as f32;
            if novelty >= 1.0 {
                continue;
            }
            alike += 1;
            let found = StandIn { id: other_id, novelty, is_partial: !can_stand_in(other, row) };
            if !found.is_partial {
                cover.consider(found);
            } else if farthest_partial.is_none_or(|far| novelty > far.novelty) {
                farthest_partial = Some(found);
            }
            if row.labels.modalities == other.labels.modalities && can_stand_in(row, other) {
                offers.push((other_id, StandIn { id, novelty, is_partial: false }));
            }
        }
        // True stand-ins may lie just beyond a crowd of partial ones. The farthest partial one
        // serves as a guess at them, and the memory is measured again when that one goes.
        if let Some(far) = farthest_partial.filter(|_| alike >= NEIGHBOURS) {
            let guess = StandIn { novelty: f32::midpoint(far.novelty, 1.0), ..far };
            for known in &mut cover.0 {
                if known.novelty > guess.novelty {
                    *known = guess;
                }
            }
        }
        Ok((cover, offers))
    }
}

impl<'a> Neighbourhood<'a> {
    /// The gap to another memory's vector. `None` if that memory has no sound vector in the
    /// modality.
    fn gap_to(
        &mut self,
        remaining: &'a Remaining<'_>,
        id: MemoryId,
        row: &Row,
    ) -> Result<Option<f32>> {
        let &OwnVector { modality, metric, ref values } = self.vector;
        let Some(index) = remaining.index(modality).filter(|_| row.has(modality)) else {
            return Ok(None);
        };
        if metric == Metric::Dot {
            // The index knows only the product, which does not tell how near two vectors lie.
            let mut other = Vec::new();
            let is_sound = remaining.contents.read_if_sound(id, modality, &mut other)?;
            return Ok(is_sound.then(|| gap_between(metric, values, &other)));
        }
        let found = self.hits.iter().find(|hit| hit.id == id).map(|hit| hit.distance);
        let distance = found.or_else(|| {
            let computer =
                self.computer.get_or_insert_with(|| index.distance_computer(values, 0.0));
            computer.refine(id, &mut Cost::default()).map(|range| range.distance)
        });
        Ok(distance.map(|distance| index::to_gap(metric, distance.max(0.0)) as f32))
    }
}

fn can_stand_in(stand_in: &Row, memory: &Row) -> bool {
    let (own, wanted) = (&stand_in.labels, &memory.labels);
    wanted.modalities & !own.modalities == 0
        && (own.keyed || !wanted.keyed)
        && wanted.tags.iter().all(|tag| own.tags.contains(tag))
}
