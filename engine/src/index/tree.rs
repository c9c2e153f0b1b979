//! A k-d tree of the vectors themselves, for narrow rows that fill few dimensions.
//!
//! Positions, or a table in which a few columns are far larger than the rest, need no codes. Their
//! floats take no more room, and a box around some rows rules nearly all the others out for sure.
//!
//! A *leaf* holds 16 slots, column by column, so that one pass gives all 16 distances. A *node*
//! holds the boxes of 16 leaves, or of 16 nodes of the level below. The children of node n are 16n
//! to 16n + 15, so there are no pointers. 50,000 rows make levels of 196, 13 and 1 nodes. Boxes
//! span only the few columns that vary most, and one box around all rows serves for the others.
//!
//! Distances are summed in `f32`, and come with a range that covers the rounding.

use std::array::from_fn;

use super::kernel::{Aligned, Buffer, Floats, LANES, Simd, ZEROS};
use super::metric::Point;
use super::range::Ranges;
use crate::Metric;

/// Up to this width, a row's floats take no more room than its codes would.
pub const WIDTH_MAX: usize = 36;

/// How many columns have bounds in a box.
pub const BOXED_COLUMNS: usize = 8;

/// Enough levels for any number of slots.
pub const LEVELS_MAX: usize = 7;

/// The most that summing in `f32` changes a gap, as a share of it.
const SUM_ERROR: f32 = 3e-6;

/// A row or a query, with zeros beyond its width.
pub type Values = [f32; WIDTH_MAX];

pub struct KdTree {
    metric: Metric,
    width: usize,
    /// The columns of each leaf in turn. These are the vectors as the user gave them.
    pub leaves: Aligned<Floats>,
    /// For each leaf, the factors that scale its rows as the metric asks.
    scales: Buffer<Floats>,
    /// The columns that the boxes span. A narrow row has fewer than [`BOXED_COLUMNS`].
    pub columns: Vec<u32>,
    /// The lows and highs of all rows in the columns that have no boxes. The boxed columns are
    /// unbounded here.
    others: [Values; 2],
    /// The lowest level first. For each node and column, the lows and the highs of 16 boxes.
    levels: Vec<Buffer<[Floats; 2]>>,
}

impl KdTree {
    pub fn suits(metric: Metric, width: usize) -> bool {
        metric != Metric::Dot && width <= WIDTH_MAX
    }

    /// Builds the boxes over `leaves`, which hold `slots` rows, at least one. Returns `None` if a
    /// vector is so short that its scale does not fit an `f32`.
    pub fn new(
        metric: Metric,
        width: usize,
        slots: usize,
        leaves: Aligned<Floats>,
        columns: Vec<u32>,
    ) -> Option<Self> {
        let (scales, levels) = Default::default();
        let others = [[f32::MAX; WIDTH_MAX], [f32::MIN; WIDTH_MAX]];
        let mut tree = Self { metric, width, leaves, scales, columns, others, levels };
        tree.scales.set_len(slots.div_ceil(LANES));
        let mut level = tree.empty_level(tree.scales.len());
        for slot in 0..slots {
            let row = tree.row(slot);
            let scale = Some(Point::new(metric, &row[..width]).scale as f32)
                .filter(|scale| scale.is_normal())?;
            tree.scales.as_flattened_mut()[slot] = scale;
            let bounds = tree.columns.iter().map(|&column| [scale * row[column as usize]; 2]);
            tree.widen(&mut level, slot / LANES, bounds);
            let [lows, highs] = &mut tree.others;
            for ((low, high), value) in lows.iter_mut().zip(highs).zip(row) {
                *low = low.min(scale * value);
                *high = high.max(scale * value);
            }
        }
        for &column in &tree.columns {
            tree.others[0][column as usize] = f32::MIN;
            tree.others[1][column as usize] = f32::MAX;
        }
        while level.len() > tree.columns.len() {
            let nodes = level.chunks(tree.columns.len());
            let mut above = tree.empty_level(nodes.len());
            for (child, node) in nodes.enumerate() {
                let bounds = node.iter().map(|[lows, highs]| {
                    [
                        lows.iter().fold(f32::MAX, |a, &b| a.min(b)),
                        highs.iter().fold(f32::MIN, |a, &b| a.max(b)),
                    ]
                });
                tree.widen(&mut above, child, bounds);
            }
            tree.levels.push(std::mem::replace(&mut level, above));
        }
        tree.levels.push(level);
        Some(tree)
    }

    /// The nodes for some `boxes`, each of which is infinitely far from everything.
    fn empty_level(&self, boxes: usize) -> Buffer<[Floats; 2]> {
        let mut level = Buffer::default();
        level.set_len(boxes.div_ceil(LANES) * self.columns.len());
        level.fill([[f32::INFINITY; LANES], [f32::NEG_INFINITY; LANES]]);
        level
    }

