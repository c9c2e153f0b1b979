//! Writing a table to a file and reading it back: a header, each region, and then the arrays of the
//! rows as they lie in RAM.

use std::io::{self, Read, Write};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice, cast_slice_mut};

use super::build::{LINKED_ROWS_MIN, cell_rows};
use super::calibration::Calibration;
use super::centres::Centres;
use super::codes::CodeFormat;
use super::codes::signs::block_len;
use super::fingerprints::Fingerprints;
use super::ids::Ids;
use super::kernel::{Aligned, LANES, LinePair};
use super::links::{NeighbourLinks, Plane};
use super::table::{self, Cell, Region, Slot, Table};
use super::tree::{BOXED_COLUMNS, KdTree};
use crate::Metric;

const _: () = assert!(cfg!(target_endian = "little"), "the arrays are stored little-endian");

/// Identifies the layout. A file that starts with anything else is not read, and its table is built
/// again.
const MARK: [u8; 8] = *b"cells-01";

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct TableHeader {
    rows: u32,
    /// A table without regions is a tree.
    regions: u32,
    blocks: u32,
    has_links: u32,
    calibration: Calibration,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RegionHeader {
    unit: f64,
    cells: u32,
    slots: u32,
}

impl Table {
    /// About how many bytes [`Table::write`] gives for `rows` rows. It errs high, unless most
    /// rows lie in small knots of near-copies.
    pub fn bytes_estimate(rows: usize, width: usize) -> u64 {
        // Cells come out smaller than planned, and some are nested.
        let dimensions = CodeFormat::dimensions(width);
        let cells = 2 * rows / cell_rows(rows) + 1;
        let regions = cells / 8 + 1;
        let block = block_len(dimensions) * size_of::<LinePair>();
        let parts = [
            (1, MARK.len() + size_of::<TableHeader>()),
            (regions, size_of::<RegionHeader>() + 4 * width + block),
            (cells, size_of::<Cell>() + 8 + dimensions + block / LANES + block / 2),
            (rows, 8 + 8 + size_of::<Slot>() + dimensions + CodeFormat::extra_bytes(dimensions)),
            (rows / LANES + 1, block),
            (
                if rows < LINKED_ROWS_MIN { 0 } else { rows },
                NeighbourLinks::stride(rows) * size_of::<Plane>(),
            ),
        ];
        parts.iter().map(|&(count, size)| count as u64 * size as u64).sum()
    }

    /// The caller adds the checksum.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let header = TableHeader {
            rows: self.len() as u32,
            regions: self.regions.len() as u32,
            blocks: (self.blocks.len() / block_len(self.format.dimensions)) as u32,
            has_links: self.links.is_some().into(),
            calibration: self.calibration,
        };
        let mut write = |arrays: &[&[u8]]| arrays.iter().try_for_each(|bytes| out.write_all(bytes));
        write(&[&MARK, bytes_of(&header)])?;
        for Region { origin, unit, slots, cells, centres, .. } in &self.regions {
            let header =
                RegionHeader { unit: *unit, cells: cells.len() as u32, slots: slots.len() as u32 };
            write(&[
                bytes_of(&header),
                cast_slice(origin),
                cast_slice(cells),
                cast_slice(&centres.terms),
                cast_slice(&centres.levels),
                cast_slice(&centres.blocks),
            ])?;
        }
        let ids: Vec<u64> = self.ids.iter().map(|id| id.0).collect();
        write(&[
            cast_slice(&ids),
            cast_slice(&self.slots),
            cast_slice(&self.fingerprints.of_slot),
            cast_slice(&self.blocks),
            cast_slice(&self.levels),
            &self.extra,
            self.links.as_ref().map_or(&[], |links| cast_slice(&links.planes)),
            self.tree.as_ref().map_or(&[], |tree| cast_slice(&tree.columns)),
            self.tree.as_ref().map_or(&[], |tree| cast_slice(&tree.leaves)),
        ])
    }

    /// Whether a table that starts with these bytes has the layout that [`Table::read`] takes.
    pub fn has_current_layout(start: [u8; 8]) -> bool {
        start == MARK
    }

    /// Reads the `bytes` that [`Table::write`] gave. A file of another layout gives `Unsupported`.
    /// Arbitrary bytes give either `InvalidData` or a table that is safe to search, and never make
    /// this allocate much more than `bytes`.
    pub fn read(
        metric: Metric,
        width: usize,
        input: &mut dyn Read,
        bytes: u64,
    ) -> io::Result<Self> {
        let format = Arc::new(CodeFormat::new(metric, width));
        let mut input = Input { input, left: bytes };
        if !Self::has_current_layout(input.one()?) {
            return Err(io::Error::new(io::ErrorKind::Unsupported, "an index of another layout"));
        }
        let header: TableHeader = input.one()?;
        let mut regions: Vec<Region> = Vec::new();
        for _ in 0..header.regions {
            let first_slot = regions.last().map_or(0, |region| region.slots.end);
            regions.push(read_region(&mut input, &format, first_slot)?);
        }
        let rows = header.rows as usize;
        let ids: Vec<u64> = input.vec(rows)?;
        check(ids.is_sorted_by(|a, b| a < b), "ids")?;
        let (ids, slots) = (Ids::new(ids), input.vec(rows)?);
        let slot_of_row = table::invert(&slots).ok_or_else(|| invalid("rows"))?;
        if regions.is_empty() {
            let tree = read_tree(&mut input, &format, rows)?;
            let table = Self::of_tree(format, ids, slots, slot_of_row, tree);
            return check(input.left == 0, "length").map(|()| table);
        }
        check_cells(&regions, &slots, header.blocks)?;
        let linked_slots = regions[0].slots.end;
        let table = Self {
            ids,
            regions,
            slots,
            slot_of_row,
            fingerprints: Fingerprints::new(input.vec(rows)?),
            blocks: input.aligned(header.blocks as usize * block_len(format.dimensions))?,
            levels: input.aligned(rows * format.chunks())?,
            extra: input.aligned(rows * CodeFormat::extra_bytes(format.dimensions))?,
            links: (header.has_links != 0)
                .then(|| read_links(&mut input, linked_slots, rows))
                .transpose()?,
            calibration: header.calibration,
            tree: None,
            format,
        };
        check(input.left == 0, "length").map(|()| table)
    }
}

