//! Bit-for-bit copies, among the rows and between a row and a query.
//!
//! A query that equals a row finds it here, whatever the search does, and knows without a read
//! that its distance is zero. Copies lie side by side within a cell.

use super::kernel::prefetch;

/// Tells bit-for-bit copies of a vector from other vectors.
pub fn fingerprint_of(vector: &[f32]) -> u64 {
    twox_hash::XxHash3_64::oneshot(bytemuck::cast_slice(vector))
}

/// A lookup gives up after this many entries. Only forged fingerprints collide so often, and they
/// then replace each other.
const PROBES_MAX: usize = 512;

pub struct Fingerprints {
    pub of_slot: Vec<u64>,
    /// A hash table with linear probing, from a fingerprint to its first slot. An entry is 0 if it
    /// is free. Otherwise the bits of `slot_mask` hold the slot plus 1, and the others are from the
    /// fingerprint.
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
            let fingerprint = table.of_slot[slot];
            if let Err(free) = table.find(fingerprint) {
                table.entries[free] = fingerprint as u32 & !slot_mask | (slot as u32 + 1);
            }
        }
        table
    }

    /// The first run of slots that have this fingerprint.
    pub fn slots(&self, fingerprint: u64) -> impl Iterator<Item = u32> {
        let first = self.find(fingerprint).unwrap_or(self.of_slot.len() as u32);
        let slots = first..self.of_slot.len() as u32;
        slots.take_while(move |&slot| self.of_slot[slot as usize] == fingerprint)
    }

    pub fn prefetch(&self, fingerprint: u64) {
        prefetch(&self.entries, self.home(fingerprint));
    }

    /// The first slot with this fingerprint, or else the free entry where it belongs.
    fn find(&self, fingerprint: u64) -> Result<u32, usize> {
        let mut at = self.home(fingerprint);
        for _ in 0..PROBES_MAX {
            let entry = self.entries[at];
            if entry == 0 {
                break;
            }
            let slot = (entry & self.slot_mask) - 1;
            if (entry ^ fingerprint as u32) & !self.slot_mask == 0
                && self.of_slot[slot as usize] == fingerprint
            {
                return Ok(slot);
            }
            at = if at + 1 < self.entries.len() { at + 1 } else { 0 };
        }
        Err(at)
    }

    fn home(&self, fingerprint: u64) -> usize {
        (((fingerprint >> 32) * self.entries.len() as u64) >> 32) as usize
    }
}
