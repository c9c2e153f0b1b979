//! A bitmap over the slots of a table, for its live rows and for a filter's members.

use std::ops::Range;

#[derive(Clone, Default)]
pub struct Bits(Vec<u64>);

impl Bits {
    pub fn empty(slots: usize) -> Self {
        let mut bits = Self::default();
        bits.reset(slots);
        bits
    }

    /// Empties the set, and makes room for `slots` slots.
    pub fn reset(&mut self, slots: usize) {
        self.0.clear();
        // A spare word lets `window` read past the last slot.
        self.0.resize(slots / 64 + 2, 0);
    }

    #[inline(always)]
    pub fn contains(&self, slot: u32) -> bool {
        self.0[slot as usize / 64] >> (slot % 64) & 1 == 1
    }

    /// The bits of the first `count` slots from `first`. `count` is from 1 to 64.
    #[inline(always)]
    pub fn window(&self, first: u32, count: u32) -> u64 {
        let word = first as usize / 64;
        let both = u128::from(self.0[word + 1]) << 64 | u128::from(self.0[word]);
        (both >> (first % 64)) as u64 & u64::MAX >> (64 - count)
    }

    /// The bits of `slots`, up to 64 at a time, each word with its first slot.
    #[inline(always)]
    pub fn windows(&self, slots: Range<u32>) -> impl Iterator<Item = (u32, u64)> {
        let starts = slots.clone().step_by(64);
        starts.map(move |first| (first, self.window(first, (slots.end - first).min(64))))
    }

    #[inline(always)]
    pub fn any_in(&self, slots: Range<u32>) -> bool {
        self.windows(slots).fold(0, |any, (_, window)| any | window) != 0
    }

    #[inline(always)]
    pub fn count_in(&self, slots: Range<u32>) -> usize {
        let mut count = 0;
        for (_, window) in self.windows(slots) {
            count += window.count_ones() as usize;
        }
        count
    }

    #[inline(always)]
    pub fn insert(&mut self, slot: u32) {
        self.0[slot as usize / 64] |= 1 << (slot % 64);
    }

    #[inline(always)]
    pub fn insert_all(&mut self, slots: Range<u32>) {
        let mut first = slots.start;
        while first < slots.end {
            let count = (64 - first % 64).min(slots.end - first);
            self.0[first as usize / 64] |= u64::MAX >> (64 - count) << (first % 64);
            first += count;
        }
    }

    #[inline]
    pub fn extend(&mut self, slots: impl Iterator<Item = u32>) {
        let words = &mut self.0[..];
        slots.for_each(|slot| words[slot as usize / 64] |= 1 << (slot % 64));
    }

    pub fn intersect(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= other);
    }

    pub fn remove(&mut self, slot: u32) {
        self.0[slot as usize / 64] &= !(1 << (slot % 64));
    }
}