fn read_region(input: &mut Input<'_>, format: &CodeFormat, first_slot: u32) -> io::Result<Region> {
    let RegionHeader { unit, cells, slots } = input.one()?;
    let origin: Vec<f32> = input.vec(format.width)?;
    let is_sound = origin.iter().all(|value| value.abs() < 1e16) && (1e-50..1e20).contains(&unit);
    check(is_sound, "origin")?;
    let slots = first_slot..first_slot.checked_add(slots).ok_or_else(|| invalid("length"))?;
    let cells = input.vec(cells as usize)?;
    let mut centres = Centres::new(format.dimensions);
    centres.terms = input.vec(cells.len())?;
    centres.levels.extend_from_slice(&input.vec(cells.len() * format.chunks())?);
    centres.blocks = input.vec(cells.len().div_ceil(LANES) * block_len(format.dimensions))?;
    Ok(Region::new(origin.into(), unit, slots, cells, centres))
}

fn read_tree(input: &mut Input<'_>, format: &CodeFormat, slots: usize) -> io::Result<KdTree> {
    let CodeFormat { metric, width, .. } = *format;
    check(slots > 0 && KdTree::suits(metric, width), "regions")?;
    let columns: Vec<u32> = input.vec(width.min(BOXED_COLUMNS))?;
    check(columns.iter().all(|&column| (column as usize) < width), "columns")?;
    let leaves = input.aligned(slots.div_ceil(LANES) * width)?;
    KdTree::new(metric, width, slots, leaves, columns).ok_or_else(|| invalid("rows"))
}

/// Reads the links of a table of `slots`. Only the first `linked` slots may link, and only to each
/// other.
fn read_links(input: &mut Input<'_>, linked: u32, slots: usize) -> io::Result<NeighbourLinks> {
    let links = NeighbourLinks::new(input.aligned(slots * NeighbourLinks::stride(slots))?, slots);
    let highest = (0..linked).map(|slot| links.get(slot).into_iter().fold(0, u32::max)).max();
    check(highest.is_none_or(|highest| highest < linked), "links").map(|()| links)
}

/// Checks that the cells hold each slot once, and that the regions make a tree that is not deep.
fn check_cells(regions: &[Region], slots: &[Slot], blocks: u32) -> io::Result<()> {
    let mut next_slot = 0;
    let mut next_block = 0;
    let mut depths = vec![0];
    for (region_number, region) in regions.iter().enumerate() {
        let depth = *depths.get(region_number).ok_or_else(|| invalid("regions"))?;
        for (number, cell) in (0..).zip(&region.cells) {
            let is_next =
                (cell.first_slot, cell.first_block) == (next_slot as u32, next_block as u32);
            let own = slots.get(next_slot..next_slot + cell.len as usize).filter(|_| is_next);
            check(own.is_some_and(|own| own.iter().all(|slot| slot.cell == number)), "cells")?;
            check(
                (0.0..=1.0).contains(&cell.alignment)
                    && [cell.radius, cell.extent].iter().all(|size| (0.0..=1e6).contains(size)),
                "cells",
            )?;
            next_slot += cell.len as usize;
            next_block += cell.blocks();
            if cell.nested != 0 {
                check(cell.nested as usize == depths.len() && depth < table::DEPTH_MAX, "regions")?;
                depths.push(depth + 1);
            }
        }
        check(next_slot == region.slots.end as usize, "cells")?;
    }
    check(
        (next_slot, next_block, depths.len()) == (slots.len(), blocks as usize, regions.len()),
        "cells",
    )
}

fn check(is_sound: bool, part: &str) -> io::Result<()> {
    if is_sound { Ok(()) } else { Err(invalid(part)) }
}

fn invalid(part: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("bad {part} in an index"))
}

/// A reader that checks each length against the bytes that are left, before it allocates.
struct Input<'a> {
    input: &'a mut dyn Read,
    left: u64,
}

impl Input<'_> {
    fn one<T: Pod>(&mut self) -> io::Result<T> {
        Ok(self.vec(1)?[0])
    }

    fn vec<T: Pod>(&mut self, len: usize) -> io::Result<Vec<T>> {
        self.claim(len * size_of::<T>())?;
        let mut items = bytemuck::zeroed_vec(len);
        self.input.read_exact(cast_slice_mut(&mut items)).map(|()| items)
    }

    fn aligned<T: Pod>(&mut self, len: usize) -> io::Result<Aligned<T>> {
        self.claim(len * size_of::<T>())?;
        let mut items = Aligned::zeroed(len);
        self.input.read_exact(cast_slice_mut(&mut items)).map(|()| items)
    }

    fn claim(&mut self, bytes: usize) -> io::Result<()> {
        self.left = self.left.checked_sub(bytes as u64).ok_or_else(|| invalid("length"))?;
        Ok(())
    }
}
