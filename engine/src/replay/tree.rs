//! A sum tree over integers, so that no amount of updating can make a sum drift from its parts.
//!
//! Lay the leaves' weights end to end. A *mass* is a point on that line, so a uniformly random mass
//! falls in each leaf in proportion to its weight. With weights 3, 0 and 2, the masses 0 to 2 find
//! the first leaf, and 3 and 4 find the last.

use crate::index::prefetch;

/// The children of one node. A search of a million leaves takes five short scans, where a binary
/// tree would take twenty cache misses.
const FANOUT: usize = 16;

#[derive(Clone, Debug)]
pub(super) struct SumTree {
    leaves: Vec<u32>,
    /// The sums of the leaves' groups, then of those sums' groups, up to the total.
    levels: Vec<Vec<u64>>,
}

impl SumTree {
    /// There must be at least one leaf.
    pub fn new(leaves: Vec<u32>) -> Self {
        let mut levels = vec![group_sums(&leaves)];
        while let Some(top @ [_, _, ..]) = levels.last().map(Vec::as_slice) {
            levels.push(group_sums(top));
        }
        Self { leaves, levels }
    }

    pub fn leaves(&self) -> &[u32] {
        &self.leaves
    }

    pub fn total(&self) -> u64 {
        self.levels[self.levels.len() - 1][0]
    }

    pub fn set(&mut self, mut at: usize, weight: u32) {
        let change = i64::from(weight) - i64::from(std::mem::replace(&mut self.leaves[at], weight));
        for level in &mut self.levels {
            at /= FANOUT;
            level[at] = level[at].wrapping_add_signed(change);
        }
    }

    /// The leaf that each mass falls in, whose weight is never zero. The masses must be below the
    /// total, and are overwritten. All searches go down one level at a time, so that their cache
    /// misses overlap.
    pub fn find_each(&self, masses: &mut [u64]) -> Vec<usize> {
        let mut groups = vec![0; masses.len()];
        for level in self.levels.iter().rev().skip(1) {
            descend_each(level, &mut groups, masses);
        }
        descend_each(&self.leaves, &mut groups, masses);
        groups
    }
}

fn group_sums<T: Copy + Into<u64>>(values: &[T]) -> Vec<u64> {
    values.chunks(FANOUT).map(|group| group.iter().map(|&value| value.into()).sum()).collect()
}

fn descend_each<T: Copy + Into<u64>>(level: &[T], groups: &mut [usize], masses: &mut [u64]) {
    for group in groups.iter() {
        prefetch(level, group * FANOUT);
        prefetch(level, group * FANOUT + FANOUT - 1);
    }
    for (group, mass) in groups.iter_mut().zip(masses) {
        *group = descend(level, *group, mass);
    }
}

/// Finds `mass` in one group, and leaves the part of it that lies within the child found.
fn descend<T: Copy + Into<u64>>(level: &[T], group: usize, mass: &mut u64) -> usize {
    let (mut child, mut sum, mut passed) = (group * FANOUT, 0, 0);
    // There is no early exit, since its branch could not be predicted.
    for &weight in level[child..].iter().take(FANOUT) {
        sum += weight.into();
        child += usize::from(sum <= *mass);
        passed = std::hint::select_unpredictable(sum <= *mass, sum, passed);
    }
    *mass -= passed;
    child
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn millions_of_updates_leave_the_total_exact_and_never_draw_an_empty_slot() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut tree = SumTree::new(vec![0; 5000]);
        for _ in 0..3_000_000 {
            // Every magnitude, and a third of them zero.
            let weight = rng.u32(..).checked_shr(rng.u32(..48)).unwrap_or(0);
            tree.set(rng.usize(..5000), weight);
        }
        assert_eq!(tree.levels, SumTree::new(tree.leaves.clone()).levels);

        // The first and last mass of each leaf find it, so no mass is left for an empty one.
        let mut start = 0;
        for (at, &weight) in tree.leaves.iter().enumerate().filter(|(_, weight)| **weight > 0) {
            assert_eq!(tree.find_each(&mut [start, start + u64::from(weight) - 1]), [at; 2]);
            start += u64::from(weight);
        }
        assert_eq!(start, tree.total());
    }
}
