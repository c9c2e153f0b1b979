//! Iterating over the set bits of a word, for the bitmaps of the catalog, the filters and the
//! index.

/// The positions of a word's set bits, rising.
pub(crate) struct Ones(pub u64);

impl Iterator for Ones {
    type Item = u64;

    #[inline(always)]
    fn next(&mut self) -> Option<u64> {
        let lowest = (self.0 != 0).then(|| self.0.trailing_zeros().into());
        self.0 &= self.0.wrapping_sub(1);
        lowest
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.count_ones() as usize, Some(self.0.count_ones() as usize))
    }
}

impl DoubleEndedIterator for Ones {
    #[inline(always)]
    fn next_back(&mut self) -> Option<u64> {
        let highest = self.0.checked_ilog2()?;
        self.0 ^= 1 << highest;
        Some(highest.into())
    }
}

impl ExactSizeIterator for Ones {}

/// As [`Ones`], with positions that can index a slice.
#[inline(always)]
pub(crate) fn ones(word: u64) -> impl Iterator<Item = usize> {
    Ones(word).map(|place| place as usize)
}
