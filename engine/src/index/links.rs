//! Links from each row to its nearest rows in other cells.
//!
//! Where rows fill many dimensions, as text embeddings do, a query's neighbours are strewn over
//! hundreds of cells. But they are also each other's neighbours. A search can then scan a few
//! cells, and reach the hits in the others along the links of the hits that it has. Only a table
//! whose searches would scan many rows gets links.

use super::kernel::{Aligned, prefetch};

/// The most links that a row has.
pub const DEGREE: usize = 16;

/// The slots that a row links to. Unused places come last, and hold the row's own slot.
pub type LinkList = [u32; DEGREE];

/// One byte of each slot of a list.
pub type Plane = [u8; DEGREE];

/// A list for each slot. A slot's number is stored in as few bytes as the table's size allows.
pub struct NeighbourLinks {
    /// For each list, the plane of the lowest bytes first.
    pub planes: Aligned<Plane>,
    stride: usize,
}

impl NeighbourLinks {
    /// How many planes each list has in a table of `slots` slots.
    pub fn stride(slots: usize) -> usize {
        (slots.max(2) - 1).ilog2() as usize / 8 + 1
    }

    /// `planes` has [`NeighbourLinks::stride`] for each of the `slots`.
    pub fn new(planes: Aligned<Plane>, slots: usize) -> Self {
        Self { planes, stride: Self::stride(slots) }
    }

    /// Links for a table of `slots`, with every list empty.
    pub fn none(slots: usize) -> Self {
        let mut links = Self::new(Aligned::zeroed(slots * Self::stride(slots)), slots);
        (0..slots as u32).for_each(|slot| links.set(slot, &[slot; DEGREE]));
        links
    }

    #[inline(always)]
    pub fn get(&self, slot: u32) -> LinkList {
        let mut list = [0; DEGREE];
        for plane in self.planes[slot as usize * self.stride..][..self.stride].iter().rev() {
            for (other, &byte) in list.iter_mut().zip(plane) {
                *other = *other << 8 | u32::from(byte);
            }
        }
        list
    }

    pub fn set(&mut self, slot: u32, list: &LinkList) {
        let planes = &mut self.planes[slot as usize * self.stride..][..self.stride];
        for (number, plane) in planes.iter_mut().enumerate() {
            *plane = list.map(|other| (other >> (8 * number)) as u8);
        }
    }

    /// Adds a link, unless it is there or the list is full.
    pub fn add(&mut self, slot: u32, other: u32) {
        let mut list = self.get(slot);
        if let Some(place) = list.iter().position(|&old| old == slot || old == other) {
            list[place] = other;
            self.set(slot, &list);
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, slot: u32) {
        prefetch(&self.planes, slot as usize * self.stride);
        prefetch(&self.planes, (slot as usize + 1) * self.stride - 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_every_slot_in_the_fewest_bytes() {
        for (slots, bytes) in [(256, 1), (257, 2), (65_536, 2), (65_537, 3)] {
            let (mut links, last) = (NeighbourLinks::none(slots), slots as u32 - 1);
            [last, 9, last].into_iter().for_each(|other| links.add(3, other));
            assert_eq!(links.get(3)[..3], [last, 9, 3]);
            assert_eq!(links.get(last), [last; DEGREE]);
            assert_eq!(size_of_val(&*links.planes), slots * DEGREE * bytes);
        }
    }
}
