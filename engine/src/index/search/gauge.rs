//! The distances from one vector to any rows of an index, for rankings that mix them with other
//! things. It reads RAM alone.

use super::Scratch;
use super::refine::Refiner;
use crate::MemoryId;
use crate::index::Cost;
use crate::index::bits::ones;
use crate::index::codes::Format;
use crate::index::codes::signs::{self, block_len};
use crate::index::kernel::{Floats, LANES, Simd, vectorised};
use crate::index::metric::{Point, to_gap};
use crate::index::part::{Original, Part};
use crate::index::probe::{Margins, Probe, Range, Scale};
use crate::index::table::{Cell, Region};

pub(crate) struct Gauge<'a> {
    format: &'a Format,
    query: Point<'a>,
    margins: Margins,
    parts: Vec<&'a Part>,
    loose: &'a [Original],
    /// For each part and row, after a sweep: a lower bound, or infinity if it is dead or too far.
    lows: Vec<Vec<Floats>>,
    scratch: Option<Box<Scratch>>,
}

impl<'a> Gauge<'a> {
    /// A lower bound may be too high with the chance `miss`. With 0, all bounds are sure.
    pub(in crate::index) fn new(
        format: &'a Format,
        (parts, loose): (Vec<&'a Part>, &'a [Original]),
        vector: &'a [f32],
        miss: f32,
    ) -> Self {
        let (query, margins) = (Point::new(format.metric, vector), Margins::new(format, miss));
        Self {
            format,
            query,
            margins,
            parts,
            loose,
            lows: Vec::new(),
            scratch: Some(Scratch::take()),
        }
    }

    /// The distance of a memory, as finely as RAM gives it. `None` if the index does not hold it.
    pub fn measure(&mut self, id: MemoryId, cost: &mut Cost) -> Option<Range> {
        cost.measured += 1;
        let Some((part, slot)) =
            self.parts.iter().find_map(|&part| Some((part, part.live_slot(id)?)))
        else {
            return self.measure_loose(id).map(Range::exact);
        };
        let Scratch { probes, decoded, .. } = self.scratch.as_deref_mut()?;
        let Self { format, query, margins, .. } = *self;
        Some(Refiner { format, query, margins, probes, decoded }.measure(part, slot))
    }

    /// Starts to load what [`Gauge::measure`] needs.
    pub fn prefetch(&self, id: MemoryId) {
        for part in &self.parts {
            if let Some(slot) = part.table.slot(id) {
                part.table.prefetch(slot);
                crate::index::kernel::prefetch_run(part.table.extra_of(slot));
            }
        }
    }

    fn measure_loose(&self, id: MemoryId) -> Option<f32> {
        let original = self.loose.iter().find(|original| original.id == id)?;
        Some(self.query.distance(original.point(self.format.metric)))
    }

    /// Finds a lower bound for each row that may be within `radius`.
    pub fn sweep(&mut self, radius: f32, cost: &mut Cost) {
        let Some(scratch) = self.scratch.as_deref_mut() else { return };
        let (format, gap_max) = (self.format, to_gap(self.format.metric, radius.next_up()));
        self.lows.clear();
        for &part in &self.parts {
            let mut lows = vec![[f32::INFINITY; LANES]; part.table.len().div_ceil(LANES)];
            let mut regions = vec![&part.table.regions[0]];
            while let Some(region) = regions.pop() {
                let probe = scratch.probes.get(format, self.query, &region.origin);
                let scale = probe.scale(format.metric, region.unit, self.margins);
                let sweep =
                    Sweep { format, part, region, probe: &probe, scale, margins: self.margins };
                vectorised(
                    #[inline(always)]
                    |simd| sweep.run(simd, gap_max, lows.as_flattened_mut(), &mut regions, cost),
                );
            }
            self.lows.push(lows);
        }
    }

    /// The lower bound that the sweep found for a memory.
    #[inline]
    pub fn low(&self, id: MemoryId) -> f32 {
        for (part, lows) in self.parts.iter().zip(&self.lows) {
            // A memory that was updated has a dead row in one part, and a live one in another.
            let low = part.table.ids.row(id).map(|row| lows.as_flattened()[row as usize]);
            if let Some(low) = low.filter(|low| *low < f32::INFINITY) {
                return low;
            }
        }
        self.measure_loose(id).unwrap_or(f32::INFINITY)
    }

