//! Measuring the distance from one vector to any row of an index, from RAM alone. A
//! [blend](crate::recall) uses this to combine several modalities.

use super::refine::Refiner;
use super::scorer::RegionScorer;
use super::sweep::{Sweep, sweep_tree};
use super::{Scratch, ScratchGuard};
use crate::bits::ones;
use crate::index::Cost;
use crate::index::codes::CodeFormat;
use crate::index::fingerprints::fingerprint_of;
use crate::index::kernel::{Floats, LANES, prefetch, prefetch_run, vectorised};
use crate::index::margins::Margins;
use crate::index::metric::Point;
use crate::index::part::{Original, Part};
use crate::index::range::{Range, gap_max};
use crate::index::table::Slot;
use crate::{MemoryId, Metric};

pub(crate) struct DistanceComputer<'a> {
    format: &'a CodeFormat,
    query: Point<'a>,
    fingerprint: u64,
    miss: f32,
    margins: Margins,
    parts: Vec<&'a Part>,
    buffered: &'a [Original],
    /// For each part and row, after a sweep: a lower bound, or infinity if it is dead or too far.
    lows: Vec<Vec<Floats>>,
    guard: ScratchGuard,
}

impl<'a> DistanceComputer<'a> {
    /// A lower bound may be too high with the chance `miss`. With 0, all bounds are sure.
    pub(in crate::index) fn new(
        format: &'a CodeFormat,
        parts: Vec<&'a Part>,
        buffered: &'a [Original],
        vector: &'a [f32],
        miss: f32,
    ) -> Self {
        let query = Point::new(format.metric, vector);
        let margins = Margins::new(format, miss);
        Self {
            format,
            query,
            fingerprint: fingerprint_of(vector),
            miss,
            margins,
            parts,
            buffered,
            lows: Vec::new(),
            guard: ScratchGuard::new(),
        }
    }

    /// The distance of a memory by its fine code. `None` if the index does not hold it.
    pub fn measure(&mut self, id: MemoryId, cost: &mut Cost) -> Option<Range> {
        cost.measured += 1;
        let Some((part, slot)) = self.find(id) else {
            return self.measure_buffered(id).map(Range::exact);
        };
        if let Some(tree) = &part.table.tree {
            return Some(Range::exact(tree.distance(self.query, slot)));
        }
        let table = &*part.table;
        let Slot { cell, bias, step, .. } = part.table.slots[slot as usize];
        let scorer = self.scorer(part, table.region_of(slot));
        let (centre, own) = vectorised(
            #[inline(always)]
            |simd| {
                let centre = scorer.centre_meter().measure(simd, cell);
                (centre, scorer.row_meter().score(simd, slot, [bias, step]))
            },
        );
        Some(scorer.scale.range(centre.score + own, self.margins.fine * step, centre.float_error))
    }

