//! How unlike a memory is to the one that could best stand in for it.
//!
//! Distances have no natural unit, so each modality is measured against its own *span*: how far
//! its vectors reach from one of them. Two vectors that lie over half a span apart have nothing in
//! common, and their *novelty* is 1. Nearer ones have less, in proportion, down to 0. A memory's
//! novelty is the mean over its modalities.
//!
//! The span is the farthest reach and not a typical one, because nearly all memories of a robot
//! that stands still are copies. Their noise must not look like the whole world.
//!
//! A stand-in must answer the same questions: it has all of the memory's modalities and tags, and a
//! key if the memory has one. If none of the nearest does, the novelty is at least a half.

use std::collections::HashSet;

use crate::catalog::{Row, Space};
use crate::contents::Contents;
use crate::index::{self, Cost, Gauge, Hit, Search};
use crate::indexing::Indexes;
use crate::{MemoryId, Metric, Result};

/// The share of the span at which two vectors are unlike. The closest two of some thousand random
/// vectors of a hundred values lie about so far apart. A lower share would let age decide sooner
/// under a tight budget, and a higher one would let chance decide among unrelated memories.
const UNLIKE_OF_SPAN: f32 = 0.55;
/// A span is taken anew once a vector reaches so many times as far.
const SPAN_GROWTH_MAX: f32 = 1.25;

/// How many neighbours each modality offers, and the share of the true nearest among them. Missing
/// the nearest makes a memory look only a little more novel.
const NEIGHBOURS: usize = 4;
const RECALL: f32 = 0.9;

#[derive(Clone, Copy)]
pub(super) struct StandIn {
    /// No memory has the id 0, which stands for none.
    id: MemoryId,
    pub novelty: f32,
    /// Whether it lacks a modality, tag or key of the memory.
    is_partial: bool,
}

impl StandIn {
    const NONE: Self = Self { id: MemoryId(0), novelty: 1.0, is_partial: false };

    pub fn id(self) -> Option<MemoryId> {
        (self.id != Self::NONE.id).then_some(self.id)
    }
}

/// A memory's two best stand-ins.
#[derive(Clone, Copy)]
pub(super) struct Cover {
    pub best: StandIn,
    pub second: StandIn,
}

impl Cover {
    pub const NONE: Self = Self { best: StandIn::NONE, second: StandIn::NONE };

    /// The least that the novelties can be once the best stand-in is lost.
    pub fn without_best(self) -> Self {
        Self { best: self.second, second: StandIn { novelty: self.second.novelty, ..self.best } }
    }

    pub fn consider(&mut self, offer: StandIn) {
        if offer.id == self.best.id {
            return;
        }
        if offer.novelty < self.best.novelty {
            *self = Self { best: offer, second: self.best };
        } else if offer.novelty < self.second.novelty {
            self.second = offer;
        }
    }
}

/// The span of each modality, by its number.
#[derive(Default)]
pub(super) struct Spans(Vec<Span>);

#[derive(Clone, Default)]
struct Span {
    origin: Vec<f32>,
    /// The longest gap from the origin so far, and the one that novelties are measured against.
    farthest: f32,
    in_use: f32,
}

impl Spans {
    /// Widens the spans to hold these memories, and returns whether any has changed.
    pub fn take_in(&mut self, contents: &Contents, ids: &[MemoryId]) -> Result<bool> {
        let (schema, mut vector) = (&contents.catalog.schema, Vec::new());
        self.0.resize(schema.modalities.len(), Span::default());
        for &id in ids {
            for (number, modality) in schema.among(contents.catalog.row(id)?.labels.modalities) {
                if contents.read_if_sound(id, number, &mut vector)? {
                    let span = &mut self.0[number];
                    if span.origin.is_empty() {
                        span.origin.clone_from(&vector);
                    }
                    let gap = gap_between(modality.metric, &span.origin, &vector);
                    span.farthest = span.farthest.max(gap);
                }
            }
        }
        let has_changed = self.0.iter().any(|span| span.farthest > SPAN_GROWTH_MAX * span.in_use);
        if has_changed {
            self.0.iter_mut().for_each(|span| span.in_use = span.farthest);
        }
        Ok(has_changed)
    }

    /// The gap at which two vectors of a modality are unlike.
    fn unlike_gap(&self, modality: usize) -> f32 {
        (UNLIKE_OF_SPAN * self.0[modality].in_use).max(f32::MIN_POSITIVE)
    }
}

/// The straight line between two vectors, after scaling them to length 1 under cosine.
pub(super) fn gap_between(metric: Metric, a: &[f32], b: &[f32]) -> f32 {
    let metric = metric.for_likeness();
    index::to_gap(metric, index::distance(metric, a, b)) as f32
}

/// Finds stand-ins among the memories that have not been removed from it.
pub(super) struct Measurer<'a> {
    contents: &'a Contents,
    indexes: Indexes,
    removed: HashSet<MemoryId>,
}

/// One vector of the memory that is being measured.
struct Probe<'a> {
    modality: usize,
    metric: Metric,
    vector: &'a [f32],
    unlike_gap: f32,
    hits: Vec<Hit>,
    /// It is made for the first neighbour that only another modality has found.
    gauge: Option<Gauge<'a>>,
}

impl<'a> Measurer<'a> {
    pub fn new(contents: &'a Contents, indexes: Indexes) -> Self {
        Self { contents, indexes, removed: HashSet::new() }
    }

    pub fn revision(&self) -> u64 {
        self.contents.catalog.counters.revision
    }

    pub fn has(&self, id: MemoryId) -> bool {
        !self.removed.contains(&id)
    }

