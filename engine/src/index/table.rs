//! The codes of a fixed set of memories, grouped into cells.
//!
//! A *cell* holds some tens of rows that lie together, each coded as its offset from the cell's
//! centre. A *region* holds cells, each centre coded as its offset from the region's origin. Most
//! rows are in the first region. A group that is very tight, such as the frames of a parked camera,
//! gets a *nested* region with an origin of its own, and so codes that are as precise at its small
//! scale as the others are at theirs. Nested regions can hold nested regions.
//!
//! A *row* is a place among the rising ids. A *slot* is a place in the codes, where each cell's
//! rows lie together.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::calibration::{Calibration, Reach};
use super::centres::Centres;
use super::codes::CodeFormat;
use super::codes::fine::Levels;
use super::codes::signs::{self, block_len};
use super::fingerprints::{Fingerprints, fingerprint_of};
use super::ids::Ids;
use super::kernel::{Aligned, Floats, LANES, LinePair, ZEROS};
use super::links::NeighbourLinks;
use super::tree::KdTree;
use crate::MemoryId;

/// Regions are nested no deeper than this.
pub const DEPTH_MAX: usize = 12;

/// An immutable, calibrated index of a fixed set of memories.
pub(crate) struct Table {
    pub(super) format: Arc<CodeFormat>,
    pub(super) ids: Ids,
    /// A nested region comes after the one that holds it.
    pub(super) regions: Vec<Region>,
    pub(super) slots: Vec<Slot>,
    pub(super) slot_of_row: Vec<u32>,
    /// The sign codes. Each cell starts a new block.
    pub(super) blocks: Aligned<LinePair>,
    /// The fine codes and their extra bits, slot by slot.
    pub(super) levels: Aligned<Levels>,
    pub(super) extra: Aligned<u8>,
    pub(super) fingerprints: Fingerprints,
    pub(super) links: Option<NeighbourLinks>,
    pub(super) calibration: Calibration,
    /// A table that has a tree has no regions, codes or fingerprints.
    pub(super) tree: Option<KdTree>,
}

pub struct Region {
    /// Tables that share an origin also share the work of rotating a query.
    pub origin: Arc<[f32]>,
    pub origin_fingerprint: u64,
    /// The length of the longest offset. All lengths within the region are in this unit.
    pub unit: f64,
    /// The slots of its own cells, those of nested regions left out.
    pub slots: Range<u32>,
    pub cells: Vec<Cell>,
    pub centres: Centres,
    /// For each block of centres, their cells' shapes and the scales of their sign codes.
    pub shapes: Vec<(Shapes, Floats)>,
}

/// What the [pruning rule](super::search::PruningRule) needs of 16 cells, side by side.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Shapes {
    pub alignments: Floats,
    pub radii: Floats,
    /// A cell gets this reach even if the rule's is less.
    pub reaches_min: Floats,
}

impl Shapes {
    pub const ZERO: Self = Self { alignments: ZEROS, radii: ZEROS, reaches_min: ZEROS };

