//! Bit-for-bit copies, among the rows and between a row and a query.
//!
//! A query that equals a row finds it here, whatever the search does, and knows without a read
//! that its distance is zero. Copies lie side by side in the slots.

use super::kernel::prefetch;

/// Tells bit-for-bit copies of a vector from other vectors.
pub fn fingerprint(vector: &[f32]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(vector))
}

pub struct Fingerprints {
    pub of_slot: Vec<u64>,
    /// A hash table with linear probing, of the first slot of each fingerprint. An entry is 0, or
    /// some bits of the fingerprint above slot + 1.
    entries: Vec<u32>,
    slot_mask: u32,
}

impl Fingerprints {
    pub fn new(of_slot: Vec<u64>) -> Self {
        const AHEAD: usize = 16;
        let len = of_slot.len();
        let slot_mask = ((len + 1).next_power_of_two() - 1) as u32;
        let mut table = Self { of_slot, entries: vec![0; len + len / 2 + 1], slot_mask };
        for slot in 0..len {
            table.prefetch(table.of_slot[(slot + AHEAD).min(len - 1)]);
            let print = table.of_slot[slot];
            if let Err(free) = table.find(print) {
                table.entries[free] = print as u32 & !slot_mask | (slot as u32 + 1);
            }
        }
        table
    }

    /// The run of slots that have this fingerprint.
    pub fn slots(&self, print: u64) -> impl Iterator<Item = u32> {
        let first = self.find(print).unwrap_or(self.of_slot.len() as u32);
        let slots = first..self.of_slot.len() as u32;
        slots.take_while(move |&slot| self.of_slot[slot as usize] == print)
    }

    pub fn prefetch(&self, print: u64) {
        prefetch(&self.entries, self.home(print));
    }

    /// The first slot with this fingerprint, or else the free entry where it belongs.
    fn find(&self, print: u64) -> Result<u32, usize> {
        let mut at = self.home(print);
        while self.entries[at] != 0 {
            let entry = self.entries[at];
            let slot = (entry & self.slot_mask) - 1;
            if (entry ^ print as u32) & !self.slot_mask == 0 && self.of_slot[slot as usize] == print
            {
                return Ok(slot);
            }
            at = if at + 1 < self.entries.len() { at + 1 } else { 0 };
        }
        Err(at)
    }

    fn home(&self, print: u64) -> usize {
        (((print >> 32) * self.entries.len() as u64) >> 32) as usize
    }
}