    /// Widens one box of a level to hold a low and a high for each column.
    fn widen(
        &self,
        level: &mut [[Floats; 2]],
        number: usize,
        bounds: impl Iterator<Item = [f32; 2]>,
    ) {
        let node = &mut level[number / LANES * self.columns.len()..];
        let lane = number % LANES;
        for ([lows, highs], [low, high]) in node.iter_mut().zip(bounds) {
            lows[lane] = lows[lane].min(low);
            highs[lane] = highs[lane].max(high);
        }
    }

    pub fn height(&self) -> usize {
        self.levels.len()
    }

    fn row(&self, slot: usize) -> Values {
        let mut row = [0.0; WIDTH_MAX];
        for (value, column) in row.iter_mut().zip(self.leaf(slot / LANES)) {
            *value = column[slot % LANES];
        }
        row
    }

    #[inline(always)]
    fn leaf(&self, leaf: usize) -> &[Floats] {
        &self.leaves[leaf * self.width..][..self.width]
    }

    /// The true distance of a slot.
    pub fn distance(&self, query: Point<'_>, slot: u32) -> f32 {
        query.distance(Point::new(self.metric, &self.row(slot as usize)[..self.width]))
    }

    /// A point as the other methods take it: scaled as its metric asks.
    pub fn values_of(point: Point<'_>) -> Values {
        let mut values = [0.0; WIDTH_MAX];
        for (value, &given) in values.iter_mut().zip(point.vector) {
            *value = (f64::from(given) * point.scale) as f32;
        }
        values
    }

    /// The least that the columns without boxes add to any squared gap. It is above 0 if the query
    /// has a value that no row comes near.
    #[inline(always)]
    pub fn square_min(&self, query: &Values) -> f32 {
        let [lows, highs] = &self.others;
        // Plain comparisons vectorise better than `max`, which has to care for NaN.
        let excess = |a: f32, b: f32| if a - b > 0.0 { a - b } else { 0.0 };
        let gaps: Values = from_fn(|at| excess(lows[at], query[at]) + excess(query[at], highs[at]));
        let mut sums = [0.0; 4];
        for gaps in gaps.as_chunks::<4>().0 {
            sums = from_fn(|at| sums[at] + gaps[at] * gaps[at]);
        }
        sums.iter().sum()
    }

    /// The squared gaps to the 16 boxes of a node, in the boxed columns.
    #[inline(always)]
    pub fn box_squares(&self, simd: Simd, query: &Values, level: usize, node: usize) -> Floats {
        let boxes = &self.levels[level][node * self.columns.len()..];
        let mut squares = ZEROS;
        for (&[lows, highs], &column) in boxes.iter().zip(&self.columns) {
            let value = [query[column as usize]; LANES];
            let gaps = simd.max(simd.max(simd.sub(lows, value), simd.sub(value, highs)), ZEROS);
            squares = simd.mul_add(gaps, gaps, squares);
        }
        squares
    }

    /// The squared gaps to the 16 slots of a leaf.
    #[inline(always)]
    pub fn leaf_squares(&self, simd: Simd, query: &Values, leaf: usize) -> Floats {
        let scales = simd.sub(ZEROS, self.scales[leaf]);
        let mut squares = [ZEROS; 2];
        for (&column, &value) in self.leaf(leaf).iter().zip(query) {
            let gaps = simd.mul_add(column, scales, [value; LANES]);
            // Two sums take turns, so that neither waits for its last addition.
            squares = [squares[1], simd.mul_add(gaps, gaps, squares[0])];
        }
        simd.add(squares[0], squares[1])
    }

    /// The most that a gap is off, however short it is: by squares that are too small for an
    /// `f32`, and under cosine by scaling the row and the query.
    #[inline(always)]
    fn error_min(&self) -> f32 {
        if self.metric == Metric::Cosine { 3e-7 } else { 1e-18 }
    }

    /// No row within `gap_max` has a greater square, nor has a box that holds one.
    #[inline(always)]
    pub fn square_max(&self, gap_max: f64) -> f32 {
        ((gap_max as f32 + self.error_min()) * (1.0 + SUM_ERROR)).powi(2).min(f32::MAX)
    }

    /// The distances that some squared gaps stand for.
    #[inline(always)]
    pub fn ranges(&self, simd: Simd, squares: Floats) -> Ranges {
        let gaps = simd.sqrt(squares);
        let errors = simd.mul_add(gaps, [SUM_ERROR; LANES], [self.error_min(); LANES]);
        let mut all = [gaps, simd.max(simd.sub(gaps, errors), ZEROS), simd.add(gaps, errors)];
        if self.metric == Metric::Cosine {
            for gaps in &mut all {
                *gaps = simd.mul(simd.mul(*gaps, *gaps), [0.5; LANES]);
            }
        }
        let [distances, lows, highs] = all;
        Ranges { distances, lows, highs }
    }
}