    #[inline(always)]
    pub fn set(&mut self, lane: usize, cell: &Cell, reach_min: f32) {
        self.alignments[lane] = cell.alignment;
        self.radii[lane] = cell.radius;
        // A nested cell is judged by its radius alone, since its region has a rule of its own.
        self.reaches_min[lane] = if cell.nested == 0 { reach_min } else { Reach::SURE.0 };
    }
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Cell {
    pub first_slot: u32,
    pub len: u32,
    pub first_block: u32,
    /// The region that holds the rows, or 0 if the cell does.
    pub nested: u32,
    /// No row is farther from the centre.
    pub radius: f32,
    /// The typical cosine between the offsets of two of its rows, which is one over the root of
    /// the number of dimensions that they fill. In any one direction, the rows extend about this
    /// share of the radius.
    pub alignment: f32,
    /// No row is farther from the origin. The rounding of floats grows with this.
    pub extent: f32,
    /// 1 if all its rows are bit-for-bit copies, in the order of their ids.
    pub holds_copies: u32,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Slot {
    pub row: u32,
    /// Its cell's number within its region.
    pub cell: u32,
    /// The terms of its fine code.
    pub bias: f32,
    pub step: f32,
}

impl Cell {
    pub fn slots(&self) -> Range<u32> {
        self.first_slot..self.first_slot + self.len
    }

    pub fn blocks(&self) -> usize {
        (self.len as usize).div_ceil(LANES)
    }
}

impl Region {
    pub fn new(
        origin: Arc<[f32]>,
        unit: f64,
        slots: Range<u32>,
        cells: Vec<Cell>,
        centres: Centres,
    ) -> Self {
        let shapes = |(cells, block): (&[Cell], _)| {
            let mut shapes = Shapes::ZERO;
            cells.iter().enumerate().for_each(|(lane, cell)| shapes.set(lane, cell, f32::MIN));
            (shapes, signs::terms(block)[1])
        };
        let shapes = cells.chunks(LANES).zip(centres.each_block()).map(shapes).collect();
        Self {
            origin_fingerprint: fingerprint_of(&origin),
            origin,
            unit,
            slots,
            cells,
            centres,
            shapes,
        }
    }
}

impl Table {
    /// Below this many vectors, a file of their codes saves too little to be worth writing.
    pub const ROWS_MIN: usize = 1024;

    pub(super) fn of_tree(
        format: Arc<CodeFormat>,
        ids: Ids,
        slots: Vec<Slot>,
        slot_of_row: Vec<u32>,
        tree: KdTree,
    ) -> Self {
        Self {
            format,
            ids,
            regions: Vec::new(),
            slots,
            slot_of_row,
            blocks: Aligned::zeroed(0),
            levels: Aligned::zeroed(0),
            extra: Aligned::zeroed(0),
            fingerprints: Fingerprints::new(Vec::new()),
            links: None,
            calibration: Calibration::default(),
            tree: Some(tree),
        }
    }

    /// The origin of the first region. A tree has none.
    pub(super) fn origin(&self) -> Option<&Arc<[f32]>> {
        self.regions.first().map(|region| &region.origin)
    }

    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    #[inline(always)]
    pub(super) fn id(&self, slot: u32) -> MemoryId {
        self.ids.id(self.slots[slot as usize].row)
    }

    #[inline(always)]
    pub(super) fn slot(&self, id: MemoryId) -> Option<u32> {
        Some(self.slot_of_row[self.ids.row(id)? as usize])
    }

    /// The number of the region that holds a slot.
    #[inline(always)]
    pub(super) fn region_of(&self, slot: u32) -> usize {
        self.regions.partition_point(|region| region.slots.end <= slot)
    }

    /// All the blocks of a cell.
    #[inline(always)]
    pub(super) fn blocks_of(&self, cell: &Cell) -> &[LinePair] {
        let len = block_len(self.format.dimensions);
        &self.blocks[cell.first_block as usize * len..][..cell.blocks() * len]
    }

    #[inline(always)]
    pub(super) fn levels_of(&self, slot: u32) -> &[Levels] {
        let chunks = self.format.chunks();
        &self.levels[slot as usize * chunks..][..chunks]
    }

    pub(super) fn extra_of(&self, slot: u32) -> &[u8] {
        let bytes = CodeFormat::extra_bytes(self.format.dimensions);
        &self.extra[slot as usize * bytes..][..bytes]
    }
}

/// For each row, its slot. `None` unless the slots hold each row exactly once.
pub fn invert(slots: &[Slot]) -> Option<Vec<u32>> {
    let mut slot_of_row = vec![u32::MAX; slots.len()];
    for (number, slot) in (0..).zip(slots) {
        *slot_of_row.get_mut(slot.row as usize).filter(|old| **old == u32::MAX)? = number;
    }
    Some(slot_of_row)
}
