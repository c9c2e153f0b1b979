//! Measuring rows by their fine codes, and offering the shortlist those that may be hits.

use super::candidates::AHEAD;
use super::cells::Cells;
use super::scorer::{Centre, RegionScorer};
use super::searcher::Searcher;
use super::shortlist::CodeAddress;
use crate::bits::ones;
use crate::index::bits::Bits;
use crate::index::kernel::{LANES, ZEROS, prefetch, vectorised};
use crate::index::lowest::NONE;
use crate::index::range::Range;
use crate::index::table::Slot;

/// Starts to load the first of the rows that [`measure_rows`] will be given.
pub fn prefetch_rows(scorer: &RegionScorer<'_>, slots: &[u32]) {
    let meter = scorer.row_meter();
    for &slot in slots.iter().take(AHEAD) {
        prefetch(&scorer.part.table.slots, slot as usize);
        meter.prefetch(slot);
    }
}

/// Measures `slots`, and offers the shortlist those that may be hits. `centres` must hold the
/// centres of their cells. A `log` is given the score and slot of each row.
pub fn measure_rows(
    scorer: &RegionScorer<'_>,
    searcher: &mut Searcher<'_>,
    centres: &[Centre],
    slots: &[u32],
    mut log: Option<&mut Vec<(f32, u32)>>,
) {
    let table = &*scorer.part.table;
    let scale = scorer.scale;
    let margin = searcher.params.margins.fine;
    searcher.cost.measured += slots.len();
    vectorised(
        #[inline(always)]
        |simd| {
            let (meter, terms) = (scorer.row_meter(), &table.slots[..]);
            for (first, batch) in (0..).step_by(LANES).zip(slots.chunks(LANES)) {
                let mut scores = [NONE; LANES];
                let mut steps = ZEROS;
                let mut float_errors = ZEROS;
                for (lane, &slot) in batch.iter().enumerate() {
                    if let Some(&later) = slots.get(first + lane + AHEAD) {
                        prefetch(terms, later as usize);
                        meter.prefetch(later);
                    }
                    let Slot { cell, bias, step, .. } = terms[slot as usize];
                    let centre = centres[cell as usize];
                    scores[lane] = centre.score + meter.score(simd, slot, [bias, step]);
                    steps[lane] = step;
                    float_errors[lane] = centre.float_error;
                }
                if let Some(log) = &mut log {
                    log.extend(scores.into_iter().zip(batch.iter().copied()));
                }

                let threshold = scale.threshold(searcher.shortlist.gap_max());
                let code_errors = simd.mul(steps, [margin; LANES]);
                let errors =
                    simd.mul_add(code_errors, [threshold.sensitivity; LANES], float_errors);
                let mut lanes = simd.at_most(&simd.sub(scores, errors), threshold.score);
                if lanes == 0 {
                    continue;
                }
                let mut ranges = scale.ranges(scores, code_errors, float_errors);
                // Look for rows that equal the query. One that was offered already is skipped, and
                // any other gets the exact distance 0.
                let suspect_max = if searcher.equal.is_empty() { 0.0 } else { NONE };
                for lane in ones((lanes & simd.at_most(&ranges.lows, suspect_max)).into()) {
                    if searcher.equal.contains(&batch[lane]) {
                        lanes ^= 1 << lane;
                    } else if searcher.fingerprint
                        == Some(table.fingerprints.of_slot[batch[lane] as usize])
                    {
                        ranges.set(lane, Range::exact(0.0));
                    }
                }
                let (part, ids) = (searcher.part_number, &table.ids);
                searcher.shortlist.offer(
                    simd,
                    lanes,
                    &ranges,
                    #[inline(always)]
                    |lane| {
                        (
                            ids.id(terms[batch[lane] as usize].row),
                            CodeAddress { part, slot: batch[lane] },
                        )
                    },
                );
            }
        },
    );
}

/// Measures the centres of rows that were found without a scan of their cells, each centre once.
#[derive(Default)]
pub struct CentreFinder {
    known: Bits,
    missing: Vec<u32>,
}

impl CentreFinder {
    pub fn reset(&mut self, scorer: &RegionScorer<'_>) {
        self.known.reset(scorer.region.cells.len());
    }

    /// Notes that a cell's centre has been measured.
    #[inline(always)]
    pub fn note(&mut self, cell: u32) {
        self.known.insert(cell);
    }

    /// Measures the centres of `slots` that `cells` lacks, and returns how many those were.
    pub fn complete(
        &mut self,
        scorer: &RegionScorer<'_>,
        slots: &[u32],
        cells: &mut Cells,
    ) -> usize {
        let terms = &scorer.part.table.slots[..];
        slots.iter().for_each(|&slot| prefetch(terms, slot as usize));
        prefetch_rows(scorer, slots);
        self.missing.resize(slots.len(), 0);
        let mut len = 0;
        for &slot in slots {
            let cell = terms[slot as usize].cell;
            self.missing[len] = cell;
            len += usize::from(!self.known.contains(cell));
            self.known.insert(cell);
        }
        let missing = &self.missing[..len];
        vectorised(
            #[inline(always)]
            |simd| {
                let meter = scorer.centre_meter();
                let centres = &mut cells.centres[..];
                for (index, &cell) in missing.iter().enumerate() {
                    if let Some(&later) = missing.get(index + AHEAD / 2) {
                        meter.prefetch(later);
                    }
                    centres[cell as usize] = meter.measure(simd, cell);
                }
            },
        );
        len
    }
}
