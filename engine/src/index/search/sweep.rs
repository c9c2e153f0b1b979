//! Giving every row of a table that may be near enough a lower bound for its distance.
//!
//! The bounds go into an array by row, in which dead rows and those that are too far are left
//! alone.

use super::rule::PruningRule;
use super::scorer::RegionScorer;
use crate::bits::ones;
use crate::index::Cost;
use crate::index::calibration::Reach;
use crate::index::kernel::{Floats, LANES, Simd, vectorised};
use crate::index::lowest::only;
use crate::index::margins::Margins;
use crate::index::metric::Point;
use crate::index::part::Part;
use crate::index::scale::Bounder;
use crate::index::table::{Cell, Slot};
use crate::index::tree::KdTree;

/// A pass over all the cells of one region.
pub struct Sweep<'a> {
    scorer: RegionScorer<'a>,
    bounder: Bounder,
}

impl<'a> Sweep<'a> {
    pub fn new(scorer: RegionScorer<'a>, margins: Margins) -> Self {
        let bounder = scorer.scale.bounder(&scorer.probe.lookup, margins.signs);
        Self { scorer, bounder }
    }

    /// Bounds the rows of the cells that may hold one within `gap_max`, and returns the nested
    /// regions that may.
    pub fn run(&self, gap_max: f64, reach: Reach, lows: &mut [f32], cost: &mut Cost) -> Vec<usize> {
        let (region, mut nested) = (self.scorer.region, Vec::new());
        let (centre_lows, nearest) = self.scorer.measure_all_centres();
        cost.cells += region.cells.len();
        cost.measured += region.cells.len();
        let rule = PruningRule::new(&self.scorer.scale, gap_max, nearest, reach);
        let blocks = centre_lows.iter().zip(&region.shapes).zip(region.cells.chunks(LANES));
        vectorised(
            #[inline(always)]
            |simd| {
                for ((centre_lows, (shapes, _)), cells) in blocks {
                    for lane in ones(rule.admits(simd, *centre_lows, shapes).into()) {
                        let cell = &cells[lane];
                        if cell.nested != 0 {
                            nested.push(cell.nested as usize);
                        }
                        cost.scanned += cell.len as usize;
                        self.bound_rows(simd, cell, centre_lows[lane], lows);
                    }
                }
            },
        );
        nested
    }

    #[inline(always)]
    fn bound_rows(&self, simd: Simd, cell: &Cell, centre_low: f32, lows: &mut [f32]) {
        let part = self.scorer.part;
        let estimator = self.scorer.estimator();
        let blocks = part.table.blocks_of(cell).chunks_exact(estimator.block_len());
        let slots = part.table.slots[cell.first_slot as usize..][..cell.len as usize].chunks(LANES);
        for ((block, slots), first) in blocks.zip(slots).zip(cell.slots().step_by(LANES)) {
            let (estimates, scales) = estimator.estimate(simd, block, centre_low);
            store(part, first, slots, self.bounder.bounds(simd, estimates, scales), lows);
        }
    }
}

/// Bounds all rows of a table that is a tree.
pub fn sweep_tree(part: &Part, tree: &KdTree, query: Point<'_>, lows: &mut [f32]) {
    let query = KdTree::values_of(query);
    vectorised(
        #[inline(always)]
        |simd| {
            for (leaf, slots) in part.table.slots.chunks(LANES).enumerate() {
                let bounds = tree.ranges(simd, tree.leaf_squares(simd, &query, leaf)).lows;
                store(part, (leaf * LANES) as u32, slots, bounds, lows);
            }
        },
    );
}

/// Stores the bounds of up to 16 `slots`, which start at slot number `first`.
#[inline(always)]
fn store(part: &Part, first: u32, slots: &[Slot], bounds: Floats, lows: &mut [f32]) {
    let live = part.live.window(first, slots.len() as u32) as u16;
    for (slot, bound) in slots.iter().zip(only(live, bounds, f32::INFINITY)) {
        lows[slot.row as usize] = bound;
    }
}
