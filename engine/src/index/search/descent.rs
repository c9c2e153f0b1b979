//! Searching a table that is a [`KdTree`]: depth first, and the nearest box first.

use super::searcher::Searcher;
use super::shortlist::CodeAddress;
use crate::bits::ones;
use crate::index::kernel::{LANES, Simd, vectorised};
use crate::index::lowest::NONE;
use crate::index::part::Part;
use crate::index::range::Range;
use crate::index::tree::{KdTree, LEVELS_MAX, Values};

pub fn descend(searcher: &mut Searcher<'_>, part: &Part, tree: &KdTree) {
    let query = KdTree::values_of(searcher.query);
    let top = tree.height() - 1;
    vectorised(
        #[inline(always)]
        |simd| {
            // For each level, the node on the way down, and the squared gaps to its boxes that
            // have not been entered.
            let mut path = [(0, [NONE; LANES]); LEVELS_MAX];
            let mut level = top + 1;
            let mut square_max = tree.square_max(searcher.shortlist.gap_max());
            let mut entered = Some(0);
            let square_min = tree.square_min(&query);
            loop {
                match entered {
                    Some(leaf) if level == 0 => {
                        visit_leaf(simd, searcher, part, tree, &query, leaf, square_max);
                        square_max = tree.square_max(searcher.shortlist.gap_max());
                    }
                    Some(node) => {
                        level -= 1;
                        let squares = tree.box_squares(simd, &query, level, node);
                        path[level] = (node, simd.add(squares, [square_min; LANES]));
                        searcher.cost.cells += LANES;
                    }
                    None if level == top => return,
                    None => level += 1,
                }
                let (node, squares) = &mut path[level];
                let nearest = simd.at_most(squares, simd.least(*squares).min(square_max));
                entered = ones(nearest.into()).next().map(|lane| {
                    squares[lane] = NONE;
                    *node * LANES + lane
                });
            }
        },
    );
}

/// Offers the shortlist the rows of a leaf that are within `square_max` and pass the filter.
#[inline(always)]
fn visit_leaf(
    simd: Simd,
    searcher: &mut Searcher<'_>,
    part: &Part,
    tree: &KdTree,
    query: &Values,
    leaf: usize,
    square_max: f32,
) {
    if searcher.filter.wants_listing() {
        searcher.filter.list(part);
    }
    let first = (leaf * LANES) as u32;
    let allowed =
        searcher.filter.members().unwrap_or(&part.live).window(first, LANES as u32) as u16;
    if allowed == 0 {
        return;
    }
    searcher.cost.measured += allowed.count_ones() as usize;
    let squares = tree.leaf_squares(simd, query, leaf);
    let lanes = searcher.filter.passing(part, first, simd.at_most(&squares, square_max) & allowed);
    if lanes == 0 {
        return;
    }
    let mut ranges = tree.ranges(simd, squares);
    // A row that equals the query must come before all that are merely very near.
    for lane in ones((lanes & simd.at_most(&ranges.lows, 0.0)).into()) {
        ranges.set(lane, Range::exact(tree.distance(searcher.query, first + lane as u32)));
    }
    let number = searcher.part_number;
    searcher.shortlist.offer(
        simd,
        lanes,
        &ranges,
        #[inline(always)]
        |lane| {
            let slot = first + lane as u32;
            (part.table.id(slot), CodeAddress { part: number, slot })
        },
    );
}
