//! Writes the codes of cells and their rows.
//!
//! A row's score is its centre's score plus that of its own code, so a row's bias leaves out its
//! centre's. Under L2 the bias also makes the estimate exact for a query that equals the row. The
//! error then grows with the distance, and the codes are at their best for the rows that matter.

use bytemuck::Zeroable;

use super::cell_rows;
use super::kmeans::Group;
use super::points::Points;
use super::split::{Piece, split};
use crate::Metric;
use crate::index::centres::Centres;
use crate::index::codes::fine::{self, Levels};
use crate::index::codes::signs::{self, block_len};
use crate::index::codes::{CodeFormat, Offset};
use crate::index::kernel::{Floats, LANES, LinePair, Simd, ZEROS};
use crate::index::metric::Point;
use crate::index::scale::FLOAT_ERROR;
use crate::index::table::{Cell, Slot};

/// Some encoded cells and their rows, numbered from 0 until they are added to the table.
#[derive(Default)]
pub struct EncodedCells {
    /// A cell without rows is nested.
    pub cells: Vec<Cell>,
    pub centre_levels: Vec<Levels>,
    pub centre_terms: Vec<[f32; 2]>,
    /// The rising rows of each nested cell.
    pub nested: Vec<Vec<u32>>,
    pub slots: Vec<Slot>,
    pub fingerprints: Vec<u64>,
    pub blocks: Vec<LinePair>,
    pub levels: Vec<Levels>,
    pub extra: Vec<u8>,
}

/// Encodes the cells of one region.
pub struct CellEncoder<'a> {
    format: &'a CodeFormat,
    /// For the dot product, the rotated direction of the origin.
    origin_direction: Option<Vec<Floats>>,
    pub region_rows: usize,
    pub cell_rows_max: usize,
    can_go_deeper: bool,
}

impl<'a> CellEncoder<'a> {
    pub fn new(
        format: &'a CodeFormat,
        origin: &[f32],
        region_rows: usize,
        can_go_deeper: bool,
    ) -> Self {
        let origin_direction = (format.metric == Metric::Dot).then(|| {
            let mut offset = Offset::default();
            format.offset(Point::new(Metric::Dot, origin), 0.0, origin, &mut offset);
            offset.direction.to_vec()
        });
        let cell_rows_max = 2 * cell_rows(region_rows);
        Self { format, origin_direction, region_rows, cell_rows_max, can_go_deeper }
    }

    /// Whether a group of `rows` may become a nested region. It must be smaller than this region,
    /// or the nesting would never end.
    pub fn may_nest(&self, rows: usize) -> bool {
        self.can_go_deeper && rows < self.region_rows
    }

    /// Cuts the points into cells, and encodes those.
    pub fn encode(&self, points: &Points) -> EncodedCells {
        let mut batch = EncodedCells::default();
        batch.levels.reserve(points.rows.len() * points.chunks);
        for piece in split(points, self) {
            self.add_cell(Simd::best(), points, piece, &mut batch);
        }
        batch
    }

    /// Makes one nested cell of some `members` of a group, which are positions among its rows.
    pub fn nest(&self, group: &Group, members: &[u32]) -> EncodedCells {
        let squares = members.iter().map(|&member| group.squares[member as usize]);
        let radius = squares.fold(0.0, f32::max).sqrt();
        let mut centre = vec![ZEROS; group.centre.len()];
        let simd = Simd::best();
        fine::add_decoded(simd, &group.centre, group.step, &mut centre);
        let bias = self.centre_bias(simd, &centre);
        let away = simd.dot(&centre, &centre).sqrt();
        let cell = Cell { radius, alignment: 1.0, extent: away + radius, ..Cell::default() };
        EncodedCells {
            cells: vec![cell],
            centre_levels: group.centre.clone(),
            centre_terms: vec![[bias, group.step]],
            nested: vec![group.rows_of(members)],
            ..EncodedCells::default()
        }
    }

    fn centre_bias(&self, simd: Simd, centre: &[Floats]) -> f32 {
        simd.dot(self.origin_direction.as_deref().unwrap_or(centre), centre)
    }

    fn add_cell(&self, simd: Simd, points: &Points, piece: Piece, batch: &mut EncodedCells) {
        let Piece { mut members, mean: mut centre, is_nested, alignment } = piece;
        let step = Centres::snap(simd, &mut centre, grow(&mut batch.centre_levels, points.chunks));
        batch.centre_terms.push([self.centre_bias(simd, &centre), step]);
        let fingerprint = |member: u32| points.fingerprints[member as usize];
        let mut cell = Cell {
            first_slot: batch.slots.len() as u32,
            first_block: (batch.blocks.len() / block_len(self.format.dimensions)) as u32,
            holds_copies: members
                .iter()
                .all(|&member| fingerprint(member) == fingerprint(members[0]))
                .into(),
            ..Cell::default()
        };
        let mut square_max = 0f32;
        if is_nested {
            for &member in &members {
                square_max = square_max.max(simd.squared_distance(points.get(member), &centre));
            }
            batch.nested.push(members.iter().map(|&member| points.rows[member as usize]).collect());
        } else {
            cell.len = members.len() as u32;
            members.sort_by_cached_key(|&member| fingerprint(member));
            let mut offset = centre.clone();
            for (index, &member) in members.iter().enumerate() {
                let point = points.get(member);
                offset.copy_from_slice(point);
                simd.add_scaled(&mut offset, -1.0, &centre);
                let square = simd.dot(&offset, &offset);
                let [bias, step] = self.add_row(simd, &offset, point, square, index % LANES, batch);
                let row = points.rows[member as usize];
                let cell = batch.cells.len() as u32;
                batch.slots.push(Slot { row, cell, bias, step });
                batch.fingerprints.push(fingerprint(member));
                square_max = square_max.max(square);
            }
        }
        // The smallest term stands for squares that are too small for an `f32`.
        let radius = square_max.sqrt() + 1e-17;
        cell.extent = simd.dot(&centre, &centre).sqrt() + radius;
        cell.radius = radius + FLOAT_ERROR * cell.extent;
        let alignment_min = (self.format.dimensions as f32).sqrt().recip();
        cell.alignment = alignment.max(alignment_min);
        batch.cells.push(cell);
    }

    /// Adds the codes of a `point` at `offset` from its centre, and returns the fine code's terms.
    fn add_row(
        &self,
        simd: Simd,
        offset: &[Floats],
        point: &[Floats],
        square: f32,
        lane: usize,
        batch: &mut EncodedCells,
    ) -> [f32; 2] {
        let along_origin = self.origin_direction.as_ref().map(|origin| simd.dot(origin, offset));
        let bias = |point_dot_code: f32| along_origin.unwrap_or(2.0 * point_dot_code - square);
        let block_len = block_len(self.format.dimensions);
        if lane == 0 {
            grow(&mut batch.blocks, block_len);
        }
        let last_block = batch.blocks.len() - block_len;
        signs::encode(simd, offset, point, &bias, &mut batch.blocks[last_block..], lane);

        let levels = grow(&mut batch.levels, offset.len());
        let step = fine::encode(simd, offset, levels);
        let bias = bias(step * simd.dot_bytes(point, levels));
        let extra = grow(&mut batch.extra, CodeFormat::extra_bytes(self.format.dimensions));
        fine::encode_extra(simd, offset, step, extra);
        [bias, step]
    }
}

/// Appends `count` zeros, and returns them.
fn grow<T: Zeroable + Clone>(items: &mut Vec<T>, count: usize) -> &mut [T] {
    let start = items.len();
    items.resize(start + count, T::zeroed());
    &mut items[start..]
}