    fn scorer(&mut self, part: &'a Part, region: usize) -> RegionScorer<'a> {
        RegionScorer::new(part, region, &mut self.guard.scratch().probes, self.query, self.margins)
    }

    /// As [`measure`](Self::measure), but as finely as RAM allows.
    pub fn refine(&mut self, id: MemoryId, cost: &mut Cost) -> Option<Range> {
        cost.measured += 1;
        let Some((part, slot)) = self.find(id) else {
            return self.measure_buffered(id).map(Range::exact);
        };
        let is_equal =
            part.table.fingerprints.of_slot.get(slot as usize) == Some(&self.fingerprint);
        if is_equal && self.format.metric != Metric::Dot {
            return Some(Range::exact(0.0));
        }
        let Self { format, query, margins, .. } = *self;
        let Scratch { probes, decoded, .. } = self.guard.scratch();
        Some(Refiner { format, query, margins, probes, decoded }.measure(part, slot))
    }

    /// Starts to load what [`DistanceComputer::measure`] needs.
    pub fn prefetch(&self, id: MemoryId) {
        if let Some((part, slot)) = self.find(id).filter(|(part, _)| part.table.tree.is_none()) {
            prefetch(&part.table.slots, slot as usize);
            prefetch_run(part.table.levels_of(slot));
        }
    }

    fn find(&self, id: MemoryId) -> Option<(&'a Part, u32)> {
        self.parts.iter().find_map(|&part| Some((part, part.live_slot(id)?)))
    }

    fn measure_buffered(&self, id: MemoryId) -> Option<f32> {
        let original = self.buffered.iter().find(|original| original.id == id)?;
        Some(self.query.distance(original.point(self.format.metric)))
    }

    /// Finds a lower bound for each row that may be within `radius`.
    pub fn sweep(&mut self, radius: f32, cost: &mut Cost) {
        let gap_max = gap_max(self.format.metric, radius);
        self.lows.clear();
        for part in self.parts.clone() {
            let mut lows = vec![[f32::INFINITY; LANES]; part.table.len().div_ceil(LANES)];
            if let Some(tree) = &part.table.tree {
                sweep_tree(part, tree, self.query, lows.as_flattened_mut());
                cost.measured += part.len;
            }
            let reach = part.table.calibration.reach(usize::MAX, self.miss);
            let mut regions = if part.table.tree.is_none() { vec![0] } else { Vec::new() };
            while let Some(region) = regions.pop() {
                let sweep = Sweep::new(self.scorer(part, region), self.margins);
                regions.extend(sweep.run(gap_max, reach, lows.as_flattened_mut(), cost));
            }
            self.lows.push(lows);
        }
    }

    /// Adds to each memory's sum `weight` times its lower bound from the sweep.
    pub fn add_lows(&self, weight: f64, sums: &mut [(MemoryId, f64)]) {
        let low_in = |part: usize, id: MemoryId| match self.parts[part].table.ids.row(id) {
            Some(row) => self.lows[part].as_flattened()[row as usize],
            None => f32::INFINITY,
        };
        // Memories that follow each other are nearly always in one part.
        let mut part = 0;
        for (id, sum) in sums {
            let mut low = if self.parts.is_empty() { f32::INFINITY } else { low_in(part, *id) };
            if low == f32::INFINITY {
                // A memory that was updated has a dead row in one part, and a live one in another.
                match (0..self.parts.len()).find(|&other| low_in(other, *id) < f32::INFINITY) {
                    Some(other) => (part, low) = (other, low_in(other, *id)),
                    None => low = self.measure_buffered(*id).unwrap_or(f32::INFINITY),
                }
            }
            *sum += weight * f64::from(low);
        }
    }

    /// The number of runs in which [`run_within`](Self::run_within) gives out the swept rows. The
    /// last runs are the newest, and the very last is the buffer.
    pub fn runs(&self) -> usize {
        self.lows.iter().map(|lows| lows.len().div_ceil(RUN_CHUNKS)).sum::<usize>() + 1
    }

    /// Adds to `found` the memories of one run that may be near enough, each with `weight` times
    /// its lower bound. For each 64 rows, `limit` is given their first and last id, and returns the
    /// highest bound that is of interest.
    pub fn run_within(
        &self,
        mut run: usize,
        mut limit: impl FnMut(MemoryId, MemoryId) -> f32,
        weight: f64,
        found: &mut Vec<(MemoryId, f64)>,
    ) {
        const STRETCH: usize = 4 * LANES;
        for (part, lows) in self.parts.iter().zip(&self.lows) {
            let Some(lows) = lows.chunks(RUN_CHUNKS).nth(run) else {
                run -= lows.len().div_ceil(RUN_CHUNKS);
                continue;
            };
            let (ids, end) = (&part.table.ids, part.table.len());
            let firsts = (run * RUN_CHUNKS * LANES..).step_by(STRETCH);
            return vectorised(
                #[inline(always)]
                |simd| {
                    for (lows, first) in lows.chunks(STRETCH / LANES).zip(firsts) {
                        let id = |place: usize| ids.id((first + place) as u32);
                        let limit = limit(id(0), id(STRETCH.min(end - first) - 1)).min(f32::MAX);
                        let mut within = 0;
                        for (chunk, lows) in lows.iter().enumerate() {
                            within |= u64::from(simd.at_most(lows, limit)) << (chunk * LANES);
                        }
                        for place in ones(within) {
                            found.push((id(place), weight * f64::from(lows.as_flattened()[place])));
                        }
                    }
                },
            );
        }
        let start = found.len();
        found.extend(self.buffered.iter().map(|original| (original.id, 0.0)));
        self.add_lows(weight, &mut found[start..]);
    }
}

/// A run has 1,024 rows.
const RUN_CHUNKS: usize = 64;