    pub fn remove(&mut self, id: MemoryId) {
        self.removed.insert(id);
        self.indexes.remove(&self.contents.catalog, id);
    }

    /// Whether a stand-in that was found for a memory at some commit is still there, and the same.
    pub fn holds(&self, row: &Row, stand_in: StandIn, measured_at: u64) -> bool {
        let Some(id) = stand_in.id() else { return measured_at > 0 };
        let is_same = |other: &Row| {
            other.revision <= measured_at && (stand_in.is_partial || can_stand_in(other, row))
        };
        self.has(id) && self.contents.catalog.row(id).is_ok_and(is_same)
    }

    /// Whether a stand-in may have got other vectors since some commit.
    pub fn is_rewritten(&self, stand_in: StandIn, since: u64) -> bool {
        self.contents.catalog.rows.get(stand_in.id.0).is_some_and(|row| row.revision > since)
    }

    /// The best stand-ins for a memory, and the neighbours that it could itself stand in for.
    ///
    /// Under the dot product, an index finds long vectors before near ones. So the memories that were
    /// written just `beside` it are tried as well, which are where its copies most often lie.
    pub fn measure(
        &self,
        id: MemoryId,
        beside: impl Iterator<Item = MemoryId>,
        spans: &Spans,
    ) -> Result<(Cover, Vec<(MemoryId, StandIn)>)> {
        let (catalog, row) = (&self.contents.catalog, self.contents.catalog.row(id)?);
        let mut vectors = Vec::new();
        for (number, _) in catalog.schema.among(row.labels.modalities) {
            let mut vector = Vec::new();
            if !self.contents.read_if_sound(id, number, &mut vector)? {
                return Ok((Cover::NONE, Vec::new()));
            }
            vectors.push((number, vector));
        }
        let probes = vectors.iter().map(|(number, vector)| self.probe(id, *number, vector, spans));
        let mut probes = probes.collect::<Result<Vec<_>>>()?;
        let mut neighbours: Vec<_> =
            probes.iter().flat_map(|probe| &probe.hits).map(|hit| hit.id).collect();
        if probes.iter().any(|probe| probe.metric == Metric::Dot) {
            neighbours.extend(beside);
        }
        neighbours.sort_unstable();
        neighbours.dedup();

        let (mut cover, mut offers) = (Cover::NONE, Vec::new());
        let mut farthest_partial = None::<StandIn>;
        for &other_id in &neighbours {
            let other = catalog.row(other_id)?;
            let mut sum = 0.0;
            for probe in &mut probes {
                sum += self.novelty(probe, other_id, other)?;
            }
            let novelty = sum / probes.len() as f32;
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
        // True stand-ins may lie just beyond a crowd of partial ones. The farthest of those takes
        // their place, and the memory is measured again when that one goes.
        if let Some(far) = farthest_partial.filter(|far| far.novelty < 1.0)
            && cover.second.id().is_none()
            && neighbours.len() >= NEIGHBOURS
        {
            let guess = StandIn { novelty: f32::midpoint(far.novelty, 1.0), ..far };
            cover = Cover {
                best: if cover.best.id().is_some() { cover.best } else { guess },
                second: guess,
            };
        }
        Ok((cover, offers))
    }

    fn probe<'v>(
        &self,
        id: MemoryId,
        modality: usize,
        vector: &'v [f32],
        spans: &Spans,
    ) -> Result<Probe<'v>> {
        let metric = self.contents.catalog.schema.modalities[modality].metric;
        let unlike_gap = spans.unlike_gap(modality);
        let search = Search {
            vector,
            limit: NEIGHBOURS + 1,
            recall: RECALL,
            distance_max: index::reach(metric, vector, unlike_gap.into()),
            subset: None,
            originals: None,
        };
        let mut hits = match self.indexes.get(Space::new(modality, false)) {
            Some(index) => index.search(&search, &mut Cost::default())?,
            None => Vec::new(),
        };
        hits.retain(|hit| hit.id != id);
        Ok(Probe { modality, metric, vector, unlike_gap, hits, gauge: None })
    }

    /// The novelty of one vector beside another memory.
    fn novelty<'v>(&'v self, probe: &mut Probe<'v>, id: MemoryId, row: &Row) -> Result<f32> {
        let index = self.indexes.get(Space::new(probe.modality, false));
        let Some(index) = index.filter(|_| row.has(probe.modality)) else { return Ok(1.0) };
        let gap = if probe.metric == Metric::Dot {
            // The index knows only the product, which does not tell how near two vectors lie.
            let mut other = Vec::new();
            let is_sound = self.contents.read_if_sound(id, probe.modality, &mut other)?;
            is_sound.then(|| gap_between(probe.metric, probe.vector, &other))
        } else {
            let found = probe.hits.iter().find(|hit| hit.id == id).map(|hit| hit.distance);
            let distance = found.or_else(|| {
                let gauge = probe.gauge.get_or_insert_with(|| index.gauge(probe.vector, 0.0));
                gauge.refine(id, &mut Cost::default()).map(|range| range.distance)
            });
            distance.map(|distance| index::to_gap(probe.metric, distance.max(0.0)) as f32)
        };
        Ok(gap.map_or(1.0, |gap| (gap / probe.unlike_gap).min(1.0)))
    }
}

fn can_stand_in(stand_in: &Row, memory: &Row) -> bool {
    let (own, wanted) = (&stand_in.labels, &memory.labels);
    wanted.modalities & !own.modalities == 0
        && (own.keyed || !wanted.keyed)
        && wanted.tags.iter().all(|tag| own.tags.contains(tag))
}