    /// How many runs the rows of the sweep make. The last are the newest.
    pub fn runs(&self) -> usize {
        self.lows.iter().map(|lows| lows.len().div_ceil(RUN_CHUNKS)).sum::<usize>() + 1
    }

    /// Adds to `found` the memories of one run whose lower bounds are at most what `limit` gives
    /// for their first and last id.
    pub fn run_within(
        &self,
        mut run: usize,
        mut limit: impl FnMut(MemoryId, MemoryId) -> f32,
        found: &mut Vec<(MemoryId, f32)>,
    ) {
        for (part, lows) in self.parts.iter().zip(&self.lows) {
            let Some(lows) = lows.chunks(RUN_CHUNKS).nth(run) else {
                run -= lows.len().div_ceil(RUN_CHUNKS);
                continue;
            };
            let (ids, last_row) = (&part.table.ids, part.table.len() as u32 - 1);
            let firsts = ((run * RUN_CHUNKS * LANES) as u32..).step_by(64);
            return vectorised(
                #[inline(always)]
                |simd| {
                    for (lows, first) in lows.chunks(64 / LANES).zip(firsts) {
                        let limit =
                            limit(ids.id(first), ids.id(last_row.min(first + 63))).min(f32::MAX);
                        for (lows, first) in lows.iter().zip((first..).step_by(LANES)) {
                            let lanes = ones(simd.at_most(lows, limit).into());
                            found.extend(
                                lanes.map(|lane| (ids.id(first + lane as u32), lows[lane])),
                            );
                        }
                    }
                },
            );
        }
        found.extend(self.loose.iter().map(|original| (original.id, self.low(original.id))));
    }
}

/// A run has 1,024 rows.
const RUN_CHUNKS: usize = 64;

impl Drop for Gauge<'_> {
    fn drop(&mut self) {
        if let Some(scratch) = self.scratch.take() {
            scratch.give_back();
        }
    }
}

/// A pass over all the cells of one region.
struct Sweep<'a, 'p> {
    format: &'a Format,
    part: &'a Part,
    region: &'a Region,
    probe: &'p Probe,
    scale: Scale,
    margins: Margins,
}

impl<'a> Sweep<'a, '_> {
    /// Adds to `nested` the regions that may hold a row within `gap_max`.
    #[inline(always)]
    fn run(
        &self,
        simd: Simd,
        gap_max: f64,
        lows: &mut [f32],
        nested: &mut Vec<&'a Region>,
        cost: &mut Cost,
    ) {
        let (region, scale) = (self.region, &self.scale);
        cost.cells += region.cells.len();
        cost.measured += region.cells.len();
        for (number, cell) in region.cells.iter().enumerate() {
            let direction = &self.probe.multiplier;
            let score = region.centres.score(simd, direction, scale.weights, number);
            let score = score - scale.float_error(cell.extent);
            let (gap, radius) = (scale.gap(score), f64::from(cell.radius) * scale.stretch);
            if gap - radius > gap_max {
                continue;
            } else if cell.nested != 0 {
                nested.push(&self.part.table.regions[cell.nested as usize]);
            } else {
                cost.scanned += cell.len as usize;
                self.bound_rows(simd, cell, score, gap + radius, lows);
            }
        }
    }

    /// No row of the cell has a longer gap than `gap_max`.
    #[inline(always)]
    fn bound_rows(
        &self,
        simd: Simd,
        cell: &Cell,
        centre_score: f32,
        gap_max: f64,
        lows: &mut [f32],
    ) {
        let (table, lookup, scale) = (&*self.part.table, &self.probe.lookup, &self.scale);
        let noise = self.margins.signs * scale.sign_noise(lookup, &scale.limit(gap_max));
        let blocks = table.blocks_of(cell).chunks_exact(block_len(self.format.dimensions));
        for (block, first) in blocks.zip(cell.slots().step_by(LANES)) {
            let estimates = scale.weights.estimates(simd, lookup, block);
            let scores = simd.mul_add(signs::terms(block)[1], [-noise; LANES], estimates);
            let distances = scale.distances(simd.add(scores, [centre_score; LANES]));
            let rows = (cell.slots().end - first).min(LANES as u32);
            for lane in ones(self.part.live.window(first, rows)) {
                lows[table.slots[first as usize + lane].row as usize] = distances[lane];
            }
        }
    }
}
