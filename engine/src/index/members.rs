//! The rows of a table that pass a filter, laid out for many searches with that filter.
//!
//! A scan takes 16 sign codes at a time, whether their rows pass or not. If one row in twenty
//! passes, a cell of 320 rows takes 20 blocks to scan for the sake of 16 members. Once the members'
//! codes are *gathered* into blocks of their own, it takes one. The cells, their centres and the
//! fine codes stay those of the table, so every bound of the search holds as before.

use std::ops::Range;

use bytemuck::Zeroable;

use super::bits::Bits;
use super::codes::signs::{self, block_len};
use super::kernel::{LANES, LinePair};
use super::table::{Region, Table};
use crate::MemoryId;
use crate::bits::ones;

/// If a filter has at most this many members, measuring each is quicker than finding their cells.
pub const MEASURED_MEMBERS_MAX: usize = 160;

pub enum Members {
    /// So few that a search measures each.
    Few(Vec<MemoryId>),
    /// For each region of the table. A tree has none.
    Gathered(Vec<GatheredCodes>),
}

/// The sign codes of the members in one region. Each cell starts a new block, and a *position* is a
/// lane counted through all blocks.
pub struct GatheredCodes {
    /// The positions of each cell's members.
    pub cells: Vec<Range<u32>>,
    pub blocks: Vec<LinePair>,
    /// The slot of each lane of each block.
    pub slots: Vec<[u32; LANES]>,
}

impl Members {
    /// `ids` are the members, and `slots` those of them that are live in the table.
    pub fn new(table: &Table, ids: &[MemoryId], slots: &Bits) -> Self {
        if ids.len() <= MEASURED_MEMBERS_MAX {
            return Self::Few(ids.to_vec());
        }
        let gather = |region| GatheredCodes::new(table, region, slots);
        Self::Gathered(table.regions.iter().map(gather).collect())
    }

    /// The RAM that they take.
    pub fn bytes(&self) -> usize {
        let of_region = |GatheredCodes { cells, blocks, slots }: &GatheredCodes| {
            size_of_val(&cells[..]) + size_of_val(&blocks[..]) + size_of_val(&slots[..])
        };
        match self {
            Self::Few(ids) => size_of_val(&ids[..]),
            Self::Gathered(regions) => regions.iter().map(of_region).sum(),
        }
    }
}

impl GatheredCodes {
    fn new(table: &Table, region: &Region, members: &Bits) -> Self {
        let (mut cells, mut block_count) = (Vec::with_capacity(region.cells.len()), 0);
        for cell in &region.cells {
            let (first, count) = (block_count * LANES, members.count_in(cell.slots()));
            cells.push(first as u32..(first + count) as u32);
            block_count += count.div_ceil(LANES);
        }

        let block_len = block_len(table.format.dimensions);
        let mut blocks = vec![LinePair::zeroed(); block_count * block_len];
        let mut slots = vec![[0; LANES]; block_count];
        for (cell, positions) in region.cells.iter().zip(&cells) {
            let (sources, mut position) = (table.blocks_of(cell), positions.start as usize);
            for (first, window) in members.windows(cell.slots()) {
                for slot in ones(window).map(|bit| first + bit as u32) {
                    let own = (slot - cell.first_slot) as usize;
                    let source = &sources[own / LANES * block_len..][..block_len];
                    let target = &mut blocks[position / LANES * block_len..][..block_len];
                    signs::copy(source, own % LANES, target, position % LANES);
                    slots[position / LANES][position % LANES] = slot;
                    position += 1;
                }
            }
        }
        Self { cells, blocks, slots }
    }
}
