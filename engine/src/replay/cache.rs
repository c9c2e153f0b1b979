//! A bounded cache of the values of steps.
//!
//! A step's number is never reused and its values never change, so the cache is never stale. A step
//! has one slot, its number modulo the cache's length, and takes it only if no step that is still
//! kept is in it. Draws are spread over the whole log, so evicting one step for another would cost a
//! copy and gain nothing. A log of four times the cache thus has a quarter of its reads from RAM.

use super::records::Records;
use crate::index::Aligned;

/// The cache is filled this many bytes at a time, so that a few batches are enough to warm it.
const FILL_BYTES: usize = 64 << 10;

pub(super) struct StepCache {
    /// The size of a step's values. Its final observation, if any, is not cached.
    content_bytes: usize,
    /// The number of each slot's step plus one, so that zero marks an empty slot.
    tags: Aligned<u64>,
    values: Aligned<u8>,
}

impl StepCache {
    pub fn new(content_bytes: usize, slots: usize) -> Self {
        let (tags, values) = (Aligned::zeroed(slots), Aligned::zeroed(slots * content_bytes));
        Self { content_bytes, tags, values }
    }

    /// How many slots a cache of at most `bytes_max` has, for a log of at most `steps` steps.
    pub fn slots_within(bytes_max: usize, content_bytes: usize, steps: u64) -> usize {
        (steps as usize).min(bytes_max / (size_of::<u64>() + content_bytes))
    }

    pub fn slots(&self) -> usize {
        self.tags.len()
    }

    #[inline]
    pub fn get(&self, number: u64) -> Option<&[u8]> {
        let slot = self.slot(number).filter(|slot| self.tags[*slot] == number + 1)?;
        Some(&self.values[slot * self.content_bytes..][..self.content_bytes])
    }

    /// Caches a step and its neighbours where there is room, and says whether the step is cached.
    /// The steps before `first_kept` have left the log.
    #[inline]
    pub fn load(&mut self, number: u64, first_kept: u64, records: &mut Records<'_>) -> bool {
        if self.free_slot(number, first_kept).is_some() {
            let count = records.steps_in(FILL_BYTES);
            let first = number - number % count;
            for (number, content) in records.around(number, first..first + count) {
                if let Some(slot) = self.free_slot(number, first_kept) {
                    let bytes = self.content_bytes;
                    self.values[slot * bytes..][..bytes].copy_from_slice(&content[..bytes]);
                    self.tags[slot] = number + 1;
                }
            }
        }
        self.get(number).is_some()
    }

    fn slot(&self, number: u64) -> Option<usize> {
        (number as usize).checked_rem(self.slots())
    }

    fn free_slot(&self, number: u64, first_kept: u64) -> Option<usize> {
        self.slot(number).filter(|slot| self.tags[*slot] <= first_kept)
    }
}
