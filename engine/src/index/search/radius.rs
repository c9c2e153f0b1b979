//! Keeping a search's radius. This holds the lowest upper bounds among the rows that were measured,
//! as many as hits are wanted. No hit is farther than the highest of them.

use std::collections::BinaryHeap;

use crate::bits::ones;
use crate::index::kernel::{Floats, LANES, Simd};
use crate::index::lowest::{NONE, merged, only, sorted};
use crate::index::metric::sort_key;

pub struct Highs {
    limit: usize,
    count: usize,
    /// The bounds in rising order, for a limit of up to 16. Merging into these takes no branch.
    few: Floats,
    /// The bounds for a larger limit. Each has its sort key in the high half, and the float's bits
    /// in the low half.
    many: BinaryHeap<u64>,
}

impl Highs {
    pub fn new(limit: usize) -> Self {
        Self { limit, count: 0, few: [NONE; LANES], many: BinaryHeap::new() }
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.count >= self.limit
    }

    /// Adds the bounds in some lanes.
    #[inline(always)]
    pub fn add(&mut self, simd: Simd, lanes: u16, highs: Floats) {
        self.count += lanes.count_ones() as usize;
        if self.limit <= LANES {
            self.few = merged(simd, self.few, sorted(simd, only(lanes, highs, NONE)));
        } else {
            ones(lanes.into()).for_each(|lane| self.add_to_heap(highs[lane]));
        }
    }

    fn add_to_heap(&mut self, high: f32) {
        let key = u64::from(sort_key(high)) << 32 | u64::from(high.to_bits());
        if self.many.len() < self.limit {
            self.many.push(key);
        } else if let Some(mut highest) = self.many.peek_mut().filter(|highest| key < **highest) {
            *highest = key;
        }
    }

    /// The highest of the lowest `limit`, if there are that many.
    #[inline(always)]
    pub fn radius(&self) -> Option<f32> {
        let of_heap = self.many.peek().map(|&key| f32::from_bits(key as u32));
        self.is_full().then(|| of_heap.unwrap_or_else(|| self.few[self.limit - 1]))
    }
}
